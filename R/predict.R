#' Predict with a model
#'
#' The friendly form of [run_model()].
#'
#' `newdata` may be:
#'
#' * An array with the batch axis first, or one example without that axis. The result keeps it.
#' * A named list, for several inputs. An unnamed one follows the order that Keras recorded, and is
#'   refused if the file records none.
#' * A data frame, whose columns go to the inputs of their names. A single matrix input takes all
#'   the columns in order, and they must be numeric; or, after `read_model(features = )`, those
#'   named there. A factor goes to a string input as its labels.
#'
#' A model that parses serialized `tf.Example` records, as an Estimator does, takes a data frame
#' with a column for each feature, and thaw encodes the records. A feature with several values is a
#' matrix column or a list column, and one may be left out if it has a default, or if the outputs do
#' not depend on it, as with a label.
#'
#' A model that carries state from call to call does so here too, but the moving averages of batch
#' normalization never change. If its batch size is fixed, each row keeps its place in the batch,
#' and another row stands in for one that is missing or holds `NA`.
#'
#' A row that holds `NA` gives `NA`, and leaves the others alone. Row names are kept.
#'
#' @param object A model, as from [read_model()].
#' @param newdata An array, a list or a data frame.
#' @param ... Must be empty.
#' @param type `"response"` for the outputs as they are. `"class"` for the most likely class of
#'   each row, as a factor with the levels of `read_model(classes = )`; an output with one unit is
#'   cut at 0.5. Of an Estimator's outputs, it takes `probabilities` or `scores`.
#' @param outputs A character vector of outputs or nodes, or `NULL` for the model's own.
#' @param batch_size The most rows to run at once. The default keeps the memory needed bounded.
#' @param training Whether to sample a [Keras model's][keras-models] dropout and noise, as [fit()]
#'   does. They follow [set.seed()].
#' @param verbose Whether to show a progress bar when there are several batches.
#' @returns An array, or a named list of them if there are several outputs.
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' predict(model, head(mtcars))
#' predict(model, list(wt = c(2.5, NA), hp = c(100, 180)))
#' @export
predict.thaw_model <- function(object, newdata, ..., type = "response", outputs = NULL,
                               batch_size = NULL, training = FALSE, verbose = interactive()) {
  if (nargs() == 2L && !missing(newdata)) {
    result <- .Call(c_shortcut_take, .subset2(object, "memo")$shortcut, newdata)
    if (!is.null(result)) {
      return(result)
    }
  }
  check_stored_form(object)
  check_dots_unused(...)
  if (missing(newdata)) abort_thaw("argument", "{.arg newdata} is missing.", arg = "newdata")
  check_choice(type, c("response", "class"))
  check_labels(outputs)
  check_count(batch_size, allow_null = TRUE)
  check_flag(training)
  check_flag(verbose)
  object <- predicting_part(object, newdata, outputs)
  outputs <- outputs %||% object$outputs$name
  if (length(outputs) == 0) {
    abort_thaw("argument", c(
      "The model has no outputs of its own.",
      i = "Name nodes in {.arg outputs}. If it is a SavedModel, export it with a signature."
    ), arg = "outputs")
  }

  inputs <- as_model_inputs(object, newdata, outputs)
  if (training) inputs <- c(inputs, dropout_switches(object, inputs, outputs))
  results <- predict_rows(object, inputs, outputs, batch_size, verbose)
  if (nargs() == 2L) note_shortcut(object, newdata, inputs, results)
  results <- lapply(results, with_row_names, row_names(newdata, inputs))
  if (type == "class") {
    return(as_classes(object, results))
  }
  if (length(results) == 1) results[[1]] else results
}

dropout_switches <- function(model, inputs, outputs) {
  switches <- training_switches(model, inputs, outputs, is_training = TRUE)
  if (!inherits(model, "thaw_keras_model") && !any(unlist(switches))) {
    abort_thaw("unsupported", c(
      "{.code training = TRUE} can't turn on this model's dropout.",
      i = "It needs a Keras file, or a graph with a bool input such as {.code is_training}."
    ), arg = "training")
  }
  switches
}

row_names <- function(newdata, inputs) {
  if (is.data.frame(newdata)) {
    if (.row_names_info(newdata) > 0) rownames(newdata)
  } else if (length(inputs) > 0) {
    if (is.null(dim(inputs[[1]]))) names(inputs[[1]]) else rownames(inputs[[1]])
  }
}

with_row_names <- function(x, names) {
  if (is.null(names) || !isTRUE(count_rows(x) == length(names))) {
    return(x)
  }
  if (is.null(dim(x))) names(x) <- names else rownames(x) <- names
  x
}
