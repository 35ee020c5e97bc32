# Writes a model that was read from one of TensorFlow's files in the same form.

#' @export
write_as_file.thaw_tensorflow_model <- function(model, path) {
  check_nothing_left_out(unwritten_variables(model), "TensorFlow's file")
  variables <- c(checkpoint_variables(model), model$private$other_tensors)
  # The original file, if the graph to be written is equivalent to it.
  origin <- if (!is_patched(model)) model$private$file_bytes %||% model$private$bytes
  if (model$private$container == "SavedModel") {
    signed <- if (!is_rebuilt(model)) model$private$bytes
    origin <- list(folder = model$private$folder, graph = origin, with_signatures = signed)
    return(write_saved_model(path, saved_model_files(model), variables, origin))
  }
  target <- graph_target(model, path, has_checkpoint = length(variables) > 0)
  extension <- file_extension(target$graph)
  as_text <- identical(extension, "pbtxt") || (model$private$is_text && !identical(extension, "pb"))
  new <- list(path = target$graph, bytes = graph_bytes(model, as_text))
  replace_graph(new, variables, target$prefix, origin)
}

# The SavedModel's files other than its checkpoint, named by their paths in the folder.
saved_model_files <- function(model) {
  is_text <- model$private$is_text && !is.null(model$private$file_bytes) && !is_rebuilt(model)
  graph <- stats::setNames(list(graph_bytes(model, is_text)), saved_model_names[[1 + is_text]])
  c(model$private$extra_files, asset_files(model), graph)
}

is_rebuilt <- function(model) {
  is_patched(model) || has_v1_saver(model$private$bytes) || length(changed_members(model)) > 0
}

graph_bytes <- function(model, as_text) {
  is_as_read <- !is_rebuilt(model) && as_text == model$private$is_text
  kept <- if (is_as_read) model$private$file_bytes %||% if (!as_text) model$private$bytes
  kept %||% encode_graph_file(model, as_text)
}

encode_graph_file <- function(model, as_text) {
  container <- open_container(model)
  meta <- with_changed_collections(container$meta, model)
  if (is_patched(model)) meta$graph_def <- patched_graph(model, meta)
  # Only part of the object graph is parsed from text, and TensorFlow can load the model without it.
  if (model$private$is_text && !is.null(meta$object_graph_def)) meta <- without_object_graph(meta)
  upgrade <- if (has_v1_saver(model$private$bytes)) with_v2_saver else identity
  if (model$private$container != "SavedModel") {
    return(close_meta_graph(upgrade(meta), model$private$container, as_text))
  }
  metas <- open_messages(container$file$meta_graphs, "MetaGraphDef")
  metas[[model$private$meta_place]] <- meta
  container$file$meta_graphs <- lapply(metas, upgrade)
  close_message(container$file, "SavedModel")
}

# The `graph` file and the checkpoint's `prefix` that reading `path` will lead to.
graph_target <- function(model, path, has_checkpoint) {
  found <- tryCatch(locate_model(path), thaw_error = function(error) list(path = path))
  is_meta_graph <- model$private$container == "MetaGraph"
  latest <- found$checkpoint %||% if (is_estimator_graph(path)) checkpoint_beside(path, "GraphDef")
  if (!is.null(latest) && is_read_from(model, found$path, latest)) {
    return(list(graph = absolute_path(found$path), prefix = model$private$read_prefix))
  }
  if (is_meta_graph && is.null(found$checkpoint) && !dir.exists(path)) path <- found$path
  forms <- if (is_meta_graph) "a MetaGraph: .meta, .pb or .pbtxt" else "a graph: .pb or .pbtxt"
  check_model_path(path, c("pb", "pbtxt", if (is_meta_graph) "meta"), forms)
  if (is_named_as_state_file(path)) {
    problem <- "Can't write a graph as {.file {path}}, which is the name of a state file."
    abort_thaw("argument", c(problem, i = "End the path in {.file .pb}."), arg = "path")
  }
  path <- absolute_path(if (has_checkpoint) path else file_to_replace(path))
  lacks_values <- !has_checkpoint && length(model$private$slot_keys) > 0
  if (lacks_values && length(checkpoint_files(graph_prefix(path))) > 0) {
    abort_thaw("file", c(
      "Can't write a graph whose variables have no values at {.file {path}}.",
      x = "It would be read with the checkpoint that is there."
    ), path = path)
  }
  list(graph = path, prefix = graph_prefix(path))
}

# The latest of a folder's checkpoints is replaced only by the model that came from it.
is_read_from <- function(model, graph, checkpoint) {
  prefix <- tryCatch(locate_checkpoint(checkpoint)$path, thaw_error = function(error) NA)
  identical(prefix, model$private$read_prefix) && !is_patched(model) &&
    (has_bytes(graph, model$private$file_bytes %||% model$private$bytes) ||
      has_bytes(graph, graph_bytes(model, model$private$is_text)))
}

# The variables that a callback made for a user function. That is written as the file's custom op,
# so they have no node.
unwritten_variables <- function(model) {
  slots_of <- function(edits) unlist(lapply(edits, function(x) field_of(x$fragment$nodes, "slot")))
  slots <- setdiff(slots_of(model$edits), c("", slots_of(written_edits(model))))
  slots <- setdiff(slots, c(names(model$private$slot_keys), constant_slots(model)))
  field_of(model$slots[slots], "name")
}

# The variables that have a value, under each of their keys. Parts are written as their whole.
checkpoint_variables <- function(model) {
  wholes <- utils::hashtab("address")
  for (whole in store_variables(model$store)) {
    for (part in whole$parts) utils::sethash(wholes, part, whole)
  }
  keys <- model$private$slot_keys
  variables <- lapply(model$slots[names(keys)], function(x) utils::gethash(wholes, x, x))
  variables <- stats::setNames(rep(variables, lengths(keys)), unlist(keys))
  Filter(variable_has_value, variables[!duplicated(names(variables))])
}
