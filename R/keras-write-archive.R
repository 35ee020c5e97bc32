# Takes a Keras archive apart for the writer, and puts it together again.

# A temporary `folder` with the `members` of an archive, which goes when the caller returns. The
# HDF5 file `weights` is among them.
unpack_keras_copy <- function(file, frame = parent.frame()) {
  path <- local_keras_copy(file$bytes, frame)
  folder <- dirname(path)
  if (file$container == "zip") {
    members <- keras_archive_members(path)
    # So that no member can have the archive's name.
    archive <- tempfile("archive", folder)
    .Call(c_file_move, path, archive)
    unzip_keras(archive, members)
  } else {
    members <- keras_zip_members[["weights"]]
    .Call(c_file_move, path, join_path(folder, members))
  }
  apart <- as.list(file$members)
  if (!"metadata.json" %in% c(members, names(apart))) apart$metadata.json <- charToRaw("{}")
  check_all_carried(apart)
  write_new_files(apart, folder)
  weights <- join_path(folder, keras_zip_members[["weights"]])
  list(folder = folder, members = union(names(apart), members), weights = weights)
}

# The names of an archive's files, if they can all be unpacked side by side and inside one folder.
keras_archive_members <- function(path) {
  check_suggested("zip")
  names <- zip::zip_list(path)$filename
  names <- names[!endsWith(names, "/")]
  folded <- tolower(valid_text(names))
  is_also_folder <- vapply(paste0(folded, "/"), function(x) any(startsWith(folded, x)), NA)
  for (name in names[!is_inner_path(names) | duplicated(folded) | is_also_folder]) {
    problem <- "Can't write a complete copy of the model, whose archive has {.file {name}}."
    abort_thaw("file", c(problem, x = "That name leads out of it, or clashes."), file = name)
  }
  names
}

zipped_keras_copy <- function(copy) {
  check_suggested("zip")
  path <- tempfile("archive", copy$folder)
  zip::zip(
    path, copy$members,
    root = copy$folder, compression_level = 0, include_directories = FALSE
  )
  # The list is at the end, so an archive that a full disk cut short has none.
  stopifnot(setequal(zip::zip_list(path)$filename, copy$members))
  read_bytes(path)
}

# Only one file can change in one step, so the folder must hold the same model but for its weights.
replace_keras_folder <- function(copy, folder) {
  folder <- normalizePath(folder, "/")
  weights <- join_path(folder, keras_zip_members[["weights"]])
  replace_files(weights, function(staging) {
    for (name in setdiff(copy$members, keras_zip_members[c("weights", "meta")])) {
      if (!has_bytes(join_path(folder, name), read_bytes(join_path(copy$folder, name)))) {
        abort_thaw("file", c(
          "Can't write to the unzipped Keras model {.file {folder}}.",
          x = "Its {.file {name}} would have to change together with its weights.",
          i = "Write a {.file .keras} file."
        ), path = folder)
      }
    }
    check_replaceable(weights, folder, join_path(folder, keras_zip_members[["config"]]))
    move_steps(write_new_files(list(new = read_bytes(copy$weights)), staging), weights)
  })
}
