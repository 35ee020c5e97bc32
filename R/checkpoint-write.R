#' Write a checkpoint that TensorFlow reads
#'
#' Writes a V2 checkpoint, and makes it the latest in its folder's `checkpoint` state file.
#'
#' A store's values are written bit for bit, and those that are still in the checkpoint that it came
#' from are copied across without being loaded. A partitioned variable becomes slices of one key,
#' except one of strings, whose slices TensorFlow could not read.
#'
#' It is safe to write over a checkpoint, even the store's own. Whenever a write fails or is killed,
#' the prefix holds all of the earlier checkpoint or all of the new one.
#'
#' @param x A [variable_store()], a [checkpoint_reader()], or a named list of arrays or variables.
#' @param path A string: the prefix of the files, such as `"run/model.ckpt"`. Its folder is created.
#' @param dtypes `NULL`, one dtype for all, or a character vector of dtypes named by tensor. Without
#'   one, doubles are written as float32, integers as int32, and complex numbers as complex64. A
#'   value that does not fit its dtype is a `thaw_dtype_error`.
#' @param shards The number of data files to spread the tensors over.
#' @returns `path`, invisibly.
#' @examples
#' prefix <- file.path(tempfile(), "model.ckpt")
#' write_checkpoint(list(kernel = diag(2), step = 100), prefix, dtypes = c(step = "int64"))
#'
#' store <- variable_store(prefix)
#' assign_variable(get_variable(store, "step", "int64"), 0)
#' write_checkpoint(store, prefix)
#' read_checkpoint(prefix)
#' @export
write_checkpoint <- function(x, path, dtypes = NULL, shards = 1) {
  check_string(path)
  is_folder <- grepl("(^|/)[.]{0,2}$", path, useBytes = TRUE)
  check_that(!is_folder, 'a prefix such as "run/model.ckpt"', path, "path")
  check_count(shards)
  check_that(shards < limit_on("shards"), paste("less than", limit_on("shards")), shards, "shards")
  variables <- variables_to_write(x, dtypes)
  local_file_progress("Writing", path, count_bytes(variables))
  prefix <- write_bundle(variables, as_path(path), shards)
  write_state(prefix)
  invisible(path)
}

variables_to_write <- function(x, dtypes) {
  if (inherits(x, "thaw_reader")) x <- variable_store(x)
  if (inherits(x, "thaw_store")) x <- store_variables(x)
  check_that(is.list(x), "a variable store, a checkpoint reader or a named list", x, "x")
  check_named_list(x)
  keys <- as.character(names(x))
  stats::setNames(Map(as_variable_of, x, keys, dtype_of_each(dtypes, keys)), keys)
}

# NA where none is asked for.
dtype_of_each <- function(dtypes, keys) {
  check_character(dtypes, allow_null = TRUE)
  if (length(dtypes) == 1 && is.null(names(dtypes))) {
    return(rep(dtypes, length(keys)))
  }
  named <- length(dtypes) == 0 || (rlang::is_named(dtypes) && !anyDuplicated(names(dtypes)))
  check_that(named, "one dtype, or have a different name for each", dtypes, "dtypes")
  unknown <- setdiff(names(dtypes), keys)
  if (length(unknown) > 0) {
    problem <- "{.arg dtypes} names {.val {printable(unknown)}}, which {.arg x} does not have."
    abort_thaw("argument", c(problem, nearest_names_hint(unknown[[1]], keys)), arg = "dtypes")
  }
  as.character(dtypes)[match(keys, names(dtypes))]
}

as_variable_of <- function(value, name, dtype) {
  if (is_variable(value)) {
    if (is.na(dtype) || identical(dtype, value$dtype)) {
      return(value)
    }
    exactly <- value$dtype %in% c("int64", "uint64") && dtype %in% c("int64", "uint64")
    value <- as.array(value, int64 = if (exactly) "character" else "double")
  }
  variable <- new_variable(name, if (is.na(dtype)) array_dtype(value) else dtype, NULL)
  assign_variable(variable, value)
}

# Writes a named list of variables as the checkpoint `path`, with no state file, and gives its
# absolute prefix.
write_bundle <- function(variables, path, shards = 1) {
  dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
  prefix <- absolute_path(path)
  staged <- join_path(local_staging_folder(prefix), "new")
  # The number of shards is in the data files' names. If it stays the same, the new files first go
  # live under other names, which an index that claims one more shard leads to.
  counts <- as.integer(c(shards, if (shards %in% shard_count(prefix)) shards + 1))
  indexes <- paste0(staged, "-", counts, ".index")
  .Call(c_checkpoint_write, variables, as.character(names(variables)), staged, indexes, counts)

  .Call(c_files_hold, files_after(prefix, paste0("[.]data", shard_suffix)))
  data <- data_files(staged, shards)
  suspendInterrupts({
    if (length(counts) == 2) {
      link_files(data, data_files(prefix, counts[[2]])[seq_len(shards)])
      move_files(indexes[[2]], paste0(prefix, ".index"))
    }
    move_files(c(data, indexes[[1]]), c(data_files(prefix, shards), paste0(prefix, ".index")))
    leftovers <- files_after(prefix, paste0("[.]data", shard_suffix))
    unlink(setdiff(leftovers, data_files(prefix, shards)), expand = FALSE)
  })
  prefix
}

write_state <- function(prefix) {
  path <- join_path(dirname(prefix), "checkpoint")
  lines <- next_state(prefix)
  if (is.null(lines)) {
    warn_thaw("format", "{.file {path}} is not a valid state file, so it was left as it is.")
    return()
  }
  staged <- join_path(local_staging_folder(prefix), "checkpoint")
  .Call(c_file_write, staged, charToRaw(paste0(lines, "\n", collapse = "")))
  move_files(staged, path)
}

# Of the checkpoint that is there now, or NULL.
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
