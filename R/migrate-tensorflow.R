# Brings a model of stored form 1 up to date. Its variables had no roles, and it knew nothing of its
# file's training forms. Both are found again from the bytes that it holds.

migrate_variables <- function(model) {
  for (variable in c(model$slots, store_variables(model$store))) {
    if (is.null(variable$role)) set_role(variable, "weight")
  }
  switch(class(model)[[1]],
    thaw_tensorflow_model = migrate_tensorflow_variables(model),
    thaw_cntk_model = migrate_cntk_variables(model),
    migrate_built_variables(model)
  )
}

migrate_tensorflow_variables <- function(model) {
  objects <- model$other_tensors[[object_graph_key]]
  model$object_graph <- string_bytes(if (!is.null(objects)) as.array(objects))
  facts <- open_tensorflow(model)
  adopt_native(model, facts$native)
  for (slot in facts$slots$slot[facts$slots$trainable == "unlisted"]) {
    assign("trainable", FALSE, envir = model$slots[[slot]])
  }
  # The settings of the last fit come before the file's.
  optimizer <- model$optimizer
  describe_training(model, facts)
  if (length(optimizer) > 0) model$optimizer <- optimizer
  assign_roles(model)
  check_edits_can_train(model, model$edits, lengths(lapply(model$edits, `[[`, "bypassed")) > 0)
  if (length(model$file_trainable) == 0 && length(model$slots) > 0) claim_further_weights(model)
}

# The built-in converters knew only some spellings of a frozen graph's formulas.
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
    meet_weights(model$context, site$key, list(weight))
  }
  for (site in claimed$statistics) {
    if (!is.null(model$slots[[site$key]])) set_role(model$slots[[site$key]], "statistic")
  }
}

migrate_cntk_variables <- function(model) {
  model$has_training_form <- TRUE
  facts <- open_cntk(model, with_contents = TRUE)
  adopt_native(model, facts$native)
  add_parameters(model, facts$parameters)
}

# A fit gives the outer model variables of its own, which have the names of the inner model's.
migrate_built_variables <- function(model) {
  names <- vapply(model$slots, `[[`, "", "name")
  namesakes <- function(variables) model$slots[names %in% vapply(variables, `[[`, "", "name")]
  for (inner in inner_models(model$fragment)) {
    was_trainable <- vapply(inner$slots, `[[`, NA, "trainable")
    check_stored_form(inner)
    for (variable in inner$slots[seq_along(was_trainable)][was_trainable]) {
      if (variable$trainable) next
      for (own in namesakes(list(variable))) assign("trainable", FALSE, envir = own)
    }
    for (variable in Filter(Negate(is_weight), inner$slots)) {
      lapply(namesakes(list(variable)), set_role, variable$role, namesakes(variable$follows))
    }
  }
  model$has_training_form <- has_training_form(model$fragment)
}
