# A model's files may be symbolic links, but only into its own folder or into one blob folder, where
# a download cache keeps the real files. Otherwise an untrusted model could read any of the user's
# files, and leak it through its outputs or its copies. A blob folder is shared, so it is never
# written to.

is_symlink <- function(path) !Sys.readlink(path) %in% c("", NA)

# The folder that a linked file really lies in, or NULL. A folder that also contains the link, such
# as the user's home, does not count.
blob_folder_of <- function(path) {
  if (is_file(path) && !is_within(path, dirname(path))) {
    blobs <- dirname(normalizePath(path, "/"))
    if (!is_within(dirname(path), blobs)) blobs
  }
}

# Whether each path leads outside both `folder` and `blobs`, which may be NULL.
leads_out <- function(paths, folder, blobs = NULL) {
  vapply(paths, USE.NAMES = FALSE, FUN.VALUE = NA, function(path) {
    if (!file.exists(path)) {
      return(is_symlink(path))
    }
    !is_within(path, folder) && (is.null(blobs) || !is_within(path, blobs))
  })
}

check_own_files <- function(paths, folder, blobs = NULL) {
  for (path in paths[leads_out(paths, folder, blobs)]) {
    abort_thaw("file", c(
      "{.file {path}} is a link that leads out of the model's folder.",
      i = "If you trust it, replace the link with a copy of its target."
    ), path = path)
  }
}

# For files that are about to be replaced or removed. The model's `main` file determines its blob
# folder.
check_replaceable <- function(paths, folder, main) {
  check_own_files(unique(dirname(paths)), folder)
  check_own_files(paths, folder, blob_folder_of(main))
}
