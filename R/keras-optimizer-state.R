# An optimizer's state in a Keras file: a list of arrays that only their order tells apart.

# A data frame with a row for each array: its `slot`, and the name of its `weight` or "". Beside the
# optimizer's slots and scalars there is "unused", for what Keras makes and never reads.
state_layout <- function(optimizer, weights) {
  dialect <- optimizer$dialect
  groups <- slot_groups(optimizer)
  if (dialect == "legacy" && optimizer$name != "ftrl") groups <- as.list(unlist(groups))
  if (dialect == "keras2" && optimizer$name == "sgd") groups <- union(groups, "momentum")
  slots <- as.character(unlist(lapply(groups, rep, length(weights))))
  owners <- as.character(unlist(lapply(lengths(groups), function(n) rep(names(weights), each = n))))
  is_kept <- vapply(seq_along(slots), FUN.VALUE = NA, function(i) {
    keeps_slot(optimizer, slots[[i]], owners[[i]], weights[[owners[[i]]]])
  })
  if (dialect == "keras3" && optimizer$name == "adafactor") {
    slots[!is_kept] <- "unused"
    owners[!is_kept] <- ""
    is_kept[] <- TRUE
  }
  product <- if (optimizer$name == "nadam") "momentum_product"
  before <- c(
    "iterations", if (dialect == "keras3" && is.numeric(optimizer$rate)) "rate",
    if (dialect == "legacy") product
  )
  after <- if (dialect == "keras3") product
  data.frame(
    slot = c(before, slots[is_kept], after),
    weight = c(character(length(before)), owners[is_kept], character(length(after)))
  )
}

layout_shapes <- function(layout, weights) {
  Map(layout$slot, layout$weight, USE.NAMES = FALSE, f = function(slot, weight) {
    if (nzchar(weight)) as.integer(slot_shape(slot, weights[[weight]]$shape)) else integer()
  })
}

file_weights <- function(optimizer, model) {
  names <- optimizer$file$weights
  check_has_tensors(model$store, names, "variable")
  lapply(stats::setNames(nm = names), store_get, store = model$store)
}

# Reading -----------------------------------------------------------------------------------------

# The optimizer with the state that Keras's load_model() would give it. This waits for the first
# fit, since the state is often larger than the weights.
with_file_state <- function(optimizer, model) {
  stored <- stored_optimizer_arrays(model$private$file, optimizer$file$is_wrapped)
  if (length(stored$arrays) == 0) {
    return(optimizer)
  }
  weights <- file_weights(optimizer, model)
  layout <- state_layout(optimizer, weights)
  arrays <- restored_arrays(stored, optimizer, layout_shapes(layout, weights))
  state <- new_optimizer_state(optimizer)
  for (i in seq_along(arrays)) {
    slot <- layout$slot[[i]]
    weight <- layout$weight[[i]]
    if (nzchar(weight)) {
      variable <- new_slot(optimizer, slot, weights[[weight]], arrays[[i]])
      state$slots[[slot]] <- c(state$slots[[slot]], stats::setNames(list(variable), weight))
    } else if (slot == "rate") {
      # The config has the same number, unless it only names the optimizer.
      if (!isTRUE(all.equal(arrays[[i]], optimizer$rate, 1e-7))) optimizer$rate <- arrays[[i]]
    } else if (slot != "unused") {
      assign_variable(state[[slot]], arrays[[i]])
    }
  }
  optimizer$state <- state
  optimizer
}

# The `arrays` in order, and whether they are listed as in an `.h5` file (`is_listed`).
stored_optimizer_arrays <- function(file, is_wrapped) {
  found <- kept_keras_archive(file)
  listing <- split_attribute(found$shards[[1]]$attributes[["/optimizer_weights/"]], "weight_names")
  paths <- if (is.null(listing)) {
    numbered_datasets(names(found$arrays))[["/optimizer/"]]
  } else {
    paste0("/optimizer_weights/", listing)
  }
  if (is_wrapped) paths <- paths[-seq_along(loss_scale_state(NULL))]
  arrays <- lapply(unname(found$arrays[paths]), function(x) if (!is.null(x)) array_value(x))
  list(arrays = arrays, is_listed = !is.null(listing))
}

# Those of the stored arrays that Keras takes, from the first. State that does not fit the
# optimizer, as when layers were frozen after compiling, it leaves out with a warning.
restored_arrays <- function(stored, optimizer, shapes) {
  arrays <- stored$arrays
  if (optimizer$dialect == "legacy") {
    arrays <- if (stored$is_listed) as_legacy_arrays(arrays, optimizer$name, length(shapes))
  }
  shared <- seq_len(min(length(arrays), length(shapes)))
  fits <- vapply(shared, FUN.VALUE = NA, function(i) {
    !is.null(arrays[[i]]) && identical(as.integer(dim(arrays[[i]])), shapes[[i]])
  })
  if (stored$is_listed && optimizer$dialect != "legacy") {
    arrays[shared[cumsum(!fits) == 0]]
  } else if (length(arrays) == length(shapes) && all(fits)) {
    arrays
  }
}

# Before it joined TensorFlow, Keras kept no count for some optimizers, and a third slot for Adam.
as_legacy_arrays <- function(arrays, name, count) {
  if (name %in% c("rmsprop", "adagrad", "adadelta") && length(arrays) == count - 1) {
    return(c(list(0), arrays))
  }
  has_third <- name == "adam" && length(arrays) == 3 * ((count - 1) %/% 2) + 1
  if (has_third) arrays[seq_len(count)] else arrays
}

# Writing -----------------------------------------------------------------------------------------

# A list of the `value` and `dtype` of each array, with a name that tells what it is.
state_datasets <- function(optimizer, model) {
  weights <- file_weights(optimizer, model)
  layout <- state_layout(optimizer, weights)
  state <- optimizer$state
  shapes <- layout_shapes(layout, weights)
  datasets <- Map(layout$slot, layout$weight, shapes, f = function(slot, name, shape) {
    if (nzchar(name)) {
      weight <- weights[[name]]
      return(list(value = slot_value(optimizer, slot, name, weight, shape), dtype = weight$dtype))
    }
    switch(slot,
      iterations = list(value = as.double(state$iterations), dtype = "int64"),
      rate = list(value = optimizer$rate, dtype = "float32"),
      momentum_product = list(value = as.double(state$momentum_product), dtype = "float32"),
      unused = list(value = 0, dtype = "int64")
    )
  })
  stats::setNames(datasets, paste0(layout$slot, "_", seq_along(datasets) - 1))
}

# One for a weight that was not trained is as Keras would start it.
slot_value <- function(optimizer, slot, name, weight, shape) {
  variable <- optimizer$state$slots[[slot]][[name]] %||% new_slot(optimizer, slot, weight)
  if (variable_has_value(variable)) {
    return(as.array(variable))
  }
  initial <- if (slot == "velocity") optimizer$settings[["initial_accumulator_value"]]
  if (length(shape) > 0) array(initial %||% 0, shape) else initial %||% 0
}

# A LossScaleOptimizer's own. thaw needs no scale, so Keras looks for one afresh.
loss_scale_state <- function(wrapper) {
  scale <- wrapper[["config"]][["initial_scale"]]
  list(
    outer_iterations = list(value = 0, dtype = "int64"),
    outer_rate = list(value = 0, dtype = "float32"),
    step_counter = list(value = 0, dtype = "int64"),
    dynamic_scale = list(value = if (is_number(scale)) scale else 2^15, dtype = "float32")
  )
}
