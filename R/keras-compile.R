# The losses in a Keras file's compile settings, to and from a model's `compile` (fit-objectives.R).
# That also keeps, for writing:
#
#   outputs    the tensors of the file's outputs, in Keras's order, by Keras's names for them
#   keys       their keys, if they are a dictionary
#   from_file  the `losses`, `loss_weights` and `metrics` as they were read

# NULL for a model that was not compiled. Settings that are damaged must not stop it predicting.
keras_compile_config <- function(archive, entry = NULL) {
  if (is.null(archive$compile)) {
    return(entry[["compile_config"]])
  }
  tryCatch(parse_keras_json(archive$compile), thaw_error = function(error) list(loss = NA))
}

# `config` may be NULL.
adopt_keras_compile <- function(model, config, outputs, is_keras3, keys = NULL) {
  compile <- list(outputs = outputs, keys = keys, follows_keras2 = !is_keras3)
  if (is.list(config) && length(config) > 0) {
    compile$from_file <- read_keras_losses(config, compile)
    compile$from_file$metrics <- read_keras_metrics(config, compile)
    compile <- c(compile, compile$from_file)
  }
  model$compile <- compile
  Map(note_compiled_loss, list(model), names(compile$losses), compile$losses)
  invisible(model)
}

read_keras_losses <- function(config, compile) {
  loss <- config[["loss"]]
  weights <- config[["loss_weights"]]
  # Keras 3 matches a dictionary of weights with a list of losses by sorted key.
  if (!compile$follows_keras2 && is.list(loss) && is.null(names(loss))) {
    weights <- if (!is.null(weights)) flatten_entries(weights)
  }
  entries <- entries_by_output(loss, compile)
  weights <- lapply(entries_by_output(weights, compile), function(weight) weight %||% 1)
  losses <- if (length(entries) == length(weights) && all(vapply(weights, is_number, NA))) {
    lapply(entries, keras_loss, compile$follows_keras2)
  }
  if (length(losses) == 0) {
    unknown <- list(name = "unknown", found = "losses or weights that do not match its outputs")
    return(list(losses = under_names(compile$outputs, unknown)))
  }
  lapply(list(losses = losses, loss_weights = weights), stats::setNames, compile$outputs)
}

is_one_entry <- function(x) !is.list(x) || is_string(x[["class_name"]])

# As flatten_nest(), but a null keeps its place.
flatten_entries <- function(x) unname(flatten_nest(x, is_one_entry))

# A list with an entry or NULL for each output. It is empty if they cannot be matched.
entries_by_output <- function(x, compile) {
  count <- length(compile$outputs)
  if (is_one_entry(x)) {
    return(rep(list(x), count))
  }
  is_flat <- has_all_names(x) && all(vapply(x, is_one_entry, NA))
  for (names in if (is_flat) list(compile$keys, names(compile$outputs))) {
    if (all(names(x) %in% names)) {
      return(unname(x[names]))
    }
  }
  entries <- flatten_entries(x)
  if (!is_flat && length(entries) == count) entries else list()
}

# Whether an entry says that its class or function is not Keras's own.
is_custom_entry <- function(entry) {
  module <- entry[["module"]] %||% if ("module" %in% names(entry)) "" else "keras"
  grepl(">", entry[["class_name"]], fixed = TRUE) ||
    !isTRUE(grepl("^(tf_keras|keras|tensorflow|builtins)([.]|$)", module))
}

keras2_loss_aliases <- c("huber_loss", "kullback_leibler_divergence", "logcosh")

keras_loss <- function(entry, follows_keras2) {
  if (is.null(entry)) {
    return(list(name = "none"))
  }
  config <- if (is.list(entry) && is.list(entry[["config"]])) entry[["config"]]
  found <- keras_loss_name(entry)
  name <- full_loss_name(found)
  # A user's function may have a name that only the other generation takes.
  is_own <- !is.na(name) &&
    if (follows_keras2) !isTRUE(loss_kinds[[name]]$is_keras3) else !found %in% keras2_loss_aliases
  loss <- if (is_own && !(is.list(entry) && is_custom_entry(entry))) {
    loss <- new_loss(name, follows_keras2 = follows_keras2)
    with_keras_settings(with_loss_settings(loss, list(from_logits = FALSE)), config)
  }
  c(loss %||% list(name = "unknown", found = paste0("`", found, "`")), list(entry = entry))
}

keras_loss_name <- function(entry) {
  name <- if (!is.list(entry)) {
    entry
  } else if (entry[["class_name"]] == "function") {
    entry[["config"]]
  } else if (entry[["class_name"]] == "LossFunctionWrapper" && is.list(entry[["config"]])) {
    inner <- entry[["config"]][["fn"]]
    if (is_one_entry(inner)) keras_loss_name(inner)
  } else {
    entry[["class_name"]]
  }
  if (is_string(name)) name else "<unnamed>"
}

keras_reductions <- c(
  auto = "sum_over_batch_size", mean = "sum_over_batch_size", sum = "sum", none = "none",
  sum_over_batch_size = "sum_over_batch_size", mean_with_sample_weight = "mean_with_sample_weight"
)

# The loss with the settings of its class's `config`, or an unknown one that names the first that
# cannot be honoured.
with_keras_settings <- function(loss, config) {
  if ("reduction" %in% names(config)) {
    loss$reduction <- unname(keras_reductions[toString(config[["reduction"]] %||% "none")])
  }
  given <- lapply(config[!names(config) %in% c("name", "reduction", "dtype", "fn")], unlist)
  given <- Filter(Negate(is.null), given)
  is_vector <- paste(loss$name, names(given)) %in% c(
    "categorical_focal_crossentropy alpha", paste(c("dice", "tversky", "cosine_similarity"), "axis")
  )
  is_valid <- vapply(given, function(x) (is.numeric(x) || is.logical(x)) && !anyNA(x), NA) &
    names(given) %in% names(loss_kinds[[loss$name]]$settings) & (is_vector | lengths(given) == 1)
  refused <- c(if (is.na(loss$reduction)) "reduction", names(given)[!is_valid])
  if (length(refused) > 0) {
    found <- paste0("`", loss$name, "` with its `", refused[[1]], "`")
    return(list(name = "unknown", found = found))
  }
  with_loss_settings(loss, lapply(given, function(x) if (is.numeric(x)) as.double(x) else x))
}

# Writing -----------------------------------------------------------------------------------------

# The losses and metrics for the file, as lists for JSON, without those that it already has.
keras_compile_entries <- function(model) {
  c(changed_loss_entries(model), changed_metric_entries(model$compile))
}

changed_loss_entries <- function(model) {
  compile <- model$compile
  by_output <- function(x) unname(as.list(x)[compile$outputs])
  settings <- function(x) list(by_output(x[["losses"]]), by_output(x[["loss_weights"]]))
  if (identical(settings(compile), settings(compile$from_file))) {
    return(NULL)
  }
  losses <- Map(compile$outputs, by_output(compile$losses), f = function(tensor, loss) {
    is_read <- identical(loss, compile$from_file$losses[[tensor]])
    if (is_read) loss$entry else keras_loss_entry(loss, model, tensor)
  })
  weights <- lapply(by_output(compile$loss_weights), function(weight) as.double(weight %||% 1))
  as_outputs <- function(x) {
    if (length(x) == 1 && is.null(compile$keys)) x[[1]] else stats::setNames(x, compile$keys)
  }
  is_weighted <- any(unlist(weights) != 1)
  if (is_weighted && length(weights) == 1 && is.null(compile$keys)) {
    # A lone weight may be written without its point, and Keras 3 takes no bare integer.
    return(list(loss = unname(losses), loss_weights = weights))
  }
  list(loss = as_outputs(losses), loss_weights = if (is_weighted) as_outputs(weights))
}

# FALSE for a loss that the file's Keras does not have, such as an R function.
can_write_loss <- function(loss, compile) {
  name <- loss_name(loss) %||% "none"
  is_too_new <- isTRUE(loss_kinds[[name]]$is_keras3) && isTRUE(compile$follows_keras2)
  !is.function(loss) && name != "unwritten" && !is_too_new
}

# NULL if there is no loss to write.
keras_loss_entry <- function(loss, model, tensor) {
  kind <- loss_kinds[[loss_name(loss) %||% "none"]]
  if (is.null(kind) || !can_write_loss(loss, model$compile)) {
    return(NULL)
  }
  if ("from_logits" %in% names(loss) && is.null(loss$from_logits)) {
    loss$from_logits <- isTRUE(endsWith(output_meanings(model, tensor), "logits"))
  }
  settings <- loss[names(kind$settings)]
  is_default <- mapply(identical, settings, kind$settings) |
    (names(settings) == "from_logits" & !isTRUE(loss$from_logits))
  settings <- settings[!is_default]
  whole <- names(settings) %in% c("axis", "ignore_class")
  settings[whole] <- lapply(settings[whole], as.integer)
  list(
    module = "keras.losses", class_name = kind$class,
    config = c(list(name = loss$name, reduction = loss$reduction), settings), registered_name = NULL
  )
}
