# A checkpoint reader for a Keras file. It holds the weights in a store of its own.

keras_reader <- function(path) {
  archive <- local_keras_checkpoint(path)$archive
  paths <- keras_weight_paths(archive)
  store <- variable_store()
  variables <- Map(array_variable, archive$arrays[paths], names(paths))
  for (variable in variables) store_add(store, variable)
  # For matching the weights with a model's layers (keras-restore.R).
  layout <- list(listing = archive$listing, arrays = under_names(names(archive$arrays), TRUE))
  fields <- list(path = absolute_path(path), store = store, paths = paths, layout = layout)
  structure(list2env(fields, parent = emptyenv()), class = c("thaw_keras_reader", "thaw_reader"))
}

# The names are a model's own, if the file's architecture explains its weights.
keras_weight_paths <- function(archive) {
  if (is.null(archive$config)) {
    return(stored_weight_paths(archive))
  }
  stored <- function(error) stored_weight_paths(archive)
  tryCatch(
    locate_keras_weights(keras_layer_tree(archive), archive),
    thaw_format_error = stored, thaw_unsupported_error = stored
  )
}

stored_weight_paths <- function(archive) {
  listing <- archive$listing
  if (is.null(listing)) {
    paths <- as.character(unlist(numbered_datasets(names(archive$arrays))))
    return(stats::setNames(paths, substring(paths, 2)))
  }
  listing <- lapply(listing, intersect, names(archive$arrays))
  roles <- unlist(Map(short_weight_names, listing, names(listing)))
  names <- paste0(rep(names(listing), lengths(listing)), "/", roles, recycle0 = TRUE)
  stats::setNames(as.character(unlist(listing)), make.unique(names, "_"))
}

reader_store <- function(reader) {
  reader$store %||%
    abort_thaw("unavailable", "This reader is closed. Open another with {.fn checkpoint_reader}.")
}

#' @export
has_tensor.thaw_keras_reader <- function(x, name) has_tensor(reader_store(x), name)

#' @export
list_tensors.thaw_keras_reader <- function(x) list_tensors(reader_store(x))

#' @export
read_tensors.thaw_keras_reader <- function(reader, names, int64) {
  names <- names %||% stats::setNames(nm = names(reader))
  lapply(names, get_tensor, x = reader_store(reader), int64 = int64)
}

#' @export
load_tensors.thaw_keras_reader <- function(reader, store) {
  for (variable in store_variables(reader_store(reader))) store_add(store, clone_variable(variable))
}

#' @export
reader_kind.thaw_keras_reader <- function(reader) "Keras file"

#' @export
restore_tensors.thaw_keras_reader <- function(reader, variables, keys) {
  Map(assign_variable, variables, store_variables(reader_store(reader))[keys])
}

#' @export
close.thaw_keras_reader <- function(con, ...) {
  con$store <- NULL
  invisible()
}
