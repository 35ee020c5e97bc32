# Keras's containers. Whichever it is, a file is read into an archive, a list of:
#
#   container  "HDF5", "zip" or "JSON"
#   extension  that of its path, or NULL
#   config     the model's architecture as JSON text, or NULL
#   compile    in an `.h5` file, its compile settings as JSON text; else NULL
#   version    Keras's own, as text, or NULL
#   backend    a string, or NULL
#   shards     its HDF5 files, as read_hdf5() gives them. Only sharded weights have several
#   arrays     the arrays of them all, by path. They can be read while the files are open
#   listing    in the layout of `.h5`, the paths of each top-level layer's weights; else NULL
#   members    the other files of a `.keras` archive, as carried files (file-carrying.R)

keras_zip_members <- c(config = "config.json", meta = "metadata.json", weights = "model.weights.h5")

# Enough of a file to tell its container.
keras_head_size <- 4096

# NULL for bytes that can't be Keras's.
keras_container <- function(bytes) {
  head <- bytes[seq_len(min(length(bytes), keras_head_size))]
  has_key <- function() length(grepRaw('"(class_name|weight_map)"', head)) > 0
  if (identical(head[1:8], hdf5_magic)) {
    "HDF5"
  } else if (identical(head[1:4], charToRaw("PK\003\004"))) {
    "zip"
  } else if (identical(without_bom(head)[1], charToRaw("{")) && has_key()) {
    "JSON"
  }
}

# Also without the white space that follows.
without_bom <- function(bytes) {
  if (identical(bytes[1:3], as.raw(c(0xef, 0xbb, 0xbf)))) bytes <- bytes[-(1:3)]
  first <- c(grepRaw("[^ \t\r\n]", bytes), length(bytes) + 1)[[1]]
  if (first > 1) bytes[-seq_len(first - 1)] else bytes
}

json_text <- function(bytes) {
  with_format_errors("Its JSON is damaged.", valid_text(rawToChar(without_bom(bytes))))
}

# Takes any failure of `code` that is not thaw's own for a fault in the file.
with_format_errors <- function(problem, code) {
  replacing_errors(code, function(error) {
    if (!inherits(error, "thaw_error")) abort_thaw("format", "{problem}", cause = error)
  })
}

# `file` has a `path`, or else `bytes`. Its files stay open until the caller returns.
local_keras_archive <- function(file, frame = parent.frame()) {
  path <- file$path
  extents <- if (is.null(path)) raw_extents(list(file$bytes)) else local_file_extents(path, frame)
  container <- keras_container(read_extents(extents, 0, keras_head_size))
  archive <- switch(container %||% abort_foreign_model(file),
    HDF5 = keras_hdf5_archive(list(extents)),
    zip = keras_zip_archive(extents),
    JSON = keras_json_archive(json_text(read_extents(extents)), path, frame)
  )
  archive$container <- if (container == "JSON" && !is.null(archive$shards)) "HDF5" else container
  archive$extension <- if (container != "JSON") file_extension(path)
  with_keras_members(archive, if (!is.null(file$folder)) read_keras_members(file$folder))
}

# HDF5 ---------------------------------------------------------------------------------------------

# `files` are extents.
keras_hdf5_archive <- function(files) {
  shards <- lapply(files, read_hdf5)
  attributes <- shards[[1]]$attributes
  root <- attributes[["/"]]
  group <- Find(function(group) group %in% names(attributes), c("/model_weights/", "/"))
  layers <- split_attribute(attributes[[group]], "layer_names")
  if (is.null(layers) && !any(grepl("[/\\]vars/$", names(attributes)))) {
    abort_thaw("format", c(
      "It is an HDF5 file, but not a Keras model or its weights.",
      i = "Open other HDF5 files with the package {.pkg hdf5r}."
    ))
  }
  folders <- paste0(group, layers, "/", recycle0 = TRUE)
  listing <- Map(folders, attributes[folders], f = function(folder, attributes) {
    paste0(folder, split_attribute(attributes, "weight_names"), recycle0 = TRUE)
  })
  list(
    config = root[["model_config"]][1], version = root[["keras_version"]][1],
    backend = root[["backend"]][1], compile = root[["training_config"]][1],
    shards = shards, arrays = do.call(c, lapply(shards, `[[`, "arrays")),
    listing = if (!is.null(layers)) stats::setNames(listing, layers)
  )
}

# A long list is stored in numbered parts.
split_attribute <- function(attributes, name) {
  parts <- c(name, paste0(name, seq_along(attributes) - 1))
  unlist(attributes[parts[parts %in% names(attributes)]], use.names = FALSE)
}

# JSON ---------------------------------------------------------------------------------------------

# An architecture, or the map of sharded weights, whose shards lie beside it.
keras_json_archive <- function(text, path, frame) {
  map <- if (grepl('"weight_map"', text, fixed = TRUE)) parse_keras_json(text)[["weight_map"]]
  if (length(map) == 0) {
    return(list(config = text))
  }
  if (is.null(path)) abort_no_architecture()
  names <- sort(unique(as.character(unlist(map))), method = "radix")
  if (length(names) == 0 || !all(is_inner_path(names)) || any(grepl("/", names, fixed = TRUE))) {
    abort_thaw("format", "Its shards of weights must be files in its own folder.")
  }
  paths <- join_path(dirname(path), names)
  check_own_files(paths, dirname(path), blob_folder_of(path))
  for (shard in paths[!is_file(paths)]) {
    abort_thaw("file", "Can't find {.file {shard}}, a shard of the weights.", path = shard)
  }
  keras_hdf5_archive(lapply(paths, local_file_extents, frame))
}

# `.keras` archives --------------------------------------------------------------------------------

keras_zip_archive <- function(zip) {
  content <- unzip_keras(zip)
  with_keras_members(keras_hdf5_archive(list(content$weights)), content$members)
}

# The extents of the `weights`, and the other `members`.
unzip_keras <- function(zip) {
  entries <- keras_zip_entries(zip) %||% abort_thaw("format", c(
    "It is a zip archive or a PyTorch file, but not a {.file .keras} file.",
    i = "If it holds a model, unpack it first."
  ))
  sizes <- vapply(entries, `[[`, 0, "size")
  if (sum(sizes) > limit_on("keras_growth") * extents_size(zip)) {
    abort_thaw("limit", "It claims far more content than it can hold.")
  }
  # Of two members with one name, Keras reads the last.
  weights <- max(which(names(entries) == keras_zip_members[["weights"]]))
  others <- seq_along(entries)[-weights]
  others <- others[order(sizes[others])]
  fits <- cumsum(sizes[others]) <= limit_on("carried_bytes")
  members <- Map(entries[others], fits, f = function(entry, fits) {
    if (fits) read_extents(zip_member(zip, entry)) else too_large_to_carry()
  })
  list(weights = zip_member(zip, entries[[weights]]), members = members[order(-others)])
}

# NULL for another kind of zip archive. One that was made from a folder has its name on every file.
keras_zip_entries <- function(zip) {
  entries <- list_zip(zip)
  entries <- entries[!startsWith(as.character(names(entries)), "__MACOSX/")]
  names <- as.character(names(entries))
  folders <- unique(sub("[^/]*$", "", names))
  holds <- function(member) paste0(folders, keras_zip_members[[member]], recycle0 = TRUE) %in% names
  tops <- folders[holds("config") & holds("weights")]
  if ("" %in% tops) {
    entries
  } else if (length(tops) == 1) {
    stats::setNames(entries, substring(names, 1 + startsWith(names, tops) * nchar(tops)))
  }
}

# Everything in an unzipped archive but the weights, as carried files.
read_keras_members <- function(folder) {
  paths <- join_path(folder, keras_zip_members)
  store <- blob_folder_of(paths[[1]])
  check_own_files(paths, folder, store)
  read_carried_files(folder, c(unname(keras_zip_members[c("config", "meta")]), "assets"), store)
}

# Gives an archive the `members` beside its weights, and what they say.
with_keras_members <- function(archive, members) {
  if (is.null(members)) {
    return(archive)
  }
  text_of <- function(member) {
    bytes <- members[[keras_zip_members[[member]]]]
    if (is.raw(bytes)) json_text(bytes)
  }
  archive$members <- members
  archive$config <- text_of("config")
  metadata <- parse_keras_json(text_of("meta") %||% "{}")
  archive$version <- if (is.list(metadata)) metadata[["keras_version"]]
  archive
}
