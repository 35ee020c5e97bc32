# An optimizer's `state` is a list of variables: the count of `iterations`, Nadam's
# `momentum_product`, and the `slots`, by the slot's name and then by the weight's.

new_optimizer_state <- function(optimizer) {
  list(
    iterations = new_variable("iterations", "int64", integer(), 0),
    momentum_product = if (optimizer$name == "nadam") {
      new_variable("momentum_product", "float64", integer(), 1)
    },
    slots = list()
  )
}

optimizer_variables <- function(optimizer) unlist(optimizer[["state"]], use.names = FALSE)

# The groups of slots that the optimizer keeps, in Keras's order.
slot_groups <- function(optimizer) {
  settings <- optimizer$settings
  c(
    if (settings[["use_ema"]]) "average",
    if (isTRUE(settings[["gradient_accumulation_steps"]] > 0)) "gradient_sum",
    optimizer_kinds[[optimizer$name]]$slots(settings),
    list()
  )
}

# Whether a weight has this slot. Adafactor factors only weights of rank 2 or more. Muon keeps a
# velocity only for the weights that it hands to AdamW.
keeps_slot <- function(optimizer, slot, name, weight) {
  rank <- length(weight$shape)
  if (optimizer$name == "muon" && slot == "velocity") {
    settings <- optimizer$settings
    return(rank != 2 || any(vapply(settings[["exclude_layers"]], grepl, NA, name)) ||
      (settings[["exclude_embeddings"]] && grepl("embedding", lower_ascii(name), fixed = TRUE)))
  }
  rank >= 2 || !slot %in% c("row_velocity", "column_velocity")
}

slot_shape <- function(slot, shape) {
  rank <- length(shape)
  switch(slot, row_velocity = shape[-rank], column_velocity = shape[-(rank - 1)], shape)
}

starts_as_weight <- function(optimizer, slot) {
  slot == "average" || (slot == "momentum" && optimizer$name == "schedulefreeadamw")
}

# A slot with no `value` is filled by the engine, once its weight first has a gradient.
new_slot <- function(optimizer, slot, weight, value = NULL) {
  if (is.null(value) && starts_as_weight(optimizer, slot) && variable_has_value(weight)) {
    value <- as.array(weight)
  }
  dtype <- if (weight$dtype == "float64") "float64" else "float32"
  new_variable(weight$name, dtype, slot_shape(slot, weight$shape), value)
}

# Adds the slots that these weights lack, and drops those that the settings no longer use.
complete_state <- function(optimizer, weights) {
  state <- optimizer[["state"]] %||% new_optimizer_state(optimizer)
  slots <- as.character(unlist(slot_groups(optimizer)))
  state$slots <- lapply(rlang::set_names(slots), function(slot) {
    is_kept <- mapply(keeps_slot, list(optimizer), slot, names(weights), weights)
    known <- state$slots[[slot]]
    known <- known[!names(known) %in% names(weights)[!is_kept]]
    lacking <- weights[is_kept & !names(weights) %in% names(known)]
    c(known, lapply(lacking, new_slot, optimizer = optimizer, slot = slot))
  })
  state
}
