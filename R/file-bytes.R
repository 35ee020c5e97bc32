# Reads and writes whole files.

read_bytes <- function(path, size = file.size(path)) {
  cannot_read <- function(condition) {
    cause <- printable(conditionMessage(condition))
    abort_thaw("file", c("Can't read {.file {path}}.", x = "{cause}"), path = path)
  }
  # A pipe has no size, and opening it would wait for a writer.
  if (isTRUE(file.size(path) == 0)) {
    return(raw())
  }
  connection <- tryCatch(file(path, "rb", raw = TRUE), warning = cannot_read)
  on.exit(close(connection))
  readBin(connection, "raw", size)
}

has_bytes <- function(path, bytes) {
  is_file(path) && file.size(path) == length(bytes) && identical(read_bytes(path), bytes)
}

# Writes raw vectors, which are named by their paths in a folder that nobody else uses.
write_new_files <- function(files, folder) {
  paths <- join_path(folder, as.character(names(files)))
  is_twin <- duplicated(tolower(valid_text(paths)))
  for (i in seq_along(files)) {
    if (is_twin[[i]] && file.exists(paths[[i]])) {
      abort_thaw("file", c(
        "Can't write {.file {printable(names(files)[[i]])}}, which would replace another new file.",
        i = "This file system takes names that differ only in case for the same."
      ), path = paths[[i]])
    }
    create_folder(dirname(paths[[i]]))
    .Call(c_file_write, paths[[i]], files[[i]])
  }
  paths
}

# Creates a folder and its parents. Gives those that it created, the innermost first.
create_folder <- function(folder) {
  missing <- character()
  while (!dir.exists(folder) && dirname(folder) != folder) {
    missing <- c(missing, folder)
    folder <- dirname(folder)
  }
  for (path in Filter(is_file, missing)) {
    abort_thaw("file", "Can't write inside {.file {path}}, which is not a folder.", path = path)
  }
  # Another process may be making them too.
  for (folder in rev(missing)) check_file_change(dir.create(folder), folder, dir.exists(folder))
  missing
}

# Some file systems have no hard links.
link_files <- function(from, to) {
  for (i in seq_along(from)) {
    create_folder(dirname(to[[i]]))
    if (!suppressWarnings(file.link(from[[i]], to[[i]]))) copy_file(from[[i]], to[[i]])
  }
}

# Sizes are compared, since file.copy() misses a disk that fills up as the copy is closed.
copy_file <- function(from, to) {
  check_file_change(file.copy(from, to) && file.size(from) == file.size(to), to)
}

# Signals an error unless `succeeds`, a call of one of R's file functions, gives TRUE or `is_done`
# holds afterwards. Those functions give their reason as a warning.
check_file_change <- function(succeeds, path, is_done = FALSE) {
  outcome <- tryCatch(succeeds, warning = identity)
  if (!isTRUE(outcome) && !is_done) {
    reason <- if (inherits(outcome, "warning")) c(x = "{printable(conditionMessage(outcome))}")
    abort_thaw("file", c("Can't write {.file {path}}.", reason), path = path)
  }
}
