# Resolves a user's path to the bytes of one model file.

# What locate_model() gives, with the file's `bytes`. A raw vector has no `path`.
model_file <- function(path) {
  if (is.raw(path)) {
    return(list(bytes = path))
  }
  file <- locate_model(as_path(path))
  file$bytes <- read_model_bytes(file$path)
  file
}

# Gives `import(file)` for the model at `path`. It starts again if another process replaces the
# model meanwhile, since the graph and the weights could then come from different models.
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

# A value that changes whenever the model's main file or its checkpoint is replaced.
model_stamp <- function(path) {
  graph <- if (!is.raw(path)) {
    tryCatch(locate_model(as_path(path))$path, thaw_error = function(error) NULL)
  }
  if (!is.null(graph)) {
    facts <- file.info(c(graph, paste0(graph_prefix(graph), ".index")), extra_cols = FALSE)
    list(graph, facts$size, facts$mtime, facts$ctime)
  }
}

# The `path` of the model's main file, and whatever else its format's `locate` found.
locate_model <- function(path) {
  found <- ask_formats("locate", path)
  if (!is.null(found)) {
    found
  } else if (dir.exists(path)) {
    only_model_in(path)
  } else if (is_file(path)) {
    list(path = path)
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

only_model_in <- function(folder) {
  entries <- list.files(folder, full.names = TRUE)
  extensions <- unlist(lapply(registry$formats, `[[`, "extensions"))
  pattern <- paste0("[.](", paste(extensions, collapse = "|"), ")$")
  is_model <- grepl(pattern, entries, ignore.case = TRUE, useBytes = TRUE) |
    is_file(join_path(entries, saved_model_names[[1]]))
  models <- entries[is_model]
  if (length(models) == 1) {
    return(if (dir.exists(models)) locate_model(models) else list(path = models))
  }
  names <- printable(basename(models))
  abort_thaw("file", c(
    "The folder {.file {folder}} holds {if (length(names) > 0) 'several models' else 'no model'}.",
    i = if (length(names) > 0) "Name one of them: {.file {names}}.",
    i = if (length(names) == 0) "Name a model's file, or the folder of a {.file saved_model.pb}."
  ), path = folder)
}

abort_weights_only <- function(path) {
  abort_thaw("format", c(
    "{.file {path}} is a checkpoint, which holds weights but no graph.",
    i = "Look inside it with {.fn checkpoint_reader}.",
    i = "If you have the graph, use {.code read_model(graph, checkpoint = )}."
  ), path = path)
}
