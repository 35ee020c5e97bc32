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
    abort_thaw("file", "Can't find a model at {.file {path}}.", path = path)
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
    i = if (length(names) > 0) "Name one of them: {.file {names}}."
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

read_bytes <- function(path, size = file.size(path)) {
  cannot_read <- function(condition) {
    cause <- conditionMessage(condition)
    abort_thaw("file", c("Can't read {.file {path}}.", x = "{cause}"), path = path)
  }
  connection <- tryCatch(file(path, "rb", raw = TRUE), warning = cannot_read)
  on.exit(close(connection))
  readBin(connection, "raw", size)
}

# Says what a file that no reader took seems to be.
abort_foreign_model <- function(file) {
  path <- file$path
  if (!is.null(path) && ends_as_table(path)) abort_weights_only(path)
  subject <- if (is.null(path)) "The raw vector" else "{.file {path}}"
  cause <- foreign_model_cause(file$bytes)
  problem <- paste(subject, "is not a model that thaw reads.")
  abort_thaw("format", c(problem, x = "{cause}"), path = path)
}

foreign_model_cause <- function(bytes) {
  c(known_foreign_cause(bytes), "It is damaged, or it is not from TensorFlow, CNTK or Keras.")[[1]]
}

# Needs only a file's first 64 bytes, and gives NULL if they are of no kind that it knows.
known_foreign_cause <- function(bytes) {
  has <- function(text, at = 1) identical(bytes[at - 1 + seq_along(text)], text)
  head <- utils::head(bytes, 64)
  if (length(bytes) == 0) {
    "It is empty."
  } else if (has(charToRaw("version https://git-lfs"))) {
    "It is a Git LFS pointer. Fetch the file itself with `git lfs pull`."
  } else if (has(charToRaw("TFL3"), at = 5)) {
    "It is a TensorFlow Lite file. Use the SavedModel or Keras file that it was converted from."
  } else if (has(as.raw(c(0x1f, 0x8b))) || has(charToRaw("PK"))) {
    "It is a compressed archive, or a PyTorch file. If it holds a model, unpack it first."
  } else if (has(as.raw(c(0xff, 0xfe))) || has(as.raw(c(0xfe, 0xff)))) {
    "It is UTF-16 text. Save it again as UTF-8."
  } else if (length(grepRaw("<!doctype html|<html", head, ignore.case = TRUE)) > 0) {
    "It is a web page, as a failed download leaves."
  } else if (is_onnx(head)) {
    "It is an ONNX file. Use the TensorFlow, Keras or CNTK model that it was converted from."
  }
}

# An ONNX model starts with its version, and then its producer's name or one of its later fields.
is_onnx <- function(head) {
  head <- as.integer(head[1:5])
  is_named <- head[[3]] == 0x12 && (head[[4]] == 0 || head[[5]] >= 0x20)
  is_later_field <- head[[3]] %in% c(0x22, 0x28, 0x32, 0x3a, 0x42)
  head[[1]] == 0x08 && head[[2]] >= 3 && (is_named || is_later_field)
}
