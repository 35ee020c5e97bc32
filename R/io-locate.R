# From whatever a user names to the bytes of one model file.

saved_model_names <- c("saved_model.pb", "saved_model.pbtxt")

saved_model_prefix <- function(folder) join_path(folder, "variables/variables")

# Gives `bytes`, the file's `path` (NULL for a raw vector), and the `checkpoint` that the user's own
# path implies, if any. An unzipped Keras archive has its other `members` too.
model_file <- function(path) {
  if (is.raw(path)) {
    return(list(bytes = path))
  }
  file <- locate_model(as_path(path))
  file$bytes <- read_bytes(file$path)
  if (!is.null(file$folder)) file$members <- read_keras_members(file$folder)
  pending <- pending_folder(file$path, file$bytes)
  if (is.null(pending)) file else c(model_file(pending), list(prefix = own_prefix(file$path)))
}

# Gives `import(file)` for the model at `path`. If another process replaces the model meanwhile,
# the files that were read may be of two models, so it starts again.
import_unchanging <- function(path, import) {
  for (attempt in 1:20) {
    before <- model_stamp(path)
    has_changed <- function() !identical(model_stamp(path), before)
    model <- withRestarts(
      withCallingHandlers(import(model_file(path)), thaw_error = function(error) {
        if (has_changed()) invokeRestart("read_again")
      }),
      read_again = function() NULL
    )
    if (!is.null(model) && !has_changed()) {
      return(model)
    }
  }
  problem <- "Can't read {.file {path}}, which another process keeps changing."
  abort_thaw("file", problem, path = path)
}

# Tells apart the states of a graph and its checkpoint. A write replaces one or the other.
model_stamp <- function(path) {
  graph <- if (!is.raw(path)) {
    tryCatch(locate_model(as_path(path))$path, thaw_error = function(error) NULL)
  }
  if (!is.null(graph)) {
    facts <- file.info(c(graph, paste0(own_prefix(graph), ".index")), extra_cols = FALSE)
    list(graph, facts$size, facts$mtime, facts$ctime)
  }
}

locate_model <- function(path) if (dir.exists(path)) model_in_folder(path) else model_at(path)

# Where the checkpoint of a graph file belongs.
own_prefix <- function(path) {
  if (basename(path) %in% saved_model_names) {
    saved_model_prefix(dirname(path))
  } else {
    without_suffix(path, "(?i)[.]meta$")
  }
}

# The folder that holds the model, if the graph is the bridge that a killed write left
# (tensorflow-write-replace.R). Otherwise NULL.
pending_folder <- function(path, bytes) {
  folder <- work_path(own_prefix(path), "pending")
  for (name in list.files(folder, "^pending-[0-9a-f]{12}$")) {
    if (length(grepRaw(name, bytes, fixed = TRUE)) > 0) {
      pending <- join_path(folder, name)
      inside <- list.files(pending, all.files = TRUE, no.. = TRUE)
      check_own_files(c(folder, pending, join_path(pending, inside)), dirname(path))
      return(pending)
    }
  }
}

model_at <- function(path) {
  # A CNTK trainer keeps its own state beside the model.
  if (identical(file_extension(path), "ckp") && is_file(without_suffix(path, "(?i)[.]ckp$"))) {
    return(list(path = without_suffix(path, "(?i)[.]ckp$")))
  }
  prefix <- without_suffix(path, checkpoint_part_suffix)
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
    return(list(path = keras[[1]], checkpoint = keras[[2]], folder = folder))
  }
  if (is_state_file(join_path(folder, "checkpoint"))) {
    return(model_of_checkpoint(folder))
  }
  entries <- list.files(folder, full.names = TRUE)
  extensions <- "[.](pb|pbtxt|meta|h5|hdf5|keras|model|cntk|dnn|cmf)$"
  is_model <- grepl(extensions, entries, ignore.case = TRUE, useBytes = TRUE) |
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

# The checkpoint to read with a graph `file`, or NULL. `wanted` is the user's choice, or NULL.
graph_checkpoint <- function(file, container, wanted) {
  # While a write is pending, the model's own prefix stands for the pending checkpoint.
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
  prefix <- if (container == "SavedModel") saved_model_prefix(folder) else own_prefix(path)
  if (container == "SavedModel") {
    check_own_files(c(dirname(prefix), checkpoint_files(prefix)), folder, store_behind(path))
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

# Everything in an unzipped archive but the weights, as carried files.
read_keras_members <- function(folder) {
  paths <- join_path(folder, keras_zip_members)
  store <- store_behind(paths[[1]])
  check_own_files(paths, folder, store)
  read_carried_files(folder, c(unname(keras_zip_members[c("config", "meta")]), "assets"), store)
}
