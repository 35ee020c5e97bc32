# Stateful recurrent layers, whose last states are the first of the next batch. Those are variables
# that no file holds, so they start at zero.

is_stateful_layer <- function(layer) !is.null(layer$kind) && isTRUE(layer$settings[["stateful"]])

# The states to start from, in a flat list. `zeros` have their shapes, and `given` are the call's.
carried_states <- function(layer, zeros, given) {
  if (!is.null(layer$import$distribution)) refuse_setting(layer, "stateful", "inside a wrapper")
  layer$states <- layer$states %||% Map(new_state_variable, list(layer), zeros, seq_along(zeros))
  # A layer's second call starts from the states that its first call left.
  carried <- layer$last_states %||% lapply(layer$states, read_variable)
  if (length(given) == 0) {
    return(carried)
  }
  if (layer$import$is_keras3) {
    return(given)
  }
  # Keras 2 takes the given states only while its own are all zero.
  has_started <- Reduce(`|`, lapply(carried, function(state) any(state != 0)))
  Map(choose_where, list(has_started), carried, given)
}

new_state_variable <- function(layer, zero, index) {
  shape <- zero$shape
  if (is.na(shape[[1]])) shape[[1]] <- layer$import$batch_size %||% NA
  if (anyNA(shape)) {
    problem <- "Layer {.code {printable(layer$path)}} is {.code stateful}, so it needs a fixed size"
    abort_thaw("format", paste(problem, "of batch and state."), layer = layer$path)
  }
  name <- paste0(layer$path, "/state_", index)
  new_variable(name, zero$dtype, as.integer(shape), array(0, shape), role = "state")
}

# `results` are the layer's output and then its states. A run that needs any of them stores the
# states.
keeping_states <- function(layer, results) {
  states <- results[-1]
  results <- lapply(results, function(value) {
    for (i in seq_along(states)) value <- after_assigning(value, layer$states[[i]], states[[i]])
    value
  })
  # Keras passes these on through its variables, so no gradient goes with them.
  layer$last_states <- lapply(results[-1], function(state) graph_op("StopGradient", state))
  results
}
