# What every writer refuses before it changes anything.

# Those that promise a format. `.model` and `.ckpt` do not: people give them to any.
format_extensions <- c(
  "pb", "pbtxt", "meta", "index", "h5", "hdf5", "keras", "cntk", "dnn", "cmf", "ckp", "json",
  "onnx", "tflite", "pt", "pth", "safetensors", "npz", "rds", "rda", "rdata",
  "zip", "gz", "tgz", "tar"
)

# `forms` says what the model can be written as.
check_extension <- function(path, allowed, forms) {
  extension <- file_extension(path)
  if (isTRUE(extension %in% setdiff(format_extensions, allowed))) {
    abort_thaw("argument", c(
      "Can't write this as a {.file {paste0('.', extension)}} file.",
      i = "It can be written as {forms}.",
      i = if (extension %in% c("rds", "rda", "rdata")) "Or keep it with {.fn saveRDS}."
    ), arg = "path", path = path)
  }
}

# For a model of one file, which must not take the place of a part of another model.
check_model_path <- function(path, allowed, forms) {
  check_extension(path, allowed, forms)
  if (dir.exists(path) || endsWith(path, "/")) abort_folder_in_the_way(path)
  is_part <- grepl(shard_suffix, path, useBytes = TRUE) || ends_as_table(path) ||
    (basename(path) == "checkpoint" && is_state_file(path))
  whole <- if (is_part) {
    "a checkpoint"
  } else if (basename(path) %in% saved_model_names && is_saved_model_file(path)) {
    "a SavedModel"
  }
  if (!is.null(whole)) {
    abort_thaw("file", c(
      "Can't write the model at {.file {path}}, which is a part of {whole}.",
      i = "Choose another path. It can be written as {forms}."
    ), path = path)
  }
}

# `names` are those of the variables that `container` has no place for.
check_nothing_left_out <- function(names, container) {
  if (length(names) > 0) {
    abort_thaw("unsupported", c(
      "{container} has no place for {.code {printable(names)}}, which a callback made.",
      i = "To keep the whole model, use {.fn saveRDS}.",
      i = "A value that never changes can be an array in the callback, and not a variable."
    ), variable = names[[1]])
  }
}
