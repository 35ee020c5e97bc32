#' Write a model
#'
#' Writes a model, with its present weights, in the format that it came from. The framework itself
#' can load the result. If the write fails, what was at `path` stays as it was.
#'
#' | model | what is written at `path` |
#' | --- | --- |
#' | SavedModel | A SavedModel's folder, with its assets, tables and signatures |
#' | Frozen graph | The graph with its new constants |
#' | Graph or MetaGraph | The same, and a checkpoint whose prefix is `path` without any `.meta` |
#' | CNTK | A CNTK model file |
#' | Keras | The same kind of file if `path` has its extension, and otherwise a SavedModel |
#' | Built in R | A SavedModel's folder |
#'
#' A graph is text if `path` ends in `.pbtxt`, binary if it ends in `.pb`, and otherwise as it was.
#'
#' A model that was cut by `read_model(inputs = , outputs = )` is written whole. A user function
#' becomes a custom op, with its state as attributes, whose callback is needed to read it again.
#'
#' @param model A model, as from [read_model()], [build_model()] or [fit()].
#' @param path A string. A folder that is there already is replaced only if it holds a SavedModel.
#' @returns `path`, invisibly.
#' @examples
#' model <- read_model(system.file("extdata", "iris.pb", package = "thaw"))
#' assign_variable(get_variable(model_variables(model), "logits/bias"), c(0, 0, 10))
#' path <- tempfile(fileext = ".pb")
#' write_model(model, path)
#' predict(read_model(path), iris[1:2, 1:4])
#' @export
write_model <- function(model, path) {
  check_model(model)
  check_name(path)
  local_file_progress("Writing", path, count_bytes(store_variables(model$store)))
  write_as_file(model, as_path(path))
  invisible(path)
}

write_as_file <- function(model, path) UseMethod("write_as_file")
