# Writes a model that was read from one of TensorFlow's files in the same form.

#' @export
write_as_file.thaw_tensorflow_model <- function(model, path) {
  variables <- checkpoint_variables(model)
  if (model$container == "SavedModel") {
    files <- c(model$extra_files, asset_files(model), list(saved_model.pb = container_bytes(model)))
    return(write_saved_model(path, files, c(variables, model$other_tensors)))
  }
  bytes <- container_bytes(model)
  if (endsWith(path, ".pbtxt") || (model$is_text && !endsWith(path, ".pb"))) {
    type <- if (model$container == "GraphDef") "GraphDef" else "MetaGraphDef"
    bytes <- .Call(c_message_text, type, bytes)
  }
  replace_file(path, function(staged) {
    .Call(c_file_write, staged, bytes)
    if (length(variables) > 0) write_bundle(variables, without_suffix(path, "[.]meta$"))
  })
}

container_bytes <- function(model) {
  if (!is_patched(model) && !(model$is_text && model$container == "SavedModel")) {
    return(model$bytes)
  }
  container <- open_container(model)
  meta <- container$meta
  meta$graph_def <- patched_graph(model, meta)
  # Text gave only a part of this, and TensorFlow can do without all of it.
  if (model$is_text) meta$object_graph_def <- NULL
  switch(model$container,
    GraphDef = close_message(meta$graph_def, "GraphDef"),
    MetaGraph = close_message(meta, "MetaGraphDef"),
    SavedModel = {
      container$file$meta_graphs[[model$meta_place]] <- meta
      close_message(container$file, "SavedModel")
    }
  )
}

# The variables that have a value, under each of their keys. Parts are written as their whole.
checkpoint_variables <- function(model) {
  wholes <- utils::hashtab("address")
  for (whole in store_variables(model$store)) {
    for (part in whole$parts) utils::sethash(wholes, part, whole)
  }
  keys <- model$slot_keys
  variables <- lapply(model$slots[names(keys)], function(x) utils::gethash(wholes, x, x))
  variables <- stats::setNames(rep(variables, lengths(keys)), unlist(keys))
  Filter(variable_has_value, variables[!duplicated(names(variables))])
}

asset_files <- function(model) {
  assets <- model$slots[startsWith(as.character(names(model$slots)), "asset:")]
  files <- lapply(assets, function(asset) string_bytes(as.array(asset)))
  stats::setNames(files, sub("^asset:", "assets/", names(assets)))
}

# `files` are raw vectors, named by their paths in the folder.
write_saved_model <- function(path, files, variables) {
  present <- list.files(path, all.files = TRUE, no.. = TRUE)
  if (is_file(path) || (length(present) > 0 && !any(saved_model_names %in% present))) {
    problem <- "Can't write a SavedModel at {.file {path}}, which holds something else."
    abort_thaw("file", c(problem, i = "Choose a new folder."), path = path)
  }
  dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
  path <- if (dir.exists(path)) normalizePath(path, "/") else absolute_path(path)
  staging <- local_staging_folder(path)
  new <- join_path(staging, "new")
  for (name in names(files)) write_bytes(files[[name]], join_path(new, name))
  if (length(variables) > 0) write_bundle(variables, join_path(new, "variables/variables"))

  # What the user put in the old folder stays.
  own <- c(saved_model_names, saved_model_extras, "fingerprint.pb", "variables", "assets")
  for (name in setdiff(present, own)) {
    change_files(file.copy(join_path(path, name), new, recursive = TRUE, copy.date = TRUE), path)
  }
  .Call(c_files_hold, list.files(join_path(path, "variables"), full.names = TRUE))
  suspendInterrupts(swap_folder(new, path))
}

swap_folder <- function(new, path) {
  if (!dir.exists(path)) {
    return(move_files(new, path))
  }
  # Not in the staging folder, which the next write would clear if this one were killed here.
  old <- paste0(path, basename(tempfile(".old-")))
  move_files(path, old)
  on.exit(if (!dir.exists(path)) move_files(old, path))
  move_files(new, path)
  unlink(old, recursive = TRUE, expand = FALSE)
}
