# Writes a Keras model into a copy of the files that it came from, which it keeps as `file`:
#
#   bytes, container  the file that holds its weights: "HDF5" or "zip"
#   extension         that file's own
#   datasets          by variable, the path of its weights in the HDF5 file
#   members           if the architecture came apart: that as "config.json", and the other files of
#                     an unzipped archive, as carried files (file-carrying.R)

#' @export
write_as_file.thaw_keras_model <- function(model, path) {
  form <- keras_form(model$private$file, path)
  if (form == "SavedModel") {
    return(NextMethod())
  }
  names <- as.character(names(model$private$file$datasets))
  check_has_tensors(model$store, names, "variable")
  check_nothing_left_out(setdiff(names(model$store), names), "A Keras file")
  copy <- unpack_keras_copy(model$private$file)
  with_write_errors(path, update_keras_copy(model, copy, form))
  switch(form,
    folder = replace_keras_folder(copy, path),
    archive = write_bytes(with_write_errors(path, zipped_keras_copy(copy)), path),
    write_bytes(read_bytes(copy$weights), path)
  )
}

# Brings the private `copy` up to date with the model.
update_keras_copy <- function(model, copy, form) {
  datasets <- model$private$file$datasets
  arrays <- lapply(as.character(names(datasets)), get_tensor, x = model$store)
  overwrite_hdf5(copy$weights, stats::setNames(arrays, datasets))
  if (form == "HDF5" && !is.null(model$private$file$members)) {
    add_hdf5_architecture(copy$weights, json_text(model$private$file$members$config.json))
  }
  update_keras_training(model, copy, form)
}

# The libraries' own errors are those of a temporary folder that is full or has gone.
with_write_errors <- function(path, code) {
  replacing_errors(code, function(error) {
    if (!inherits(error, "thaw_error")) {
      problem <- "Can't prepare {.file {path}} in the temporary folder {.file {tempdir()}}."
      abort_thaw("file", problem, path = path, parent = error)
    }
  })
}
