# Writes a new `.keras` file of Keras 3, for a model that has no such file to be copied.

write_composed_keras <- function(model, path) {
  part <- tryCatch(compose_keras_model(model), thaw_not_keras = function(error) {
    abort_not_keras(model, conditionMessage(error))
  })
  left_out <- Filter(function(x) !identical(x$role, "state"), composed_variables(model))
  left_out <- left_out[!addresses_of(left_out) %in% addresses_of(part$weights)]
  names <- vapply(left_out, `[[`, "", "name")
  problems <- unique(c(part$problems, sprintf("No Keras 3 layer has a place for `%s`.", names)))
  if (length(problems) > 0) abort_not_keras(model, problems)
  check_model_path(path, "keras", ".keras, or a SavedModel, which is a folder with no extension")

  weights <- composed_weights(part)
  training <- composed_training(model, part, weights)
  members <- json_members(format_json(part$entry))
  members$compile_config <- training$compile
  files <- c(
    list(
      metadata.json = charToRaw(format_json(list(keras_version = written_keras_version))),
      config.json = charToRaw(enc2utf8(json_object(members)))
    ),
    below_group(part$assets, "assets")
  )
  check_keras_members(files)
  with_memory_errors({
    puts <- join_edits(Map(put_hdf5_variable, names(weights), weights))
    edits <- c(hdf5_edit("group", "/vars/"), puts, training$edits)
    copy <- list(weights = edit_hdf5(raw_extents(list()), edits), members = files)
    write_bytes(zipped_keras_copy(copy), path)
  })
}

# The variables that the file must hold. An inner model brings those of layers that it cut off.
composed_variables <- function(model) {
  if (length(inner_models(model$fragment)) == 0) model$slots
}

abort_not_keras <- function(model, problems) {
  is_read <- inherits(model, "thaw_keras_model")
  forms <- paste0( # nolint: object_usage_linter.
    if (is_read && identical(whole_keras_form(model$private$file), "HDF5")) ".h5, or ",
    "a SavedModel, which is a folder with no such extension"
  )
  shown <- sprintf("{printable(problems[[%d]])}", seq_len(min(length(problems), 5)))
  abort_thaw("argument", c(
    "Can't write this model as {.file .keras}.", rlang::set_names(shown, "x"),
    i = "It can be written as {forms}, or stored with {.fn saveRDS}."
  ), arg = "path", problems = problems)
}

# The text of the `compile` settings and the `edits` for the optimizer's state, if it has either.
composed_training <- function(model, part, weights) {
  optimizer <- model[["optimizer"]]
  if (!is.null(optimizer[["refused"]])) abort_no_keras3_optimizer(optimizer$refused)
  if (is.null(optimizer[["name"]])) {
    return(list())
  }
  for (loss in model$compile$losses) {
    if (identical(loss_name(loss), "unknown")) abort_no_keras3_loss(loss$found)
  }
  if (is.null(optimizer[["state"]])) optimizer <- with_file_state(optimizer, model)
  optimizer <- as_keras3_optimizer(optimizer)
  trained <- weights[trained_datasets(composed_tree(part))]
  listed <- match(addresses_of(trained), addresses_of(store_variables(model$store)))
  optimizer$file <- list(weights = names(model$store)[listed])
  compile <- as.list(model$compile)
  compile$outputs <- compile[["outputs"]] %||% model$outputs$tensor
  compile$metrics <- lapply(compile$metrics, upgraded_metrics)
  compile[c("from_file", "follows_keras2")] <- list(NULL, FALSE)
  model <- copy_model(model, list(compile = compile))
  list(
    compile = compile_json(NULL, model, optimizer, is_archive = TRUE),
    edits = if (!is.null(optimizer[["state"]])) optimizer_state_edits(model, optimizer, FALSE)
  )
}

as_keras3_optimizer <- function(optimizer) {
  settings <- default_settings(optimizer$name, "keras3")
  lacking <- setdiff(names(changed_settings(optimizer)), names(settings))
  for (name in lacking) abort_no_keras3_optimizer(paste0(optimizer$name, " with `", name, "`"))
  shared <- intersect(names(settings), names(optimizer$settings))
  optimizer$settings <- replace(settings, shared, optimizer$settings[shared])
  optimizer$dialect <- "keras3"
  optimizer
}

abort_no_keras3_optimizer <- function(found) {
  abort_thaw("unsupported", c(
    "A Keras 3 file can't hold the model's optimizer, {printable(found)}.",
    i = 'Give the model another first: {.code fit(model, x, y, optimizer = "adam", epochs = 0)}.'
  ))
}

abort_no_keras3_loss <- function(found) {
  abort_thaw("unsupported", c(
    "A new Keras 3 file can't hold the model's loss, {printable(found)}.",
    i = 'Give the model another first: {.code fit(model, x, y, loss = "mse", epochs = 0)}.'
  ))
}

# An `.h5` file's metrics lack their module, and wrap a function in a form that an archive can't.
upgraded_metrics <- function(metrics) {
  lapply(Filter(function(metric) metric$kind != "unknown", metrics), function(metric) {
    entry <- metric[["entry"]]
    is_class <- is.list(entry) && !entry$class_name %in% c("MeanMetricWrapper", "function")
    metric$entry <- if (is_class) keras_object("keras.metrics", entry$class_name, entry$config)
    metric
  })
}
