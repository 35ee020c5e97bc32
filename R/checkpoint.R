#' Open a TensorFlow checkpoint or a Keras file's weights
#'
#' `checkpoint_reader()` reads only the index, for [get_tensor()] and its relatives to work on.
#' `read_checkpoint()` reads the values too. Both take V2 checkpoints and the single files of V1,
#' with any shards and slices, and verify the checksum of all that they read.
#'
#' `close()` frees a reader at once. Closing it again is harmless, and any other use is then a
#' `thaw_unavailable_error`. A reader need not be closed: however many there are, they hold only a
#' few files open between them. One that comes back from [readRDS()] opens its files again.
#'
#' @param path A string, which may be:
#'   * a prefix, such as `"run/model.ckpt-100"`, or its `.index`, `.meta` or `.data-*` file;
#'   * a V1 file, one of its shards, or their pattern, such as `"model.ckpt-?????-of-00002"`;
#'   * a folder or its `checkpoint` file, for the latest checkpoint there, even if the folder has
#'     been moved. Without that file, the latest is the one with the highest step;
#'   * a SavedModel;
#'   * a Keras file, with or without an architecture, which is read whole. Its weights are named
#'     `layer/weight`, or by their paths in a `.weights.h5` file, which does not name them.
#' @param names A character vector of the tensors to read, or `NULL` for all.
#' @inheritParams get_tensor
#' @returns A reader, of class `thaw_reader`; or for `read_checkpoint()`, a named list of arrays.
#' @seealso [variable_store()] to edit a checkpoint, and [write_checkpoint()] to write one.
#' @examples
#' folder <- system.file("extdata", "checkpoint", package = "thaw")
#' reader <- checkpoint_reader(folder)
#' reader
#' close(reader)
#'
#' str(read_checkpoint(folder))
#' @export
checkpoint_reader <- function(path) {
  check_string(path)
  reader <- ask_formats("open_weights", as_path(path))
  if (!is.null(reader)) {
    return(reader)
  }
  found <- locate_checkpoint(path)
  if (found$version == 1 && length(found$files) == 1) check_is_sstable(found$files)
  pointer <- .Call(c_checkpoint_open, found$version, found$files)
  fields <- list(path = found$path, version = found$version, pointer = pointer)
  structure(list2env(fields, parent = emptyenv()), class = "thaw_reader")
}

#' @rdname checkpoint_reader
#' @export
read_checkpoint <- function(path, names = NULL, int64 = "double") {
  check_character(names, allow_null = TRUE)
  check_int64(int64)
  reader <- local_reader(path)
  if (!is.null(names)) check_has_tensors(reader, names, "tensor")
  local_file_progress("Reading", reader$path, checkpoint_size(reader))
  tensors <- read_tensors(reader, names, int64)
  if (is.null(names)) tensors else stats::setNames(tensors, names)
}

checkpoint_size <- function(reader) {
  shards <- files_after(reader$path, paste0("([.]data)?", shard_suffix))
  sum(file.size(c(reader$path, shards)), na.rm = TRUE)
}

# A single file can only be a V1 checkpoint, which is an SSTable. Anything else is reported by what
# it seems to be.
check_is_sstable <- function(path) {
  if (!has_sstable_footer(path)) {
    cause <- known_foreign_cause(read_bytes(path, 64))
    abort_thaw("format", c(
      "{.file {path}} is not a TensorFlow checkpoint, or its end is missing.",
      x = cause,
      i = if (is.null(cause)) "If it is a model, see {.fn read_model} and {.fn model_variables}."
    ), path = path)
  }
}

# The reader that was given, or one for the path, which is closed when the caller returns.
local_reader <- function(path, frame = parent.frame()) {
  if (inherits(path, "thaw_reader")) {
    return(path)
  }
  reader <- checkpoint_reader(path)
  defer(function() close(reader), frame)
  reader
}

# A list of arrays.
read_tensors <- function(reader, names, int64) UseMethod("read_tensors")

#' @export
read_tensors.thaw_reader <- function(reader, names, int64) {
  .Call(c_checkpoint_read, reader$pointer, names, int64)
}

#' @export
load_tensors.default <- function(reader, store) {
  check_string(reader, arg = "checkpoint")
  reader <- local_reader(reader)
  load_tensors(reader, store)
}

#' @export
load_tensors.thaw_reader <- function(reader, store) {
  .Call(c_store_load, store$pointer, reader$pointer)
}

# What print() calls the reader's file.
reader_kind <- function(reader) UseMethod("reader_kind")

#' @export
reader_kind.thaw_reader <- function(reader) paste0("V", reader$version, " checkpoint")

# Gives each variable the tensor of its key.
restore_tensors <- function(reader, variables, keys) UseMethod("restore_tensors")

#' @export
restore_tensors.thaw_reader <- function(reader, variables, keys) {
  .Call(c_variables_restore, variables, reader$pointer, keys, NULL)
}

#' @export
close.thaw_reader <- function(con, ...) invisible(.Call(c_checkpoint_close, con$pointer))

#' @export
print.thaw_reader <- function(x, ..., n = 10) {
  title <- paste0("<thaw_reader> ", reader_kind(x), " '", printable(x$path), "'")
  if (is.null(tryCatch(has_tensor(x, ""), thaw_unavailable_error = function(error) NULL))) {
    cat(title, ": closed\n", sep = "")
  } else {
    print_tensors(x, title, n)
  }
  invisible(x)
}

#' @export
has_tensor.thaw_reader <- function(x, name) .Call(c_checkpoint_has, x$pointer, name)

#' @export
get_tensor.thaw_reader <- function(x, name, int64 = "double") read_tensors(x, name, int64)[[1]]

#' @export
list_tensors.thaw_reader <- function(x) .Call(c_checkpoint_list, x$pointer)
