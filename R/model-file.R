# From whatever a user names to the bytes of one model file.

saved_model_names <- c("saved_model.pb", "saved_model.pbtxt")

# Gives `bytes`, the file's `path` (NULL for a raw vector), and the `checkpoint` that the user's own
# path implies, if any.
model_file <- function(path) {
  if (is.raw(path)) {
    return(list(bytes = path))
  }
  path <- as_path(path)
  file <- if (dir.exists(path)) model_in_folder(path) else model_at(path)
  file$bytes <- read_bytes(file$path)
  file
}

model_at <- function(path) {
  # A CNTK trainer keeps its own state beside the model.
  if (endsWith(path, ".ckp") && is_file(without_suffix(path, "[.]ckp$"))) {
    return(list(path = without_suffix(path, "[.]ckp$")))
  }
  prefix <- without_suffix(path, paste0("[.]index$|[.]data", shard_suffix))
  is_model <- prefix == path && is_file(path) && !ends_as_table(path) && !is_state_file(path)
  if (!is_model && is_file(paste0(prefix, ".meta"))) {
    list(path = paste0(prefix, ".meta"))
  } else if (is_file(path) && !is_state_file(path)) {
    list(path = path)
  } else if (is_file(path) || is_file(paste0(prefix, ".index"))) {
    model_of_checkpoint(path)
  } else {
    abort_thaw("file", c("Can't find a model at {.file {path}}.", path_hint(path)), path = path)
  }
}

path_hint <- function(path) {
  if (grepl("^[a-z0-9]{2,}://", path, useBytes = TRUE)) {
    c(i = "thaw reads only local files, so download it first.")
  } else if (!dir.exists(dirname(path))) {
    c(x = "There is no folder {.file {dirname(path)}}.")
  } else {
    nearest_names_hint(basename(path), list.files(dirname(path)))
  }
}

model_in_folder <- function(folder) {
  saved_models <- Filter(is_file, join_path(folder, saved_model_names))
  if (length(saved_models) > 0) {
    return(list(path = saved_models[[1]]))
  }
  # Keras can leave its archive unpacked.
  keras <- join_path(folder, keras_zip_members[c("config", "weights")])
  if (all(is_file(keras))) {
    return(list(path = keras[[1]], checkpoint = keras[[2]]))
  }
  if (is_state_file(join_path(folder, "checkpoint"))) {
    return(model_of_checkpoint(folder))
  }
  entries <- list.files(folder, full.names = TRUE)
  extensions <- "[.](pb|pbtxt|meta|h5|hdf5|keras|model|cntk|dnn|cmf)$"
  is_model <- grepl(extensions, entries, useBytes = TRUE) |
    is_file(join_path(entries, saved_model_names[[1]]))
  models <- entries[is_model]
  if (length(models) == 1) {
    return(if (dir.exists(models)) model_in_folder(models) else list(path = models))
  }
  names <- printable(basename(models))
  abort_thaw("file", c(
    "The folder {.file {folder}} holds {if (length(names) > 0) 'several models' else 'no model'}.",
    i = if (length(names) > 0) "Name one of them: {.file {names}}.",
    i = if (length(names) == 0) "Name a model's file, or the folder of a {.file saved_model.pb}."
  ), path = folder)
}

# A Saver writes a MetaGraph beside each checkpoint, and an Estimator one graph for them all.
model_of_checkpoint <- function(path) {
  prefix <- locate_checkpoint(path)$path
  graphs <- Filter(is_file, c(paste0(prefix, ".meta"), join_path(dirname(prefix), "graph.pbtxt")))
  if (length(graphs) == 0) abort_weights_only(path)
  list(path = graphs[[1]], checkpoint = path)
}

abort_weights_only <- function(path) {
  abort_thaw("format", c(
    "{.file {path}} is a checkpoint, which holds weights but no graph.",
    i = "Look inside it with {.fn checkpoint_reader}.",
    i = "If you have the graph, use {.code read_model(graph, checkpoint = )}."
  ), path = path)
}
