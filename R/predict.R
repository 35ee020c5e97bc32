#' Predict with a model
#'
#' The friendly form of [run_model()], which gives the same numbers.
#'
#' @section Data:
#' `newdata` may be:
#'
#' * An array with the batch axis first, or one example without that axis. The result keeps it. A
#'   last axis of size one, as a grey image has, may be left out.
#' * A named list, for several inputs. An unnamed one follows the order that Keras recorded, and is
#'   refused if the file records none.
#' * A data frame, whose columns go to the inputs of their names. A single matrix input takes all
#'   the columns in order, and they must be numeric. A factor goes to a string input as its labels.
#'   Dates and times are refused.
#' * [lazy_rows()] in the place of an array or a data frame, for more than fits in memory.
#'
#' A model knows its columns once it has been given `read_model(features = )`, or been fitted on
#' named ones. From then on they are found by name, in a data frame, a matrix, a vector, a list of
#' columns, or one record as a named list; and other columns are left alone. Data without names are
#' still taken in order.
#'
#' A model that parses serialized `tf.Example` records, as an Estimator does, takes a data frame
#' with a column for each feature, and thaw encodes the records. A feature with several values is a
#' matrix column or a list column, and one may be left out if it has a default, or if the outputs do
#' not depend on it, as with a label.
#'
#' @section Images and sound:
#' A model that decodes JPEG, PNG, BMP or WAV takes the bytes of a file as a raw vector, from
#' [readBin()]. Several files are a list of raw vectors, whose names become those of the rows, or
#' such a column of a data frame. A graph that takes only one file runs once for each of several,
#' and their results become rows. A damaged file is an error, which names its row. If a graph has a
#' picture built in where its input should be, as Inception's has, name that node in
#' `read_model(inputs = )`.
#'
#' @section Rows:
#' In an ordinary network each row of an output depends only on that row of the inputs, and thaw
#' can see so in the graph. Then the rows run in batches, in bounded memory; a model that was built
#' for one batch size takes any number of rows; and a row that holds `NA` gives `NA`, and leaves the
#' others alone. Row names are kept.
#'
#' Other outputs may look across rows: through a mean over the batch, random numbers, or a
#' [user_function()], into which thaw cannot see. With one of those among the `outputs`, the whole
#' input runs once, whatever `batch_size` is. In those outputs an `NA` goes as far as the graph
#' carries it. It is an error in an input of integers or text, and so is a number of rows that the
#' model does not take.
#'
#' A model that carries state from call to call also sees each row once, until [reset_states()]. If
#' its batch size is fixed, it takes any whole number of batches, in turn. The moving averages of
#' batch normalization never change.
#'
#' @section Classes:
#' The graph says whether an output holds probabilities or logits, or else the loss in the file or
#' of the last [fit()] does. An output with one unit scores the second of two classes, which a row
#' has if its probability is above 0.5, or its logit above 0.
#'
#' One linear unit is taken for a logit only if it has a cross-entropy or named `classes`. Otherwise
#' it is a regression, and is refused. Of an Estimator's outputs, `probabilities` or `scores` is
#' used.
#'
#' @param object A model, as from [read_model()].
#' @param newdata An array, a list or a data frame.
#' @param ... Must be empty.
#' @param type `"response"` for the outputs as they are. `"class"` for the most likely class of
#'   each row, as a factor with the levels of `read_model(classes = )`. `"prob"` for a matrix of
#'   probabilities, with a named column for each class.
#' @param outputs A character vector of outputs, nodes, or layers as [summary()][summary.thaw_model]
#'   names them. Or `NULL` for the model's own outputs.
#' @param batch_size The most rows to run at once. The default keeps the memory needed bounded.
#' @param training Whether to sample the model's dropout and noise, as [fit()] does. They follow
#'   [set.seed()].
#' @param verbose Whether to show a progress bar when there are several batches: `TRUE` or `FALSE`,
#'   or 1 or 0.
#' @returns An array, or a named list of them if there are several outputs. For `type = "class"`, a
#'   factor.
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' predict(model, head(mtcars))
#' predict(model, list(wt = c(2.5, NA), hp = c(100, 180)))
#'
#' path <- system.file("extdata", "iris.pb", package = "thaw")
#' flowers <- read_model(path, features = names(iris)[1:4], classes = levels(iris$Species))
#' predict(flowers, iris[c(1, 51, 101), ], type = "prob")
#'
#' # A model that decodes pictures is given their bytes.
#' path <- system.file("extdata", "colors.pb", package = "thaw")
#' colors <- read_model(path, classes = c("red", "green", "blue"))
#' files <- system.file("extdata", c("sunset.jpg", "meadow.png"), package = "thaw")
#' photos <- lapply(files, function(file) readBin(file, "raw", file.size(file)))
#' predict(colors, photos[[1]], type = "prob")
#' predict(colors, photos, type = "class")
#' @export
predict.thaw_model <- function(object, newdata, ..., type = "response", outputs = NULL,
                               batch_size = NULL, training = FALSE, verbose = interactive()) {
  if (missing(newdata)) {
    check_dots_unused(...)
    abort_thaw("argument", "{.arg newdata} is missing.", arg = "newdata")
  }
  settings <- if (nargs() == 2L) {
    plain_prediction_settings[[interactive() + 1L]]
  } else {
    if (...length() > 0) check_dots_unused(...)
    list(
      type = type, outputs = outputs, batch_size = batch_size, training = training,
      verbose = verbose
    )
  }
  result <- .Call(c_call_run_cached, object, newdata, settings)
  if (!is.null(result)) {
    result
  } else if (has_lazy_rows(newdata)) {
    predict_lazily(object, newdata, settings)
  } else {
    prepare_and_run(object, newdata, settings, prepare_prediction)
  }
}

# By interactive(). To list them at every call would be a twentieth of a small model's time.
plain_prediction_settings <- lapply(c(FALSE, TRUE), function(verbose) {
  c(formals(predict.thaw_model)[c("type", "outputs", "batch_size", "training")], verbose = verbose)
})

prepare_prediction <- function(model, newdata, settings) {
  type <- settings$type
  check_choice(type, c("response", "class", "prob"))
  check_labels(settings$outputs, arg = "outputs")
  check_count(settings$batch_size, allow_null = TRUE, arg = "batch_size")
  check_flag(settings$training, arg = "training")
  check_verbose(settings$verbose)
  part <- predicting_part(model, newdata, settings$outputs)
  outputs <- settings$outputs %||% own_outputs(part)
  if (type != "response") outputs <- scoring_outputs(part, outputs)

  selections <- select_inputs(part, newdata, outputs)
  if (any(vapply(selections, needs_conversion, NA))) {
    return(converting_call(selections))
  }
  if (settings$training) check_can_sample(model)
  selections <- mark_batched(selections, feed_ports(part, as.character(names(selections)))$shape)
  request <- plan_request(part, sample_rows(selections, newdata), outputs)
  mode <- if (settings$training) "sample" else "predict"
  call <- new_call(model, selections, request, outputs, mode)
  call$unwraps <- length(outputs) == 1
  if (type != "response") call$present <- class_presenter(model, outputs, type)
  with_batching(call, part, newdata, request, settings)
}

own_outputs <- function(model) {
  if (length(model$outputs$name) == 0) {
    abort_thaw("argument", c(
      "The model has no outputs of its own.",
      i = "Name nodes in {.arg outputs}. If it is a SavedModel, export it with a signature."
    ), arg = "outputs")
  }
  model$outputs$name
}

# Refuses to sample a model whose file cannot say what it does in training.
check_can_sample <- function(model) {
  if (!isTRUE(model$has_training_form)) {
    abort_thaw("unsupported", c(
      "{.code training = TRUE} can't turn on this model's dropout.",
      i = "Its file holds only the graph for inference."
    ), arg = "training")
  }
}
