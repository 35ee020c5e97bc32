# Writes a V2 checkpoint in a staging folder, and gives the steps that replace the old one.

# `variables` are named by their keys. `other_index`, a path, gets an index that claims one more
# shard.
write_checkpoint_files <- function(variables, prefix, shards = 1, other_index = NULL) {
  create_folder(dirname(prefix))
  indexes <- c(paste0(prefix, ".index"), other_index)
  counts <- as.integer(shards + seq_along(indexes) - 1)
  .Call(c_checkpoint_write, variables, as.character(names(variables)), prefix, indexes, counts)
}

# Writes at the prefix `staged`, and gives the steps. Readers see the new checkpoint from the moment
# that its index is renamed.
stage_checkpoint <- function(variables, staged, prefix, staging, shards = 1) {
  old <- checkpoint_files(prefix)
  index <- paste0(prefix, ".index")
  data <- data_files(prefix, shards)
  put_data <- function(from, to) c(removal_steps(to), move_steps(from, to, like = rev(old)))

  # Data files are named by the number of shards, so with the same number the new files would
  # overwrite the old ones in use. They first go live under the names for one more shard, with an
  # interim index.
  interim_index <- if (shards %in% shard_count(prefix)) join_path(staging, "interim.index")
  write_checkpoint_files(variables, staged, shards, interim_index)
  interim_data <- interim <- NULL
  if (!is.null(interim_index)) {
    links <- data_files(join_path(staging, "interim"), shards)
    link_files(data_files(staged, shards), links)
    interim_data <- data_files(prefix, shards + 1)[seq_len(shards)]
    interim <- c(put_data(links, interim_data), move_steps(interim_index, index))
  }
  c(
    interim,
    put_data(data_files(staged, shards), data),
    move_steps(paste0(staged, ".index"), index, like = old),
    if (is_named_by_shards(prefix)) stage_state(prefix, staging),
    removal_steps(setdiff(c(old, interim_data), c(index, data)))
  )
}

# The number of shards of the V2 checkpoint at `prefix`, or NULL if none opens.
shard_count <- function(prefix) {
  pointer <- tryCatch(.Call(c_checkpoint_open, 2L, prefix), thaw_error = function(error) NULL)
  if (!is.null(pointer)) {
    on.exit(.Call(c_checkpoint_close, pointer))
    .Call(c_checkpoint_shards, pointer)
  }
}

data_files <- function(prefix, count) {
  sprintf("%s.data-%05d-of-%05d", prefix, seq_len(count) - 1L, as.integer(count))
}

write_state <- function(prefix) {
  path <- state_path(prefix)
  replace_files(path, function(staging) {
    steps <- stage_state(prefix, staging)
    if (is.null(steps)) {
      warn_thaw("format", "{.file {path}} is not a valid state file, so it was left as it is.")
    }
    steps
  })
}

# The steps that update the state file, or NULL if some other file has its name.
stage_state <- function(prefix, staging) {
  lines <- next_state(prefix)
  if (!is.null(lines)) {
    text <- charToRaw(paste0(lines, "\n", collapse = ""))
    move_steps(write_new_files(list(state = text), staging), state_path(prefix))
  }
}

# Whether the state file refers to this checkpoint by the pattern of its V1 shards, which the write
# will remove.
is_named_by_shards <- function(prefix) {
  path <- state_path(prefix)
  state <- if (is_state_file(path)) tryCatch(read_state(path), thaw_error = function(error) NULL)
  name <- last_component(state$latest %||% "")
  name != basename(prefix) && without_suffix(name, shard_suffix) == basename(prefix)
}
