# The pinned source of a library: where it lies, and how it gets there.

# From src/, where make runs.
pinned_folder <- function(library) paste0("vendor/", library[["Name"]], "-", library[["Version"]])

config_folder <- function(library) file.path("tools/libraries/config", library[["Name"]])

pinned_build <- function(library) {
  folder <- pinned_folder(library)
  config <- config_folder(library)
  list(
    origin = paste("version", library[["Version"]], "from source"),
    cflags = paste0("-I", c(folder, if (dir.exists(config)) file.path("..", config))),
    sources = file.path(folder, words(library["Sources"]))
  )
}

# Copies the files that thaw compiles to src/vendor/, and the licences to inst/licenses/. The
# release tarball has them there already.
fetch_pinned <- function(library) {
  folder <- file.path("src", pinned_folder(library))
  if (dir.exists(folder)) {
    return(invisible())
  }
  root <- unpack(pinned_archive(library))
  copy_files(root, words(library["Licenses"]), file.path("inst/licenses", library[["Name"]]))
  partial <- paste0(folder, ".partial")
  copy_files(root, words(library[c("Sources", "Includes")]), partial)
  edits <- file.path(config_folder(library), "edits.dcf")
  if (file.exists(edits)) apply(read.dcf(edits), 1, apply_edit, partial)
  stopifnot(file.rename(partial, folder))
}

apply_edit <- function(edit, folder) {
  for (path in file.path(folder, words(edit["Files"]))) {
    text <- readChar(path, file.size(path), useBytes = TRUE)
    stopifnot(grepl(edit[["Old"]], text, fixed = TRUE, useBytes = TRUE))
    text <- gsub(edit[["Old"]], edit[["New"]], text, fixed = TRUE, useBytes = TRUE)
    writeBin(charToRaw(text), path)
  }
}

# Gives the archive's top folder. R's own tar can't read protobuf-c's, and GNU tar would take the
# drive of a Windows path for a host, so it gets a plain name.
unpack <- function(archive) {
  folder <- tempfile()
  dir.create(folder)
  stopifnot(file.copy(archive, file.path(folder, "source.tar.gz")))
  old <- setwd(folder)
  on.exit(setwd(old))
  stopifnot(system2("tar", c("-xzf", "source.tar.gz")) == 0)
  list.dirs(folder, recursive = FALSE)
}

copy_files <- function(from, names, to) {
  targets <- file.path(to, names)
  for (folder in unique(dirname(targets))) dir.create(folder, FALSE, recursive = TRUE)
  stopifnot(file.copy(file.path(from, names), targets, overwrite = TRUE, copy.mode = FALSE))
}

# A local copy is known by its checksum, so its name does not matter.
pinned_archive <- function(library) {
  local <- Sys.getenv("THAW_ARCHIVES")
  url <- library[["URL"]]
  files <- if (nzchar(local)) list.files(local, "[.]t?gz$", full.names = TRUE) else download(url)
  matching <- files[cli::hash_file_sha256(files) == library[["SHA256"]]]
  if (length(matching) == 0 && nzchar(local)) {
    stop("THAW_ARCHIVES (", local, ") has no copy of ", url, " with the right checksum.")
  } else if (length(matching) == 0) {
    stop(url, " does not have the checksum ", library[["SHA256"]], ".")
  }
  matching[[1]]
}

download <- function(url) {
  file <- tempfile(fileext = ".tar.gz")
  utils::download.file(url, file, mode = "wb", quiet = TRUE)
  file
}
