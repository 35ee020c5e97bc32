#' Read a model
#'
#' Opens another framework's model, which is told by its content and not by its name.
#'
#' | framework | what `path` may be |
#' | --- | --- |
#' | TensorFlow | A SavedModel's folder; a graph or MetaGraph, binary or text |
#' | | A folder of numbered SavedModels, of which the highest is read |
#' | | A checkpoint's prefix or folder, if its graph is beside it |
#' | CNTK | A v2 model file, or either file of a trainer's checkpoint. See [cntk-models] |
#' | Keras | An `.h5` or `.keras` file, or an architecture in JSON. See [keras-models] |
#'
#' A model with an operator that thaw lacks still loads: see [unsupported_ops()]. Nothing in the
#' file is run as code. The model holds all that it needs, so it can be saved with [saveRDS()] or
#' sent to another process, and its files may then go.
#'
#' @param path A string, or a raw vector that holds a file.
#' @param inputs,outputs Character vectors of nodes at which to cut the graph, or `NULL`.
#' @param signature The name of a SavedModel's signature. The default is the one for serving.
#'   In one that was saved with none, its methods serve instead, and `__call__` is the default. A
#'   method runs what TensorFlow would for the inputs' shapes and types, and its default arguments.
#'   One that was also saved for other arguments has a signature such as
#'   `"__call__(pooling='max')"`. R's types do not tell one float or integer dtype from another, so
#'   for those give one such as `"__call__(float64)"`. Printing the model lists them.
#' @param checkpoint The path of the checkpoint with the graph's variables, if it is not the one
#'   beside the graph. For Keras, that of a file with the weights.
#' @param context An [import_context()] whose weights the model uses and adds to, or `NULL`.
#' @param callbacks A list of [callbacks][register_udf_deserialize_callback] by op name, which
#'   override the registered ones for this load. `NULL` in it turns one off.
#' @param byte_order `"little"` or `"big"`: that of the raw constants in a graph.
#' @param features The names of the columns that the model's one input takes, by which
#'   [predict()][predict.thaw_model()] and [fit()][fit.thaw_model()] then find them in any data. For
#'   several inputs, a list of such vectors that is named by input. A text input may name a column
#'   too. With `NULL`, a file from [write_model()] gives those that the model had.
#' @param classes The labels of the classes, in the order of the output's units, or `NULL` for
#'   those that [write_model()] kept, or else `"0"`, `"1"`... An output with one unit has two, and
#'   scores the second.
#' @param half_pixel_centers How a Keras model's `UpSampling2D` layers interpolate bilinearly:
#'   `TRUE` as TensorFlow 1.15 and later do, `FALSE` as earlier versions do, or `NULL` to go by the
#'   file. It is needed only where the file does not tell.
#' @returns A model, of class `thaw_model`.
#' @seealso [predict.thaw_model()], [run_model()], [model_inputs()]
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' model
#' predict(model, head(mtcars))
#' @export
read_model <- function(path, inputs = NULL, outputs = NULL, signature = NULL, checkpoint = NULL,
                       context = NULL, byte_order = "little", callbacks = list(), features = NULL,
                       classes = NULL, half_pixel_centers = NULL) {
  check_that(is.raw(path) || is_string(path), "a string or a raw vector", path, "path")
  check_labels(inputs)
  check_labels(outputs)
  check_string(signature, allow_null = TRUE)
  check_string(checkpoint, allow_null = TRUE)
  check_choice(byte_order, c("little", "big"))
  check_context(context, allow_null = TRUE)
  check_callbacks(callbacks)
  check_features(features)
  if (is.factor(classes) || is.numeric(classes)) classes <- as.character(classes)
  check_labels(classes)
  check_flag(half_pixel_centers, allow_null = TRUE)

  callbacks <- callbacks_for_load(callbacks, parent.frame())
  options <- list(
    signature = signature, checkpoint = checkpoint, byte_order = byte_order, callbacks = callbacks,
    half_pixel_centers = half_pixel_centers
  )
  frame <- environment()
  model <- import_unchanging(path, function(file) {
    force(file) # The handlers below read `file$path`, so it must not fail inside them.
    size <- if (is.null(file$path)) length(file$bytes) else file.size(file$path)
    local_file_progress("Reading", file$path %||% "the model", size, frame)
    with_path_in_errors(file$path, with_memory_errors(import_model(file, options)))
  })
  editor <- local_editor(model, context %||% import_context())
  edit_graph(model, editor, c(options, list(inputs = inputs, outputs = outputs)))
  model$outputs <- infer_ports(model, model$outputs, model$inputs)
  adopt_labels(model, features, classes)
  close_editor(editor)
  validate_model(model)
}

import_model <- function(file, options) {
  for (format in registry$formats) {
    detected <- format$detect(file$bytes)
    if (is.null(detected)) next
    for (arg in setdiff(format_options, format$takes)) {
      if (!is.null(options[[arg]])) {
        abort_thaw("argument", "{.arg {arg}} does not apply to a {format$name} model.", arg = arg)
      }
    }
    return(format$read(file, detected, options))
  }
  abort_foreign_model(file)
}

# Adds the file's path to any format or limit error in `code` that has none.
with_path_in_errors <- function(path, code) {
  add_path <- function(error) {
    if (is.null(path) || !is.null(error[["path"]])) {
      return()
    }
    heading <- cli::format_inline("Can't read {.file {printable(path)}}.")
    error$body <- c(x = unname(error$message), error$body)
    error$message <- heading
    error$path <- path
    rlang::cnd_signal(error)
  }
  withCallingHandlers(code, thaw_format_error = add_path, thaw_limit_error = add_path)
}

# For a file that no format recognized. Says what it seems to be instead.
abort_foreign_model <- function(file) {
  path <- file$path
  if (!is.null(path) && has_sstable_footer(path)) abort_weights_only(path)
  subject <- if (is.null(path)) "The raw vector" else "{.file {path}}"
  formats <- sub(", ([^,]*)$", " or \\1", toString(rev(names(registry$formats))))
  cause <- known_foreign_cause(file$bytes) %||%
    paste0("It is damaged, or it is not from ", formats, ".")
  problem <- paste(subject, "is not a model that thaw reads.")
  is_rds <- identical(file_extension(path), "rds")
  detail <- if (is_rds) c(i = "Read it with {.fn readRDS}.") else c(x = "{cause}")
  abort_thaw("format", c(problem, detail), path = path)
}
