# Keras's containers. Whichever it is, a file is read into an archive, a list of:
#
#   container  "HDF5", "zip" or "JSON"
#   config     the model's architecture as JSON text, or NULL
#   compile    in an `.h5` file, its compile settings as JSON text; else NULL
#   version    Keras's own, as text, or NULL
#   backend    a string, or NULL
#   arrays     the weights by path, with their `dtypes`
#   listing    in the layout of `.h5`, the paths of each top-level layer's weights; else NULL

keras_zip_members <- c(config = "config.json", meta = "metadata.json", weights = "model.weights.h5")

# NULL for bytes that are not Keras's.
keras_container <- function(bytes) {
  head <- utils::head(bytes, 4096)
  has <- function(pattern, ...) length(grepRaw(pattern, head, ...)) > 0
  if (identical(head[1:8], hdf5_magic)) {
    "HDF5"
  } else if (identical(head[1:4], charToRaw("PK\003\004"))) {
    is_named <- function(name) length(grepRaw(name, bytes, fixed = TRUE)) > 0
    if (any(vapply(keras_zip_members, is_named, NA))) "zip"
  } else if (identical(without_bom(head)[1], charToRaw("{")) && has('"class_name"', fixed = TRUE)) {
    "JSON"
  }
}

# Also without the white space that follows.
without_bom <- function(bytes) {
  if (identical(bytes[1:3], as.raw(c(0xef, 0xbb, 0xbf)))) bytes <- bytes[-(1:3)]
  bytes[cumsum(!bytes %in% charToRaw(" \t\r\n")) > 0]
}

read_keras_archive <- function(bytes, container = keras_container(bytes)) {
  archive <- if (container == "JSON") {
    list(config = json_text(bytes))
  } else {
    path <- local_keras_copy(bytes)
    if (container == "zip") read_keras_zip(path) else read_keras_hdf5(path)
  }
  c(archive, container = container)
}

# The libraries open only files. This one is in a new folder, which goes when the caller returns.
local_keras_copy <- function(bytes, frame = parent.frame()) {
  folder <- tempfile("thaw", tempdir(check = TRUE))
  dir.create(folder)
  defer(function() unlink(folder, recursive = TRUE), frame)
  path <- join_path(folder, "copy")
  .Call(c_file_write, path, bytes)
  path
}

json_text <- function(bytes) {
  with_format_errors("Its JSON is damaged.", valid_text(rawToChar(without_bom(bytes))))
}

read_keras_hdf5 <- function(path) {
  file <- read_hdf5(path)
  root <- file$attributes[["/"]]
  group <- Find(function(group) group %in% names(file$attributes), c("/model_weights/", "/"))
  layers <- split_attribute(file$attributes[[group]], "layer_names")
  if (is.null(layers) && !any(grepl("[/\\]vars/$", names(file$attributes)))) {
    abort_thaw("format", c(
      "It is an HDF5 file, but not a Keras model or its weights.",
      i = "Open other HDF5 files with the package {.pkg hdf5r}."
    ))
  }
  listing <- lapply(rlang::set_names(as.character(layers)), function(layer) {
    folder <- paste0(group, layer, "/")
    paste0(folder, split_attribute(file$attributes[[folder]], "weight_names"), recycle0 = TRUE)
  })
  list(
    config = root[["model_config"]], version = root[["keras_version"]], backend = root[["backend"]],
    compile = root[["training_config"]],
    arrays = file$arrays, dtypes = file$dtypes, listing = if (!is.null(layers)) listing
  )
}

# A long list is stored in numbered parts.
split_attribute <- function(attributes, name) {
  parts <- c(name, paste0(name, seq_along(attributes) - 1))
  unlist(attributes[intersect(parts, names(attributes))], use.names = FALSE)
}

read_keras_zip <- function(path) {
  files <- unzip_keras(path, keras_zip_members)
  archive <- read_keras_hdf5(files[["weights"]])
  archive$config <- json_text(read_bytes(files[["config"]]))
  archive$version <- parse_keras_json(json_text(read_bytes(files[["meta"]])))[["keras_version"]]
  archive
}

# Extracts beside the archive, and gives the paths. `members` from the file must have been checked.
unzip_keras <- function(path, members) {
  check_suggested("zip")
  damaged <- "It is a zip archive that is truncated or damaged. Copy or download it again."
  entries <- with_format_errors(damaged, zip::zip_list(path))
  absent <- setdiff(members, entries$filename)
  if (length(absent) > 0) {
    abort_thaw("format", c(
      "It is a zip archive, but not a {.file .keras} file: it has no {.file {absent}}.",
      i = "If it holds a model, unpack it first."
    ))
  }
  if (sum(entries$uncompressed_size) > limit_on("keras_growth") * file.size(path)) {
    abort_thaw("limit", "It claims far more content than it can hold.")
  }
  with_format_errors(damaged, zip::unzip(path, members, exdir = dirname(path)))
  files <- rlang::set_names(join_path(dirname(path), members), names(members))
  if (any(nzchar(Sys.readlink(files))) || !all(is_file(files))) abort_thaw("format", "{damaged}")
  files
}

# Takes any failure of `code` that is not thaw's own for a fault in the file.
with_format_errors <- function(problem, code) {
  replacing_errors(code, function(error) {
    if (!inherits(error, "thaw_error")) abort_thaw("format", "{problem}", cause = error)
  })
}

# Everything in an unzipped archive but the weights, as carried files.
read_keras_members <- function(folder) {
  paths <- join_path(folder, keras_zip_members)
  store <- blob_folder_of(paths[[1]])
  check_own_files(paths, folder, store)
  read_carried_files(folder, c(unname(keras_zip_members[c("config", "meta")]), "assets"), store)
}
