# Migrates a TensorFlow model of stored form 1. Its variables had no roles, and it knew nothing of
# its file's training forms. Both are found again from the bytes that it holds.

#' @export
migrate_format.thaw_tensorflow_model <- function(model) {
  migrate_assets(model)
  migrate_output_order(model)
  migrate_tensorflow_variables(model)
}

# Stored form 1 kept only the assets of the MetaGraph that was read. A copy would lack the others.
migrate_assets <- function(model) {
  if (identical(model$private$container, "SavedModel")) {
    reason <- "was not kept by the version of thaw that stored this model"
    model$private$extra_files <- c(model$private$extra_files, unread_assets(model, reason))
  }
}

# A signature's outputs were sorted by name. Those that the user chose keep the user's order: only
# read_model(outputs = ) set `has_guessed_outputs` in a model with a signature.
migrate_output_order <- function(model) {
  if (!is.null(model[["signature"]]) && is.null(model[["has_guessed_outputs"]])) {
    model$outputs <- in_recorded_order(model$outputs, model)
  }
}

migrate_tensorflow_variables <- function(model) {
  objects <- model$private$other_tensors[[object_graph_key]]
  model$private$object_graph <- string_bytes(if (!is.null(objects)) as.array(objects))
  facts <- open_tensorflow(model)
  adopt_native(model, facts$native)
  for (slot in facts$slots$slot[facts$slots$trainable == "unlisted"]) {
    assign("trainable", FALSE, envir = model$slots[[slot]])
  }
  # The last fit's optimizer takes precedence over the file's.
  optimizer <- model$optimizer
  adopt_training_facts(model, facts)
  if (length(optimizer) > 0) model$optimizer <- optimizer
  assign_roles(model)
  check_edits_can_train(model, model$edits, lengths(lapply(model$edits, `[[`, "bypassed")) > 0)
  is_frozen <- length(model$private$file_trainable) == 0
  if (is_frozen && length(model$slots) > 0) claim_further_weights(model)
}

# Stored form 1 recognized fewer of a frozen graph's constants as weights. This adds the rest.
claim_further_weights <- function(model) {
  built_in <- Filter(function(converter) is.null(converter$layer), ordered_converters())
  native <- model_native(model)
  claimed <- .Call(c_model_convert, native, model$inputs, model$outputs$tensor, built_in, identity)
  taken <- c(names(model$slots), names(model$store), names(model$context))
  sites <- c(claimed$weights, claimed$statistics)
  for (site in Filter(function(site) !site$key %in% taken, sites)) {
    weight <- read_constant(model, site)
    bind_slots(model, stats::setNames(list(weight), site$key))
    store_add(model$store, weight, name = site$key)
    attach_weights(model$context, site$key, list(weight))
  }
  for (site in claimed$statistics) {
    if (!is.null(model$slots[[site$key]])) set_role(model$slots[[site$key]], "statistic")
  }
}
