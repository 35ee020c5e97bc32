# Resolves a user's path to the files of one checkpoint.

shard_suffix <- "-([0-9]{5}|[?]{5})-of-([0-9]{5}|[?]{5})$"

# What follows the prefix in the names of a checkpoint's files, of either version.
checkpoint_part_suffix <- paste0("[.]index$|([.]data)?", shard_suffix)

# The files of the checkpoint at a prefix, of both versions. Its index is first.
checkpoint_files <- function(prefix) {
  prefix <- absolute_path(prefix)
  parts <- Filter(is_file, files_after(prefix, checkpoint_part_suffix))
  is_v2 <- grepl(paste0("[.]index$|[.]data", shard_suffix), parts, useBytes = TRUE)
  c(rev(parts[is_v2]), Filter(has_sstable_footer, c(prefix, parts[!is_v2])))
}

# The files whose paths are `prefix`, which is absolute, followed by a match of `suffix`. The file
# system compares the names, since on Windows and macOS it ignores case.
files_after <- function(prefix, suffix) {
  names <- list.files(dirname(prefix), all.files = TRUE)
  endings <- native_bytes(regmatches(names, regexpr(suffix, names, useBytes = TRUE)))
  paths <- paste0(prefix, sort(unique(endings), method = "radix"), recycle0 = TRUE)
  paths[file.exists(paths) | is_symlink(paths)]
}

# Gives `version`, `path` (the prefix) and `files` (V2's prefix, or all of V1's files).
locate_checkpoint <- function(path) {
  path <- as_path(path)
  found <- if (is_file(paste0(path, ".index"))) {
    checkpoint_at_prefix(path)
  } else if (dir.exists(path)) {
    checkpoint_in_folder(path)
  } else if (basename(path) %in% saved_model_names && is_file(path)) {
    checkpoint_in_folder(dirname(path))
  } else if (is_state_file(path)) {
    checkpoint_in_state(path)
  } else {
    checkpoint_of_file(path)
  }
  if (is.null(found)) abort_no_checkpoint("Can't find a checkpoint at {.file {path}}.", path)
  found
}

checkpoint_at_prefix <- function(prefix) {
  prefix <- absolute_path(prefix)
  # A pattern of V1 shards still leads to the V2 checkpoint that has replaced them.
  stem <- without_suffix(prefix, shard_suffix)
  for (path in c(prefix, if (stem != prefix && length(v1_shards(prefix)) == 0) stem)) {
    if (is_file(paste0(path, ".index"))) {
      return(list(version = 2L, path = path, files = path))
    }
  }
  files <- if (is_file(prefix) && stem == prefix) prefix else v1_shards(prefix)
  if (length(files) > 0) list(version = 1L, path = stem, files = files)
}

# The paths of all V1 shards, given their prefix, their pattern or one of them. They need not exist:
# the reader reports any that is missing.
v1_shards <- function(path) {
  prefix <- without_suffix(path, shard_suffix)
  count_in <- function(paths) strtoi(sub(".*-of-", "", paths, useBytes = TRUE), 10)
  counts <- count_in(files_after(prefix, shard_suffix))
  if (prefix != path && !is.na(count_in(path))) counts <- intersect(counts, count_in(path))
  count <- counts[!is.na(counts)][1]
  if (!is.na(count)) sprintf("%s-%05d-of-%05d", prefix, seq_len(count) - 1L, count)
}

checkpoint_of_file <- function(path) {
  prefix <- without_suffix(path, paste0("[.](index|meta)$|[.]data", shard_suffix))
  found <- checkpoint_at_prefix(prefix)
  if (is.null(found) && prefix != path && is_file(path)) {
    problem <- "{.file {path}} is only a part of a checkpoint, whose index is missing."
    abort_thaw("file", c(problem, i = "It needs {.file {paste0(prefix, '.index')}}."), path = path)
  }
  found
}

checkpoint_in_folder <- function(folder) {
  state <- join_path(folder, "checkpoint")
  variables <- saved_model_prefix(folder)
  if (is_file(paste0(variables, ".index"))) {
    checkpoint_at_prefix(variables)
  } else if (is_saved_model_folder(folder)) {
    problem <- "The SavedModel {.file {folder}} has no {.file variables/variables.index}."
    abort_thaw("file", problem, path = folder)
  } else if (is_state_file(state)) {
    checkpoint_in_state(state)
  } else {
    checkpoint_at_prefix(highest_step(folder))
  }
}

highest_step <- function(folder) {
  prefixes <- prefixes_in(folder)
  if (length(prefixes) > 1) {
    stems <- without_suffix(prefixes, "[0-9]+([.]ckpt)?$")
    if (length(unique(stems)) > 1 || any(stems == prefixes)) {
      problem <- "{.file {folder}} holds several checkpoints, and nothing says which is the latest."
      abort_no_checkpoint(problem, folder)
    }
    steps <- sub("^(.*[^0-9])?([0-9]+)([.]ckpt)?$", "\\2", prefixes, useBytes = TRUE)
    prefixes <- prefixes[which.max(as.double(steps))]
  }
  if (length(prefixes) == 0) abort_no_checkpoint("{.file {folder}} holds no checkpoint.", folder)
  join_path(folder, prefixes)
}

# The prefixes of the checkpoints in a folder, without the folder.
prefixes_in <- function(folder) {
  files <- list.files(folder)
  indexes <- grepl("[.]index$", files, useBytes = TRUE)
  tables <- if (any(indexes)) indexes else vapply(join_path(folder, files), has_sstable_footer, NA)
  unique(without_suffix(files[tables], paste0("[.]index$|", shard_suffix)))
}

# `problem` is a cli template for the caller's frame.
abort_no_checkpoint <- function(problem, path, frame = parent.frame()) {
  folder <- if (dir.exists(path)) path else dirname(path)
  others <- printable(prefixes_in(folder))
  hint <- if (length(others) > 0) c(i = "That folder has {.file {others}}.")
  frame <- list2env(list(others = others), parent = frame)
  abort_thaw("file", c(problem, hint), path = path, .envir = frame)
}
