# Writes a Keras model's weights into a copy of the file that it came from.

keras_extensions <- list(HDF5 = c("h5", "hdf5"), zip = "keras")

#' @export
write_as_file.thaw_keras_model <- function(model, path) {
  file <- model$file
  extension <- file_extension(path) %||% ""
  own <- c(file$extension, keras_extensions[[file$container]])
  if (!extension %in% own) {
    if (extension %in% unlist(keras_extensions)) {
      warn_thaw("format", c(
        "Writing a SavedModel's folder at {.file {path}}, not a Keras file.",
        i = "For the model's own kind of file, end the path in {.file {paste0('.', own[[1]])}}."
      ))
    }
    return(NextMethod())
  }
  names <- as.character(names(file$datasets))
  check_has_tensors(model$store, names, "variable")
  arrays <- rlang::set_names(lapply(names, get_tensor, x = model$store), file$datasets)
  copy <- local_keras_copy(file$bytes)
  if (file$container == "zip") overwrite_keras_zip(copy, arrays) else overwrite_hdf5(copy, arrays)
  write_bytes(read_bytes(copy), path)
}

overwrite_keras_zip <- function(path, arrays) {
  check_suggested("zip")
  # A custom layer's assets go along, if their names cannot lead out of the folder.
  asset <- "^assets(/[[:alnum:]_][[:alnum:]_.-]*)+$"
  members <- c(keras_zip_members, grep(asset, zip::zip_list(path)$filename, value = TRUE))
  overwrite_hdf5(unzip_keras(path, members)[["weights"]], arrays)
  unlink(path)
  zip::zip(path, members, root = dirname(path), compression_level = 0, include_directories = FALSE)
}
