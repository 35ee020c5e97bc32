# Writes a new `.keras` file of Keras 3, for a model that has no such file to be copied.

write_composed_keras <- function(model, path) {
  check_plain_inputs(model)
  part <- tryCatch(compose_keras_model(model), thaw_not_keras = function(error) {
    abort_not_keras(model, conditionMessage(error))
  })
  is_stored <- function(x) !identical(x$role, "state") && !is_lora_matrix(x$name)
  left_out <- Filter(is_stored, composed_variables(model))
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
    edits <- c(hdf5_edit("group", "/vars/"), puts, training$edits, composed_notes(model, part))
    copy <- list(weights = edit_hdf5(raw_extents(list()), edits), members = files)
    write_bytes(zipped_keras_copy(copy), path)
  })
}

# The notes' edits. A built model's ports take the names of their layers in the file.
composed_notes <- function(model, part) {
  labels <- labels_to_write(model)
  compile <- as.list(model$compile)
  if (!inherits(model, "thaw_keras_model")) {
    layers <- function(side) vapply(model_ends(part$entry, side), `[[`, "", "layer")
    inputs <- stats::setNames(layers("input_layers"), model$inputs$name)
    outputs <- stats::setNames(make.unique(layers("output_layers"), "_"), model$outputs$name)
    renamed <- function(x, ports) stats::setNames(x, ports[names(x)])
    labels <- Map(renamed, labels, list(features = inputs, classes = outputs)[names(labels)])
    compile$outputs <- stats::setNames(model$outputs$tensor, outputs)
  }
  keras_notes_edits(labels, compile)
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
  compile$metrics <- lapply(compile$metrics, lapply, upgraded_metric)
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

# An `.h5` file's metrics lack their module, and give a function only by its name. One that is its
# author's own stays, so Keras needs it among the custom objects, as it did for the `.h5` file.
upgraded_metric <- function(metric) {
  entry <- metric[["entry"]]
  class <- if (is.list(entry)) entry$class_name else "function"
  config <- if (is.list(entry) && is.list(entry[["config"]])) entry$config
  own_class <- metric_kinds[[metric$kind]]$class
  if (class %in% c("MeanMetricWrapper", "function") && is_string(own_class)) {
    class <- own_class
    config <- c(list(name = metric$name), config[!names(config) %in% c("name", "fn")])
  }
  if (is.null(entry) || class == "function") {
    return(metric)
  }
  if (class %in% c("MeanRelativeError", "MeanTensor")) abort_no_keras3_metric(class)
  if (!is.null(config[["fn"]])) config$fn <- upgraded_formula(config$fn)
  # Keras 3 would take a wrapper's name for the custom function that has the same one.
  is_bare <- setequal(setdiff(names(config), "dtype"), c("name", "fn")) &&
    identical(config$name, config$fn$config)
  metric$entry <- keras_object("keras.metrics", class, config)
  metric$entry$registered_name <- class
  if (is_bare) metric$entry <- config$fn
  metric
}

# What a MeanMetricWrapper holds: a function, or a loss.
upgraded_formula <- function(entry) {
  if (is.list(entry) && entry$class_name != "function") {
    settings <- entry$config[!names(entry$config) %in% c("fn", "reduction")]
    return(keras_object("keras.losses", entry$class_name, settings))
  }
  list(module = "builtins", class_name = "function", config = keras_loss_name(entry))
}

abort_no_keras3_metric <- function(class) {
  abort_thaw("unsupported", c(
    "A Keras 3 file can't hold the model's metric {.code {class}}.",
    i = "Take it out first: {.code fit(model, x, y, metrics = character(), epochs = 0)}."
  ))
}
