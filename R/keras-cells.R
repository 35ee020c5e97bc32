# One step of each recurrent layer. A cell gets its input `x`, its last output `h`, and its
# `states`. It gives the next states, the first of which is its output. `x` and `h` come after any
# dropout, as lists: of one value, or of one for each gate.

cell_kinds <- function() {
  cell <- function(step, ...) {
    ignores <- c("implementation", "unit_forget_bias", "rank")
    weights <- and_bias("kernel", "recurrent_kernel")
    c(keras_kind(keras_cell, weights, ignores = ignores, ...), step = step)
  }
  list(
    ConvLSTMCell = cell(keras_conv_lstm_cell),
    CuDNNGRUCell = cell(keras_cudnn_gru_cell),
    CuDNNLSTMCell = cell(keras_cudnn_lstm_cell),
    # A file from before `reset_after` existed has the form without it.
    GRUCell = cell(keras_gru_cell, implied = list(reset_after = FALSE)),
    LSTMCell = cell(keras_lstm_cell),
    SimpleRNNCell = cell(keras_simple_cell),
    StackedRNNCells = keras_kind(keras_cell, ignores = "cells", children = function(layer) {
      listed_layers(layer$config[["cells"]], layer, "cells")
    })
  )
}

# A cell that a model calls itself, for one step. It gives its output, and then its states.
keras_cell <- function(x, states, layer, training = NA, dropout = 0, recurrent_dropout = 0) {
  cells <- stacked_cells(layer)
  zeros <- zero_states(cells, sizes_of(x), x$dtype)
  states <- nest_states(flatten_nest(states, is_value), zeros)
  with_cell_dropout(layer, training, cells, sizes_of(x), zeros, function(dropouts) {
    unlist(step_cell(layer, x, states, dropouts), use.names = FALSE)
  })
}

# The sizes of a state, for a step's input that has these `sizes`.
cell_state_sizes <- function(cell, sizes) {
  settings <- cell$settings
  if (cell$class != "ConvLSTMCell") {
    return(list(sizes[[1]], settings[["units"]]))
  }
  channel <- if (identical(settings[["data_format"]], "channels_first")) 2 else length(sizes)
  cut <- (settings$kernel_size - 1) * settings$dilation_rate * (settings$padding == "valid")
  shrink <- function(size, cut, stride) (size - cut - 1) %/% stride + 1
  sizes[-c(1, channel)] <- Map(shrink, sizes[-c(1, channel)], cut, settings$strides)
  replace(sizes, channel, settings$filters)
}

cell_weights <- function(layer, x, units, gates, bias_shape = gates * units) {
  list(
    kernel = layer_weight(layer, "kernel", c(last_size(x[[1]]), gates * units)),
    recurrent = layer_weight(layer, "recurrent_kernel", c(units, gates * units)),
    bias = layer_weight(layer, "bias", bias_shape)
  )
}

# `apply(x, kernel)` for all gates, which lie side by side on the last axis.
through_gates <- function(x, kernel, apply = times_matrix) {
  if (length(x) == 1) {
    return(apply(x[[1]], kernel))
  }
  concat_along(Map(apply, x, split_evenly(kernel, length(x))), rank_of(x[[1]]))
}

gate_inputs <- function(x, h, weights) {
  plus_bias(through_gates(x, weights$kernel) + through_gates(h, weights$recurrent), weights$bias)
}

keras_simple_cell <- function(x, h, states, layer, units, activation = "tanh", use_bias = TRUE) {
  weights <- cell_weights(layer, x, units, 1)
  from_input <- plus_bias(through_gates(x, weights$kernel), weights$bias)
  activate(from_input + through_gates(h, weights$recurrent), activation, layer)
}

keras_lstm_cell <- function(x, h, states, layer, units, activation = "tanh",
                            recurrent_activation = "sigmoid", use_bias = TRUE) {
  gates <- split_evenly(gate_inputs(x, h, cell_weights(layer, x, units, 4)), 4)
  lstm_states(gates, states[[2]], layer, activation, recurrent_activation)
}

# The gates are input, forget, candidate and output.
lstm_states <- function(gates, memory, layer, activation = "tanh",
                        recurrent_activation = "sigmoid") {
  open <- function(place) activate(gates[[place]], recurrent_activation, layer)
  memory <- open(2) * memory + open(1) * activate(gates[[3]], activation, layer)
  list(open(4) * activate(memory, activation, layer), memory)
}

keras_conv_lstm_cell <- function(x, h, states, layer, filters, kernel_size, strides = 1,
                                 padding = "valid", data_format = "channels_last",
                                 dilation_rate = 1, activation = "tanh",
                                 recurrent_activation = "sigmoid", use_bias = TRUE) {
  rank <- rank_of(x[[1]])
  channels <- if (is_channels_first(data_format)) 2 else rank
  convolve <- function(x, role, ...) {
    x <- lapply(x, move_axis, channels, rank)
    kernel <- convolution_kernel(layer, role, c(kernel_size, last_size(x[[1]]), 4 * filters))
    through_gates(x, kernel, function(x, kernel) convolve_with(x, kernel, ...))
  }
  from_input <- plus_bias(
    convolve(x, "kernel", strides, padding, dilation_rate), layer_weight(layer, "bias", 4 * filters)
  )
  sums <- from_input + convolve(h, "recurrent_kernel", padding = "same")
  gates <- split_evenly(move_axis(sums, rank, channels), 4, channels)
  lstm_states(gates, states[[2]], layer, activation, recurrent_activation)
}

keras_gru_cell <- function(x, h, states, layer, units, activation = "tanh",
                           recurrent_activation = "sigmoid", use_bias = TRUE, reset_after = TRUE) {
  weights <- cell_weights(layer, x, units, 3, c(if (reset_after) 2, 3 * units))
  gru_state(x, h, states[[1]], weights, layer, activation, recurrent_activation, reset_after)
}

# The gates are update, reset and candidate.
gru_state <- function(x, h, state, weights, layer, activation = "tanh",
                      recurrent_activation = "sigmoid", reset_after = TRUE) {
  biases <- if (reset_after && !is.null(weights$bias)) {
    graph_op("Unpack", weights$bias, num = 2)
  } else {
    list(weights$bias, NULL)
  }
  from_input <- split_evenly(plus_bias(through_gates(x, weights$kernel), biases[[1]]), 3)
  if (reset_after) {
    from_state <- split_evenly(plus_bias(through_gates(h, weights$recurrent), biases[[2]]), 3)
  } else {
    kernels <- graph_op("SplitV", weights$recurrent, c(2, 1) * last_size(state), 1, num_split = 2)
    from_state <- split_evenly(through_gates(utils::head(h, 2), kernels[[1]]), 2)
  }
  open <- function(place) {
    activate(from_input[[place]] + from_state[[place]], recurrent_activation, layer)
  }
  update <- open(1)
  reset <- open(2)
  recalled <- if (reset_after) {
    reset * from_state[[3]]
  } else {
    times_matrix(reset * h[[length(h)]], kernels[[2]])
  }
  update * state + (1 - update) * activate(from_input[[3]] + recalled, activation, layer)
}

# cuDNN keeps each gate's matrix transposed, and has two biases, which become rows.
cudnn_weights <- function(layer, x, units, gates) {
  weights <- cell_weights(layer, x, units, gates, 2 * gates * units)
  by_gate <- function(kernel) {
    concat_along(axis = 2, lapply(split_evenly(kernel, gates), function(block) {
      move_axis(reshape_to(block, rev(block$shape)), 1, 2)
    }))
  }
  c(
    lapply(weights[c("kernel", "recurrent")], by_gate),
    bias = reshape_to(weights$bias, c(2, gates * units))
  )
}

keras_cudnn_lstm_cell <- function(x, h, states, layer, units) {
  weights <- cudnn_weights(layer, x, units, 4)
  weights$bias <- reduce_axes("Sum", weights$bias, 1)
  lstm_states(split_evenly(gate_inputs(x, h, weights), 4), states[[2]], layer)
}

keras_cudnn_gru_cell <- function(x, h, states, layer, units) {
  gru_state(x, h, states[[1]], cudnn_weights(layer, x, units, 3), layer)
}
