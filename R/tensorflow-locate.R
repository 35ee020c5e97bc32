# Finds a graph's file from a checkpoint or a SavedModel's folder, and a checkpoint from its graph.

# NULL for a path that leads to no graph, or that is itself a model's file.
locate_tensorflow <- function(path) {
  if (dir.exists(path)) {
    return(graph_in_folder(path))
  }
  prefix <- without_suffix(path, checkpoint_part_suffix)
  is_model <- prefix == path && is_file(path) && !has_sstable_footer(path) && !is_state_file(path)
  if (!is_model && is_file(paste0(prefix, ".meta"))) {
    list(path = paste0(prefix, ".meta"))
  } else if (is_state_file(path) || (!is_file(path) && is_file(paste0(prefix, ".index")))) {
    model_of_checkpoint(path)
  }
}

graph_in_folder <- function(folder) {
  if (is_saved_model_folder(folder)) {
    list(path = Find(is_file, join_path(folder, saved_model_names)))
  } else if (is_state_file(join_path(folder, "checkpoint"))) {
    model_of_checkpoint(folder)
  } else {
    latest_version_in(folder)
  }
}

# TensorFlow Serving keeps SavedModels in numbered folders, and serves the highest.
latest_version_in <- function(folder) {
  numbers <- list.files(folder, "^[0-9]+$")
  versions <- join_path(folder, numbers[order(as.double(numbers))])
  latest <- Find(is_saved_model_folder, versions, right = TRUE)
  if (!is.null(latest)) graph_in_folder(latest)
}

# A Saver writes a MetaGraph beside each checkpoint, and an Estimator one graph for them all.
model_of_checkpoint <- function(path) {
  prefix <- locate_checkpoint(path)$path
  graphs <- Filter(is_file, c(paste0(prefix, ".meta"), join_path(dirname(prefix), "graph.pbtxt")))
  if (length(graphs) == 0) abort_weights_only(path)
  list(path = graphs[[1]], checkpoint = path)
}

# The checkpoint to read with a graph `file`, or NULL. `wanted` is the user's choice, or NULL.
graph_checkpoint <- function(file, container, wanted) {
  # After a killed write, the model's usual prefix means the checkpoint in the pending folder.
  is_own <- !is.null(wanted) && !is.null(file$prefix) &&
    identical(locate_checkpoint(wanted)$path, absolute_path(file$prefix))
  (if (!is_own) wanted) %||% file$checkpoint %||% checkpoint_beside(file$path, container)
}

# The checkpoint that belongs to a model file by its name or its place, or NULL.
checkpoint_beside <- function(path, container) {
  if (is.null(path)) {
    return(NULL)
  }
  folder <- dirname(path)
  prefix <- if (container == "SavedModel") saved_model_prefix(folder) else graph_prefix(path)
  if (container == "SavedModel") {
    check_own_files(c(dirname(prefix), checkpoint_files(prefix)), folder, blob_folder_of(path))
  }
  has_prefix_of_own <- prefix != path && !is.null(checkpoint_at_prefix(prefix))
  if (has_prefix_of_own || is_file(paste0(prefix, ".index"))) {
    prefix
  } else if (is_estimator_graph(path)) {
    folder
  }
}

is_estimator_graph <- function(path) {
  basename(path) == "graph.pbtxt" && is_state_file(join_path(dirname(path), "checkpoint"))
}

# The folder that holds the model, if the graph is the bridge that a killed write left
# (tensorflow-write-replace.R). Otherwise NULL.
pending_folder <- function(path, bytes) {
  folder <- work_path(graph_prefix(path), "pending")
  for (name in list.files(folder, "^pending-[0-9a-f]{12}$")) {
    if (length(grepRaw(name, bytes, fixed = TRUE)) > 0) {
      pending <- join_path(folder, name)
      inside <- list.files(pending, all.files = TRUE, no.. = TRUE)
      check_own_files(c(folder, pending, join_path(pending, inside)), dirname(path))
      return(pending)
    }
  }
}
