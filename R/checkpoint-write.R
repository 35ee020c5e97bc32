#' Write a checkpoint that TensorFlow reads
#'
#' Writes a V2 checkpoint, and makes it the latest in its folder's `checkpoint` state file.
#'
#' A store's values are written bit for bit, and those that are still in the checkpoint that it came
#' from are copied across without being loaded. A partitioned variable becomes slices of one key,
#' except one of strings, whose slices TensorFlow could not read.
#'
#' It is safe to write over a checkpoint, even the store's own. Whenever a write fails or is killed,
#' the prefix holds all of the earlier checkpoint or all of the new one. Two writers take turns.
#'
#' @param x A [variable_store()], a [checkpoint_reader()], or a named list of arrays or variables.
#' @param path A string: the prefix of the files, such as `"run/model.ckpt"`. Its folder is created.
#'   The name of one of the files, such as the `.index`, stands for the prefix.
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
  prefix <- prefix_to_write(as_path(path))
  folder <- dirname(dirname(prefix))
  is_saved_model <- prefix == saved_model_prefix(folder) && is_saved_model_folder(folder)
  replace_files(prefix, function(staging) {
    old <- c(checkpoint_files(prefix), state_path(prefix))
    check_replaceable(old, dirname(prefix), main = old[[1]])
    c(
      if (is_saved_model) removal_steps(fingerprint_path(folder)),
      stage_checkpoint(variables, join_path(staging, "new"), prefix, staging, shards)
    )
  })
  if (!is_saved_model) write_state(prefix)
  invisible(path)
}

# The user may give the path of any of a checkpoint's files for its prefix.
prefix_to_write <- function(path) {
  prefix <- absolute_path(without_suffix(path, paste0("[.]meta$|", checkpoint_part_suffix)))
  is_in_folder <- dir.exists(prefix) || basename(prefix) %in% saved_model_names
  if (is_in_folder && !is_file(paste0(prefix, ".index"))) {
    inner <- tryCatch(locate_checkpoint(prefix)$path, thaw_error = function(error) NULL)
    if (!is.null(inner)) {
      abort_thaw("file", c(
        "{.file {path}} leads to a checkpoint, but is not its prefix.",
        i = "To replace that checkpoint, write to {.file {inner}}."
      ), path = path)
    }
  }
  # These two extensions are allowed, since a graph's checkpoint has the graph's path as its prefix.
  check_extension(prefix, c("pb", "pbtxt"), "a checkpoint, by a prefix such as model.ckpt")
  prefix
}

variables_to_write <- function(x, dtypes) {
  if (inherits(x, "thaw_reader")) x <- variable_store(x)
  if (inherits(x, "thaw_store")) x <- store_variables(x)
  check_that(is.list(x), "a variable store, a checkpoint reader or a named list", x, "x")
  check_named_list(x)
  keys <- as.character(names(x))
  stats::setNames(Map(as_variable_of, x, keys, dtype_of_each(dtypes, keys)), keys)
}

# The dtype that was requested for each key, or NA.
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
