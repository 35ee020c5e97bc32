#' @importFrom generics augment
#' @export
generics::augment

#' Add predictions to a data frame
#'
#' The new columns are named as in tidymodels, so that yardstick takes them.
#'
#' * A classifier adds `.pred_class`, and the probability of each class as `.pred_<class>`. An
#'   output with one unit has two classes. A model is a classifier if it has `classes`, or if its
#'   graph or its loss says that it gives the probabilities or logits of classes. One sigmoid with
#'   the loss of a regression is not.
#' * Any other model adds `.pred` for a single number, and `.pred_1`, `.pred_2`... for several.
#' * With several outputs, each output's name follows `.pred`. If just one of them scores classes, a
#'   classifier's columns are added for it too.
#'
#' A classifier whose scores are no probabilities, as with a hinge loss, adds them as they are.
#'
#' @param x A model, as from [read_model()].
#' @param newdata,new_data A data frame, as [predict.thaw_model()] takes it. The second name is the
#'   one that tidymodels and vetiver use.
#' @inheritParams predict.thaw_model
#' @param type `"response"` for all the columns, or `"class"` or `"prob"` for only those.
#' @returns `newdata` with more columns.
#' @examples
#' path <- system.file("extdata", "iris.pb", package = "thaw")
#' model <- read_model(path, features = names(iris)[1:4], classes = levels(iris$Species))
#' augment(model, iris[c(1, 51, 101), ])
#' @method augment thaw_model
#' @export
augment.thaw_model <- function(x, newdata = new_data, ..., type = "response", outputs = NULL,
                               batch_size = NULL, training = FALSE, verbose = interactive(),
                               new_data = NULL) {
  check_dots_unused(...)
  if (is.null(newdata)) abort_thaw("argument", "{.arg newdata} is missing.", arg = "newdata")
  check_not_lazy(newdata)
  check_class(newdata, "data.frame", "a data frame")
  settings <- list(
    type = type, outputs = outputs, batch_size = batch_size, training = training,
    verbose = verbose, rows = nrow(newdata)
  )
  columns <- .Call(c_call_run_cached, x, newdata, settings) %||%
    prepare_and_run(x, newdata, settings, prepare_columns)
  newdata[names(columns)] <- columns
  newdata
}

# A prediction whose result is a named list of columns.
prepare_columns <- function(model, newdata, settings) {
  call <- prepare_prediction(model, newdata, settings)
  if (!is.null(call$conversions)) {
    return(call)
  }
  call$row_names <- call$unwraps <- NULL
  call$present <- if (settings$type == "response") {
    response_columns(model, call$outputs, call$has_rows, settings$rows)
  } else {
    class_columns(call$present, call$outputs, call$has_rows, settings$rows)
  }
  call
}

class_columns <- function(present, outputs, has_rows, rows) {
  force(present)
  check_has_rows(outputs, has_rows)
  force(rows)
  function(results) {
    check_has_rows(outputs, identical(count_rows(results[[1]]), rows))
    x <- present(results[[1]])
    if (is.factor(x)) list(.pred_class = x) else matrix_columns(x, ".pred", colnames(x))
  }
}

response_columns <- function(model, outputs, has_rows, rows) {
  check_has_rows(outputs, has_rows)
  force(rows)
  scored <- scoring_outputs(model, outputs)
  is_own <- length(scored) == 1 && scored %in% predicting_part(model)$outputs$name
  if (length(scored) > 1) {
    scored <- scored[grepl("probabilities|logits", output_meanings(model, scored))]
  }
  classifier <- if (length(scored) == 1) new_classifier(model, scored)
  function(results) {
    check_has_rows(outputs, vapply(lapply(results, count_rows), identical, NA, rows))
    is_classifier <- !is.null(classifier) && scores_classes(results[[scored]], classifier, is_own)
    classified <- if (is_classifier) classifier_columns(results[[scored]], classifier)
    if (length(classified) > 1 && length(outputs) == 1) {
      return(classified)
    }
    prefixes <- if (length(outputs) == 1) ".pred" else paste0(".pred_", outputs)
    c(classified, do.call(c, unname(Map(output_columns, results, prefixes))))
  }
}

check_has_rows <- function(outputs, has_rows) {
  if (!all(has_rows)) {
    name <- printable(outputs[!has_rows][[1]]) # nolint: object_usage_linter.
    problem <- "Can't add output {.code {name}}, which does not have a value for each row."
    abort_thaw("shape", c(problem, i = "Use {.fn predict}, or choose other {.arg outputs}."))
  }
}

# Whether `x` holds class scores. The model's classes describe its own output (`is_own`), and
# perhaps not an inner node. Several sigmoid units are not taken for classes: they may be
# independent labels, or pixels.
scores_classes <- function(x, classifier, is_own) {
  count <- NCOL(x)
  if (!may_be_scores(x)) {
    FALSE
  } else if (!is.null(classifier$classes)) {
    is_own || max(count, 2) == length(classifier$classes) &&
      (count > 1 || startsWith(classifier$meaning, "binary_"))
  } else {
    is_binary <- classifier$meaning %in% c("binary_probabilities", "binary_logits", "margins")
    classifier$meaning %in% c("probabilities", "logits") ||
      is_binary && count == 1 && !classifier$is_fitted_to_values
  }
}

classifier_columns <- function(x, classifier) {
  columns <- list(.pred_class = class_decoder(classifier, x)(x))
  if (is.character(x) || classifier$meaning == "numbers" && NCOL(x) == 1) {
    return(columns)
  }
  is_checked <- endsWith(classifier$meaning, "probabilities")
  scores <- score_decoder(classifier, NCOL(x), is_checked)(x)
  c(columns, matrix_columns(scores, ".pred", colnames(scores)))
}

output_columns <- function(values, prefix) {
  if (length(dim(values)) > 2) {
    return(stats::setNames(list(asplit(values, 1)), prefix))
  }
  values <- flat_rows(values)
  if (ncol(values) == 1) {
    return(stats::setNames(list(values[, 1]), prefix))
  }
  matrix_columns(values, prefix, seq_len(ncol(values)))
}

matrix_columns <- function(values, prefix, labels) {
  columns <- lapply(seq_along(labels), function(i) unname(values[, i]))
  stats::setNames(columns, paste0(prefix, "_", labels, recycle0 = TRUE))
}
