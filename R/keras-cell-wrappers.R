# The wrappers of `tf.nn` for Keras 2's cells. Each has a `wrap` function, which gets the step's
# input and `step(x)`, the cell inside. Both give the `output`, and the `states` by cell.

cell_wrapper_kinds <- function() {
  wrapper <- function(wrap, ...) {
    children <- function(layer) inner_layer(layer, "cell")
    c(keras_kind(keras_cell, ignores = c("cell", ...), children = children), wrap = wrap)
  }
  list(
    DeviceWrapper = wrapper(function(x, step, layer) step(x), "device"),
    DropoutWrapper = wrapper(
      wrap_in_dropout, keep_probabilities, "variational_recurrent", "input_size"
    ),
    ResidualWrapper = wrapper(function(x, step, layer) {
      result <- step(x)
      replace(result, "output", list(x + result$output))
    })
  )
}

keep_probabilities <- c("input_keep_prob", "output_keep_prob", "state_keep_prob")

# As in Keras, it drops units in prediction too.
wrap_in_dropout <- function(x, step, layer) {
  dropping <- lapply(stats::setNames(nm = keep_probabilities), function(name) {
    rate <- 1 - (layer$settings[[name]] %||% 1)
    # That noise is drawn once, when Python makes the wrapper, and is not in the file.
    if (rate > 0 && isTRUE(layer$settings[["variational_recurrent"]])) {
      refuse_setting(layer, "variational_recurrent")
    }
    function(x) if (rate > 0) x * dropout_factors(x, rate) else x
  })
  result <- step(dropping$input_keep_prob(x))
  list(
    output = dropping$output_keep_prob(result$output),
    states = map_values(result$states, dropping$state_keep_prob)
  )
}
