#' Write a model
#'
#' Writes a model, with its present weights, in the format that it came from. The framework itself
#' can load the result.
#'
#' | model | `path` | what is written |
#' | --- | --- | --- |
#' | SavedModel | A folder | All its MetaGraphs, assets and `assets.extra`, and Keras's metadata |
#' | Frozen graph | `.pb`, or `.pbtxt` for text | The graph with its new constants |
#' | Graph or MetaGraph | The same, or `.meta` | Also a checkpoint: `path` without any `.meta` |
#' | CNTK | A file | A CNTK model |
#' | Keras | `.keras` or `.h5`, as it was read | The same kind of file |
#' | | `.weights.h5` | The weights of a `.keras` file alone |
#' | Keras from `.h5`, or from [add_layer()] | `.keras` | A new file of Keras 3 |
#' | Keras, or built in R | A folder | A SavedModel |
#'
#' An extension counts in any letter case, and one that the model can't be written as is refused. A
#' graph with another extension stays binary or text, as it was.
#'
#' A model that was cut by `read_model(inputs = , outputs = )` is written whole. A user function
#' becomes a custom op, with its state as attributes, whose callback is needed to read it again.
#' Whatever the files can't hold, such as a variable that a callback made, is an error before
#' anything is written.
#'
#' A Keras file holds the model's loss, its optimizer and that optimizer's state. A SavedModel that
#' is made from a Keras or built model holds its training form, penalties, masks and constraints,
#' its outputs' losses and its optimizer's settings, but not the optimizer's state. To go on with
#' any other fit where it stopped, store the model with [saveRDS()].
#'
#' No file can hold a loss that is an R function, nor a Keras 2 file one that only Keras 3 has. So
#' `fit()` on the copy stops and asks for `loss`, and Keras needs `compile()` before it trains it.
#'
#' Keras files, SavedModels and MetaGraphs keep the model's `features` and `classes` for
#' [read_model()], in a place that their framework ignores.
#'
#' @section New `.keras` files:
#' A model that is made only of Keras files, [apply_model()] and [add_layer()] becomes one model of
#' Keras 3, without the layers that were cut off. So `add_layer(model, "Identity")` lets you write
#' a cut model as it is. A Keras 2 layer that Keras 3 lacks or computes otherwise is an error.
#'
#' Every Keras file keeps what is frozen. Keras freezes whole layers, so a layer with only some of
#' its weights frozen is an error. Keras 3 thaws multi-head attention whenever it loads a file.
#'
#' @section Replacing a model:
#' It is safe to write a model where it was read from. Only the model's own files are replaced, and
#' they keep their permissions. If the write fails or is killed, `path` holds the old model or the
#' new one, whole. Two writers take turns.
#'
#' In a download cache, whose files are links into one shared folder, the new files replace the
#' links and that folder stays as it is. Any other link that leads out of the model is refused.
#'
#' @param model A model, as from [read_model()], [build_model()] or [fit()].
#' @param path A string. A folder that is there already must be empty or hold such a model.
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
  # A slash at the end asks for a folder.
  write_as_file(model, paste0(as_path(path), if (endsWith(with_slashes(path), "/")) "/"))
  invisible(path)
}
