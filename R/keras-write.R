# Writes a Keras model into a copy of the files that it came from (keras-kept-file.R).

#' @export
write_as_file.thaw_keras_model <- function(model, path) {
  file <- model$private$file
  if (is_new_archive(file, path)) {
    return(write_composed_keras(model, path))
  }
  form <- keras_form(file, path)
  if (form == "SavedModel") {
    return(NextMethod())
  }
  names <- as.character(names(file$datasets))
  check_has_tensors(model$store, names, "variable")
  summed <- unlist(lapply(model$private$lora_sums, `[[`, "matrices"))
  check_nothing_left_out(setdiff(names(model$store), c(names, summed)), "A Keras file")
  copy <- with_memory_errors(updated_keras_copy(model, form))
  switch(form,
    folder = replace_keras_folder(copy, path),
    archive = write_bytes(zipped_keras_copy(copy), path),
    write_bytes(copy$weights, path)
  )
}

# The extents of one HDF5 file with the model's `weights`, and the `members` that go beside it.
updated_keras_copy <- function(model, form) {
  file <- model$private$file
  archive <- kept_keras_archive(file)
  frozen <- frozen_changes(model, archive, form)
  if (!is.null(frozen)) {
    archive$config <- frozen$config
    model <- frozen$model
  }
  training <- keras_training_changes(model, archive, form)
  training$config <- training$config %||% frozen$config
  is_apart <- form == "HDF5" && !is.null(file$members)
  edits <- c(
    weight_edits(with_lora_summed(model$store, model$private$lora_sums), archive, file$datasets),
    if (is_apart) add_hdf5_architecture(archive$shards[[1]], archive$config),
    frozen$edits, training$edits,
    keras_notes_edits(labels_to_write(model), model$compile, keras_notes_text(archive))
  )
  members <- as.list(file$members)
  if (!is.null(training$config)) members$config.json <- charToRaw(enc2utf8(training$config))
  if (is.null(members[["metadata.json"]])) members$metadata.json <- charToRaw("{}")
  if (form %in% c("archive", "folder")) check_keras_members(members)
  list(weights = edit_hdf5(archive$shards[[1]]$file, edits), members = members)
}

# NULL unless other layers are frozen than in the file. Otherwise the new `config`, the `edits` that
# go with it, and a `model` whose optimizer lists the weights that Keras will train.
frozen_changes <- function(model, archive, form) {
  variables <- by_own_names(model$store)
  before <- if (form != "weights" && !is.null(archive$config)) keras_layer_tree(archive)
  if (is.null(before) || !has_other_flags(before, variables)) {
    return(NULL)
  }
  for (problem in unlist(lapply(flatten_layers(before), freezing_problem, variables))) {
    advice <- "Freeze all of it or none with {.fn set_trainable}, or use {.fn saveRDS}."
    abort_thaw("unsupported", c("Can't write what is frozen.", x = "{problem}", i = advice))
  }
  archive$config <- config_with_flags(archive$config, before, variables)
  tree <- keras_layer_tree(archive)
  paths <- locate_keras_weights(before, archive)
  Map(function(new, old) new$datasets <- old$datasets, flatten_layers(tree), flatten_layers(before))
  optimizer <- model$optimizer
  if (!is.null(optimizer[["name"]]) && is.null(optimizer[["state"]])) {
    optimizer <- with_file_state(optimizer, model)
  }
  optimizer$file$weights <- names(paths)[match(trained_datasets(tree), paths)]
  edits <- if (form == "HDF5") {
    c(set_hdf5_text("/", "model_config", archive$config), relisting_edits(tree, archive$listing))
  }
  model <- copy_model(model, list(optimizer = optimizer))
  list(config = archive$config, edits = edits, model = model)
}

# An `.h5` file lists each top-level layer's trainable weights before its others.
relisting_edits <- function(tree, listing) {
  join_edits(lapply(Filter(function(top) length(top$children) > 0, tree$children), function(top) {
    layers <- flatten_layers(top)
    paths <- unlist(lapply(layers, `[[`, "datasets"), use.names = FALSE)
    roles <- lapply(layers, function(layer) as.character(names(layer$datasets)))
    name <- Find(function(name) any(paths %in% listing[[name]]), names(listing))
    if (!is.null(name)) {
      listed <- substring(sub("^/model_weights/", "/", paths), nchar(name) + 3)
      folder <- paste0("/model_weights/", name, "/")
      set_hdf5_names(folder, "weight_names", listed[stored_weight_order(layers, roles)])
    }
  }))
}

# Each weight keeps its stored dtype, and text stays as it is. Later shards join the first.
weight_edits <- function(variables, archive, datasets) {
  is_text <- function(arrays) vapply(arrays, `[[`, "", "dtype") == "string"
  datasets <- datasets[!is_text(archive$arrays[datasets])]
  own <- Map(datasets, names(datasets), archive$arrays[datasets], f = function(path, name, array) {
    put_hdf5_variable(path, variables[[name]], array$dtype)
  })
  covered <- c(datasets, names(archive$shards[[1]]$arrays))
  later <- archive$arrays[!names(archive$arrays) %in% covered]
  others <- Map(names(later), later, f = function(path, array) {
    put_hdf5_bytes(path, array$dtype, array$shape, read_extents(array_extents(array)))
  })
  join_edits(c(own, others))
}

# They must all be there, and be fit to unpack side by side and inside one folder.
check_keras_members <- function(members) {
  check_all_carried(members)
  names <- c(keras_zip_members[["weights"]], names(members))
  folded <- tolower(names)
  is_also_folder <- vapply(paste0(folded, "/"), function(x) any(startsWith(folded, x)), NA)
  for (name in names[!is_inner_path(names) | duplicated(folded) | is_also_folder]) {
    problem <- "Can't write a complete copy of the model, whose archive has {.file {name}}."
    abort_thaw("file", c(problem, x = "That name leads out of it, or clashes."), file = name)
  }
}

zipped_keras_copy <- function(copy) {
  members <- lapply(copy$members, function(bytes) raw_extents(list(bytes)))
  members[[keras_zip_members[["weights"]]]] <- copy$weights
  zip_extents(members)
}

# Only one file can change in one step, so the folder must hold the same model but for its weights.
replace_keras_folder <- function(copy, folder) {
  folder <- normalizePath(folder, "/")
  weights <- join_path(folder, keras_zip_members[["weights"]])
  replace_files(weights, function(staging) {
    for (name in setdiff(names(copy$members), keras_zip_members[["meta"]])) {
      if (!has_bytes(join_path(folder, name), copy$members[[name]])) {
        abort_thaw("file", c(
          "Can't write to the unzipped Keras model {.file {folder}}.",
          x = "Its {.file {name}} would have to change together with its weights.",
          i = "Write a {.file .keras} file."
        ), path = folder)
      }
    }
    check_replaceable(weights, folder, join_path(folder, keras_zip_members[["config"]]))
    staged <- join_path(staging, "new")
    .Call(c_extents_write, staged, copy$weights)
    move_steps(staged, weights)
  })
}
