# Checks that writers make before they change anything.

# For a format of one file. `allowed` are its extensions, and `forms` describes it in messages. The
# path must not be a folder, or a file of a checkpoint or SavedModel.
check_model_path <- function(path, allowed, forms) {
  check_extension(path, allowed, forms)
  if (dir.exists(path) || endsWith(path, "/")) abort_folder_in_the_way(path, held_model_hint(path))
  is_part <- grepl(shard_suffix, path, useBytes = TRUE) || has_sstable_footer(path) ||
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

# `names` are the variables that the file cannot hold. `container` names that file in the message.
check_nothing_left_out <- function(names, container) {
  if (length(names) > 0) {
    abort_thaw("unsupported", c(
      "{container} can't hold {.code {printable(names)}}, which a callback made.",
      i = "To keep the whole model, use {.fn saveRDS}.",
      i = "A value that never changes can be an array in the callback, and not a variable."
    ), variable = names[[1]])
  }
}

# read_model() accepts a folder with one model in it. write_model() only suggests that model's path,
# since the user may have meant to add a second model.
held_model_hint <- function(path) {
  found <- if (dir.exists(path)) tryCatch(locate_model(path), thaw_error = function(error) NULL)
  if (!is.null(found)) {
    advice <- "To replace the model in it, write to {.file {printable(found$path)}}."
    c(i = as_template(cli::format_inline(advice)))
  }
}

# A new file would take such an input as a plain array, without the mask of its steps.
check_plain_inputs <- function(model) {
  for (name in model$inputs$name[is_sequence(model$inputs)]) {
    abort_thaw("unsupported", c(
      "Can't write the input {.code {printable(name)}}, which takes sequences, in a new format.",
      i = "Write the model as the kind of file that it was read from, or use {.fn saveRDS}."
    ), input = name)
  }
}
