# Carried files are those that a model does not need to run, but keeps so that a written copy is
# complete. They are a list of raw vectors, named by their paths in the model's folder. A file that
# could not be read has a string with the reason instead.

# `names` may be of files or of folders, and need not exist.
read_carried_files <- function(folder, names, blobs = NULL) {
  files <- list()
  budget <- limit_on("carried_bytes")
  seen <- utils::hashtab()
  carry <- function(name) {
    path <- join_path(folder, name)
    if (leads_out(path, folder, blobs)) {
      files[[name]] <<- "is a link that leads out of the model's folder"
    } else if (!file.exists(path)) {
      return()
    } else if (file.access(path, 4) != 0) {
      files[[name]] <<- "could not be read"
    } else if (dir.exists(path) && utils::gethash(seen, normalizePath(path), FALSE)) {
      files[[name]] <<- "is a second link to one folder"
    } else if (dir.exists(path)) {
      utils::sethash(seen, normalizePath(path), TRUE)
      lapply(join_path(name, list.files(path, all.files = TRUE, no.. = TRUE)), carry)
    } else if (file.size(path) > budget) {
      files[[name]] <<- too_large_to_carry()
    } else {
      budget <<- budget - file.size(path)
      files[[name]] <<- read_bytes(path)
    }
  }
  lapply(names, carry)
  files
}

too_large_to_carry <- function() {
  paste("is past the", format_bytes(limit_on("carried_bytes")), "of such files that a model holds")
}

check_all_carried <- function(files) {
  lost <- Filter(is.character, files)
  if (length(lost) > 0) {
    abort_thaw("file", c(
      "Can't write a complete copy of the model.",
      x = "Its {.file {names(lost)[[1]]}} {lost[[1]]}.",
      i = "Fix or remove that file, and read the model again."
    ), file = names(lost)[[1]])
  }
}

# Whether a name from a file stays inside the folder that it is joined to, on every system.
is_inner_path <- function(names) {
  nzchar(names) & !grepl("^/|[\\\\:]|(^|/)[.]{0,2}(/|$)", names, useBytes = TRUE)
}
