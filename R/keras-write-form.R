# Which of Keras's forms a path asks for: "archive" (.keras), "folder" (the same, unzipped), "HDF5",
# "weights" (alone, in HDF5) or "SavedModel".

keras_form <- function(file, path) {
  whole <- whole_keras_form(file)
  is_unzipped <- all(is_file(join_path(path, keras_zip_members[c("config", "weights")])))
  if (identical(whole, "archive") && is_unzipped) {
    return("folder")
  }
  container <- asked_container(file, path)
  holds_weights <- !identical(whole, "HDF5") || !is.null(file$members)
  # Under this name, Keras expects the layout of an archive's weights. Its own file is safe.
  is_misnamed <- !has_archive_layout(file) && !is_file(path) &&
    grepl("[.]weights[.]h5$", path, ignore.case = TRUE, useBytes = TRUE)
  if (is_misnamed) {
    problem <- "Keras could not load the weights of an {.file .h5} model as {.file .weights.h5}."
    advice <- "Use a name such as {.file model_weights.h5}."
    abort_thaw("argument", c(problem, i = advice), arg = "path")
  }
  form <- if (container == "HDF5" && holds_weights && is_for_weights(path)) {
    "weights"
  } else if (identical(whole, switch(container, zip = "archive", HDF5 = "HDF5", ""))) {
    whole
  } else {
    "SavedModel"
  }
  own <- switch(whole %||% "",
    archive = ".keras, .weights.h5", HDF5 = ".h5, .keras", "weights.h5"
  )
  forms <- paste0(own, ", or a SavedModel, which is a folder with no such extension")
  if (form == "SavedModel") {
    check_extension(path, character(), forms)
  } else {
    check_model_path(path, file_extension(path), forms)
  }
  form
}

# Whether the path asks for a `.keras` file that is not a copy of the model's own.
is_new_archive <- function(file, path) {
  identical(whole_keras_form(file), "HDF5") && identical(file_extension(path), "keras") &&
    asked_container(file, path) == "zip"
}

# The form that the layout of the weights belongs to, or NULL if the architecture was not kept.
whole_keras_form <- function(file) {
  if (file$has_architecture) {
    if (has_archive_layout(file)) "archive" else "HDF5"
  }
}

has_archive_layout <- function(file) {
  file$container == "zip" || any(grepl("[/\\]vars/[0-9]+$", file$datasets))
}

# "HDF5" or "zip" if that is the container of a Keras file at the path.
container_at <- function(path) {
  container <- if (is_file(path)) keras_container(read_bytes(path, keras_head_size))
  if (identical(container, "zip")) {
    zip <- local_file_extents(path)
    tryCatch(if (!is.null(keras_zip_entries(zip))) "zip", thaw_format_error = function(error) "zip")
  } else {
    container
  }
}

# "HDF5", "zip" or "none". The model's own extension, or a file like its own, stands for its own.
asked_container <- function(file, path) {
  extension <- file_extension(path) %||% ""
  is_own <- identical(extension, file$extension) || identical(container_at(path), file$container)
  if (extension %in% c("h5", "hdf5")) {
    "HDF5"
  } else if (extension == "keras" && !identical(file$extension, "keras")) {
    "zip"
  } else if (is_own && !extension %in% setdiff(format_extensions, "keras")) {
    file$container
  } else {
    "none"
  }
}

# By its name, or because it holds weights alone now.
is_for_weights <- function(path) {
  if (grepl("weights[.](h5|hdf5)$", path, ignore.case = TRUE, useBytes = TRUE)) {
    return(TRUE)
  }
  if (!identical(container_at(path), "HDF5")) {
    return(FALSE)
  }
  file <- local_file_extents(path)
  root <- tryCatch(read_hdf5(file)$attributes[["/"]], thaw_format_error = function(error) NULL)
  !is.null(root) && is.null(root[["model_config"]])
}
