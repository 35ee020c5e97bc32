# What Keras has no place for is one JSON object, in the attribute `thaw` at the root of the HDF5
# file. Keras ignores it, and drops it when it saves the model again. It has:
#
#   features, classes  the model's labels (io-labels.R)
#   unwritten_losses   the outputs whose loss the compile settings could not be given

keras_notes_attribute <- "thaw"

keras_notes_text <- function(archive) {
  archive$shards[[1]]$attributes[["/"]][[keras_notes_attribute]][1] %||% "{}"
}

# The losses go with the `architecture`, and the labels with the `weights`. Both are archives.
read_keras_notes <- function(architecture, weights) {
  parse <- function(archive) parse_keras_json(keras_notes_text(archive))
  with_format_errors("The notes that thaw wrote in it are damaged.", list(
    labels = as_file_labels(parse(weights)),
    unwritten_losses = as.character(parse(architecture)[["unwritten_losses"]])
  ))
}

adopt_keras_notes <- function(model, notes) {
  model$file_labels <- notes$labels
  outputs <- model$compile$outputs
  unwritten <- outputs[names(outputs) %in% notes$unwritten_losses]
  for (tensor in unwritten) model$compile$losses[[tensor]] <- list(name = "unwritten")
}

# The edits that put these notes into an HDF5 file which has the `old` ones. `compile` is a model's.
keras_notes_edits <- function(labels, compile, old = "{}") {
  is_unwritten <- vapply(compile$outputs, FUN.VALUE = NA, function(tensor) {
    !is.null(compile$node) || !can_write_loss(compile$losses[[tensor]], compile)
  })
  notes <- boxed_labels(labels)
  if (any(is_unwritten)) notes$unwritten_losses <- as.list(names(compile$outputs)[is_unwritten])
  text <- as.character(jsonlite::toJSON(json_map(notes), auto_unbox = TRUE, na = "null"))
  if (text != old) set_hdf5_text("/", keras_notes_attribute, text)
}
