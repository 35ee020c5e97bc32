# A model's files may be links, but only to its own folder or, in a download cache, to one store.
# Otherwise a stranger's model could read any of the user's files, and hand it on in its outputs or
# its copies. Nothing is ever written to a store, which other models share.

is_link <- function(path) !Sys.readlink(path) %in% c("", NA)

# The folder that a link leads to, or NULL. One that holds the link itself, as a user's home would,
# is no store.
blob_folder_of <- function(path) {
  if (is_file(path) && !is_within(path, dirname(path))) {
    blobs <- dirname(normalizePath(path, "/"))
    if (!is_within(dirname(path), blobs)) blobs
  }
}

# Whether each file leads out of the folder, and out of the `store` if there is one.
leads_out <- function(paths, folder, blobs = NULL) {
  vapply(paths, USE.NAMES = FALSE, FUN.VALUE = NA, function(path) {
    if (!file.exists(path)) {
      return(is_link(path))
    }
    !is_within(path, folder) && (is.null(blobs) || !is_within(path, blobs))
  })
}

check_own_files <- function(paths, folder, blobs = NULL) {
  for (path in paths[leads_out(paths, folder, blobs)]) {
    abort_thaw("file", c(
      "{.file {path}} is a link that leads out of the model's folder.",
      i = "If you trust it, put a copy of what it leads to in its place."
    ), path = path)
  }
}

# For files that are about to be replaced or removed, of a model whose `main` file tells its store.
check_replaceable <- function(paths, folder, main) {
  check_own_files(unique(dirname(paths)), folder)
  check_own_files(paths, folder, blob_folder_of(main))
}
