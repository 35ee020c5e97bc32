# What a TensorFlow file says of training: its variables' roles, and the terms of its loss.
# src/tensorflow/training/ finds these, and puts the graph's training forms in place. The private
# fields that they go into:
#
#   file_trainable       by slot, what the file says of whether its variable is trained
#   noted_trainable      by name, the flags that write_model() has put over those
#   swaps_functions      whether it has separate functions for training
#   swapped_calls        the calls that have such a function
#   statistic_updates    the nodes that update a TensorFlow 1 graph's moving averages
#   has_traced_training  whether a loss term or a mask comes from a SavedModel's objects and
#                        functions, so that a copy of its main graph would lack it

# `facts` are as c_tensorflow_open gives them.
adopt_training_facts <- function(model, facts) {
  training <- facts$training
  model$has_training_form <- training$has_training_form
  model$private$swaps_functions <- training$swaps_functions
  model$private$swapped_calls <- training$calls
  model$private$statistic_updates <- training$updates
  listed <- which(facts$slots$trainable == "listed")
  model$weight_order <- facts$slots$slot[listed[order(facts$slots$listed_at[listed])]]
  nodes <- training$loss_nodes
  model$loss_terms <- if (length(nodes) > 0) stats::setNames(paste0(nodes, ":0"), names(nodes))
  model$private$has_traced_training <- length(nodes) > 0
  model$untrainable <- if (length(training$untrainable) > 0) training$untrainable
  model$private$file_trainable <- stats::setNames(facts$slots$trainable, facts$slots$slot)
  adopt_keras_metadata(model, facts$keras_layers)
  read_training_collections(model, facts$collections)
}

# A model predicts without its training settings, so an error in `code` is kept for fit().
defer_errors_to_fit <- function(model, problem, code) {
  tryCatch(code, error = function(error) {
    model$untrainable <- c(model$untrainable, paste(problem, conditionMessage(error)))
  })
}

# Call this after the graph is cut, since which variables are state depends on the outputs.
assign_roles <- function(model) {
  slots <- names(model$private$file_trainable)
  if (length(slots) == 0) {
    return()
  }
  native <- model_native(model)
  uses <- .Call(c_tensorflow_variable_uses, native, model$inputs$tensor, model$outputs$tensor)
  uses <- lapply(uses, `[`, match(slots, uses$slot))
  variables <- unname(model$slots[slots])
  roles <- roles_by_use(uses, model$private$file_trainable, vapply(variables, `[[`, "", "name"))
  # Slots may share a variable, and then a statistic's role wins.
  for (i in c(which(roles == "state"), which(roles == "statistic"))) {
    follows <- stats::na.omit(c(uses$scale[[i]], uses$offset[[i]]))
    set_role(variables[[i]], roles[[i]], variables[match(follows, slots, 0)])
  }
  for (whole in Filter(function(x) !is.null(x$parts), store_variables(model$store))) {
    first <- whole$parts[[1]]
    if (!is_weight(first)) set_role(whole, first$role, first$follows)
  }
}

# A role comes from how the graph uses a variable, unless the file lists it as trainable. A name
# such as "moving_mean" is the last resort, for an average whose use is not recognized.
roles_by_use <- function(uses, trainable, names) {
  is_written <- uses$is_written %in% TRUE
  is_trained <- trainable == "listed" | (trainable == "yes" & !is_written)
  has_usual_name <- grepl("(moving|running)_(mean|var|av|std)", names, useBytes = TRUE)
  is_statistic <- uses$is_averaged %in% TRUE |
    (!is_trained & (uses$normalizes %in% TRUE | has_usual_name))
  ifelse(is_statistic, "statistic", ifelse(is_written & !is_trained, "state", "weight"))
}

# A SavedModel may have separate functions for training. Converters edit only the functions for
# predicting, and a variable that a callback adds is not shared between the two. Either makes the
# model untrainable.
check_edits_can_train <- function(model, edits, is_by_converter) {
  if (!isTRUE(model$private$swaps_functions)) {
    return()
  }
  has_variables <- function(edit) any(lengths(lapply(edit$fragment$nodes, `[[`, "slot")) > 0)
  is_lost <- vapply(edits, function(edit) nzchar(edit$graph), NA) &
    (is_by_converter | vapply(edits, has_variables, NA))
  if (any(is_lost)) {
    model$has_training_form <- FALSE
    model$untrainable <- c(model$untrainable, paste0(
      "Node `", edits[is_lost][[1]]$name, "` was replaced, but not in the SavedModel's ",
      "training functions. Read it without that converter or callback."
    ))
  }
}

# The variable and the gradient of each Apply* node, or NULL.
find_assign_grads <- function(model) {
  sites <- .Call(c_model_updates, model_native(model))
  pairs <- vapply(sites, FUN.VALUE = character(2), function(site) {
    tensors <- sub(":0$", "", vapply(site$inputs, `[[`, "", "tensor"))
    tensors[c(1, match(TRUE, stated_signature(site$op)$names %in% c("grad", "delta")))]
  })
  pairs[1, ] <- vapply(model$slots[pairs[1, ]], function(x) x$name %||% NA_character_, "")
  kept <- !is.na(pairs[1, ]) & !is.na(pairs[2, ]) & !duplicated(pairs[1, ])
  if (any(kept)) data.frame(variable = pairs[1, kept], gradient = pairs[2, kept])
}
