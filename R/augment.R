#' @importFrom generics augment
#' @export
generics::augment

#' Add predictions to a data frame
#'
#' The new columns are named as in tidymodels: `.pred` for a single number, and `.pred_1`,
#' `.pred_2`... for several. With `read_model(classes = )` they take the names of the classes, and
#' `.pred_class` is added. With several outputs, each output's name follows `.pred`.
#'
#' @param x A model, as from [read_model()].
#' @param newdata A data frame, as [predict.thaw_model()] takes it.
#' @param ... Passed to [predict.thaw_model()], as `type`, `outputs` or `batch_size`.
#' @returns `newdata` with more columns.
#' @examples
#' path <- system.file("extdata", "iris.pb", package = "thaw")
#' model <- read_model(path, features = names(iris)[1:4], classes = levels(iris$Species))
#' augment(model, iris[c(1, 51, 101), ])
#' @method augment thaw_model
#' @export
augment.thaw_model <- function(x, newdata, ...) {
  if (missing(newdata)) abort_thaw("argument", "{.arg newdata} is missing.", arg = "newdata")
  check_class(newdata, "data.frame", "a data frame")
  results <- predict(x, newdata, ...)
  columns <- if (is.factor(results)) {
    list(.pred_class = unname(results))
  } else if (is.list(results) && !is.null(names(results))) {
    prefixes <- paste0(".pred_", names(results))
    do.call(c, unname(Map(prediction_columns, results, prefixes, nrow(newdata))))
  } else {
    scores <- prediction_columns(results, ".pred", nrow(newdata), x$classes)
    c(class_column(x, results, list(...)[["outputs"]] %||% x$outputs$name[[1]]), scores)
  }
  newdata[names(columns)] <- columns
  newdata
}

# NULL unless `results` are the scores of named classes, which those of an inner node need not be.
class_column <- function(model, results, output) {
  are_scores <- output %in% model$outputs$name || NCOL(results) == length(model$classes)
  if (!is.null(model$classes) && length(dim(results)) %in% 1:2 && are_scores) {
    list(.pred_class = unname(as_classes(model, stats::setNames(list(results), output))))
  }
}

prediction_columns <- function(values, prefix, rows, classes = NULL) {
  if (!isTRUE(count_rows(values) == rows)) {
    problem <- "Can't add {.code {printable(prefix)}}, which does not have a value for each row."
    abort_thaw("shape", c(problem, i = "Use {.fn predict}, or choose other {.arg outputs}."))
  }
  if (length(dim(values)) > 2) {
    return(stats::setNames(list(asplit(unname(values), 1)), prefix))
  }
  values <- flat_rows(values)
  labels <- if (ncol(values) == length(classes)) classes else seq_len(ncol(values))
  names <- if (ncol(values) == 1) prefix else paste0(prefix, "_", labels)
  stats::setNames(lapply(seq_along(names), function(i) values[, i]), names)
}
