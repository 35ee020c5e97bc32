# Reads files, and writes them so that a failure leaves what was there.

read_bytes <- function(path, size = file.size(path)) {
  cannot_read <- function(condition) {
    cause <- printable(conditionMessage(condition))
    abort_thaw("file", c("Can't read {.file {path}}.", x = "{cause}"), path = path)
  }
  connection <- tryCatch(file(path, "rb", raw = TRUE), warning = cannot_read)
  on.exit(close(connection))
  readBin(connection, "raw", size)
}

write_bytes <- function(bytes, path) {
  replace_file(path, function(staged) .Call(c_file_write, staged, bytes))
}

# Has `write(staged)` make the file under another name, which then takes the place of `path`.
replace_file <- function(path, write) {
  if (dir.exists(path)) {
    abort_thaw("file", "Can't write a file at {.file {path}}, which is a folder.", path = path)
  }
  dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
  # A checkpoint may be written meanwhile, with `path` as its prefix and a folder of its own.
  staged <- join_path(local_staging_folder(paste0(absolute_path(path), ".model")), "new")
  write(staged)
  move_files(staged, path)
}

# A new folder beside the prefix. It goes when the caller returns, as do any that a killed write
# left.
local_staging_folder <- function(prefix, frame = parent.frame()) {
  unlink(files_after(prefix, "[.]partial-[0-9a-f]+$"), recursive = TRUE, expand = FALSE)
  folder <- paste0(prefix, basename(tempfile(".partial-")))
  change_files(dir.create(folder), prefix)
  defer(function() unlink(folder, recursive = TRUE, expand = FALSE), frame)
  folder
}

move_files <- function(from, to) {
  for (i in seq_along(from)) .Call(c_file_move, from[[i]], to[[i]])
}

# Some file systems have no hard links.
link_files <- function(from, to) {
  unlink(to, expand = FALSE)
  for (i in which(!suppressWarnings(file.link(from, to)))) {
    change_files(file.copy(from[[i]], to[[i]]), to[[i]])
  }
}

# R's file functions give FALSE when they fail, and the reason as a warning.
change_files <- function(succeeds, path) {
  outcome <- tryCatch(succeeds, warning = identity)
  if (!isTRUE(outcome)) {
    reason <- if (inherits(outcome, "warning")) c(x = "{printable(conditionMessage(outcome))}")
    abort_thaw("file", c("Can't write {.file {path}}.", reason), path = path)
  }
}
