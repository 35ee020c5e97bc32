# The text file named `checkpoint`, which says which checkpoint in its folder is the latest.

# A Saver can be given another name for it, and an editor may add ".txt". A V1 checkpoint or a model
# may have such a name too, so the content decides.
is_state_file <- function(path) {
  is_named_as_state_file(path) && is_file(path) && !has_sstable_footer(path) &&
    !is_any_model(path)
}

is_named_as_state_file <- function(path) grepl("checkpoint([.]txt)?$", path, useBytes = TRUE)

state_path <- function(prefix) join_path(dirname(prefix), "checkpoint")

read_state <- function(path) {
  text <- read_bytes(path)
  tryCatch(.Call(c_checkpoint_state, text), thaw_format_error = function(error) {
    cause <- known_foreign_cause(text)
    problem <- c("Can't read the checkpoint state file {.file {path}}.", x = cause)
    abort_thaw("format", problem, path = path, parent = error)
  })
}

# The recorded path is stale if the folder was moved or copied, so look beside the state file first.
checkpoint_in_state <- function(path) {
  latest <- read_state(path)$latest
  if (!nzchar(latest)) {
    problem <- "The state file {.file {path}} has no {.field model_checkpoint_path}."
    abort_thaw("format", c(problem, i = "Name the checkpoint by its prefix."), path = path)
  }
  beside <- join_path(dirname(path), last_component(latest))
  prefixes <- if (is_absolute_path(latest)) {
    c(beside, latest)
  } else {
    from_windows <- gsub("\\", "/", latest, fixed = TRUE, useBytes = TRUE)
    c(join_path(dirname(path), c(latest, from_windows)), beside)
  }
  for (prefix in prefixes) {
    found <- checkpoint_at_prefix(prefix)
    if (!is.null(found)) {
      return(found)
    }
  }
  problem <- "{.file {path}} names the checkpoint {.file {printable(latest)}}, which is missing."
  abort_no_checkpoint(problem, path)
}

# The text of the folder's state file once `prefix` is the latest, or NULL if some other file has
# that name. Earlier checkpoints stay listed, and their times too, which CheckpointManager needs.
next_state <- function(prefix) {
  folder <- dirname(prefix)
  path <- state_path(prefix)
  state <- list(paths = character(), times = double(), preserved = 0)
  if (file.exists(path)) {
    state <- if (is_state_file(path)) tryCatch(read_state(path), thaw_error = function(error) NULL)
    if (is.null(state)) {
      return(NULL)
    }
  }
  paths <- state$paths
  local <- last_component(paths)
  beside <- is_file(join_path(folder, paste0(local, ".index", recycle0 = TRUE))) |
    is_file(join_path(folder, local))
  paths[beside & is_absolute_path(paths)] <- local[beside & is_absolute_path(paths)]
  kept <- paths != basename(prefix)
  timed <- length(state$times) > 0 && length(state$times) == length(paths)
  times <- if (timed) c(state$times[kept], as.double(Sys.time()))
  c(
    paste("model_checkpoint_path:", quote_proto_text(basename(prefix))),
    paste("all_model_checkpoint_paths:", quote_proto_text(c(paths[kept], basename(prefix)))),
    sprintf("all_model_checkpoint_timestamps: %.17g", times),
    if (timed) sprintf("last_preserved_timestamp: %.17g", state$preserved)
  )
}

quote_proto_text <- function(texts) {
  quote_one <- function(text) {
    bytes <- as.integer(charToRaw(text))
    plain <- bytes >= 32 & bytes < 127 & !bytes %in% utf8ToInt('"\\')
    spelled <- ifelse(plain, intToUtf8(bytes, multiple = TRUE), sprintf("\\%03o", bytes))
    paste0('"', paste(spelled, collapse = ""), '"')
  }
  vapply(texts, quote_one, "", USE.NAMES = FALSE)
}
