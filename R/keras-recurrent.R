# Recurrent layers and the wrappers around them. As in Keras, an LSTM is an RNN around an LSTMCell.

# The entries that belong to the loop, and not to its cell.
rnn_entries <- c(
  "return_sequences", "return_state", "go_backwards", "stateful", "unroll", "time_major",
  "zero_output_for_mask", "use_cudnn", "enable_caching_device"
)

recurrent_kinds <- function() {
  rnn <- function(children, rank = NULL) {
    keras_kind(
      keras_rnn, masks = "own", children = children, rank = rank,
      ignores = c("cell", "unroll", "use_cudnn", "enable_caching_device")
    )
  }
  wrapper <- function(build, children) {
    keras_kind(
      build, masks = "own", takes_integers = TRUE, ignores = "backward_layer", children = children
    )
  }
  built_in <- c("SimpleRNN", "LSTM", "GRU", "CuDNNLSTM", "CuDNNGRU")
  c(
    kinds_named(built_in, rnn(split_off_cell, rank = 3)),
    kinds_by_rank("ConvLSTM%dD", 1:3, rnn(split_off_cell), other_axes = 3),
    list(
      RNN = rnn(function(layer) inner_layer(layer, "cell")),
      Bidirectional = wrapper(keras_bidirectional, both_directions),
      TimeDistributed = wrapper(keras_time_distributed, function(layer) inner_layer(layer, "layer"))
    )
  )
}

# A wrapper's inner layer, whose weights are named after the wrapper.
inner_layer <- function(layer, entry) {
  stats::setNames(list(new_keras_layer(layer$config[[entry]], layer, layer$path)), entry)
}

split_off_cell <- function(layer) {
  layer$settings <- layer$settings[names(layer$settings) %in% rnn_entries]
  config <- layer$config[!names(layer$config) %in% rnn_entries]
  class <- paste0(sub("[1-3]D$", "", layer$class), "Cell")
  cell <- new_keras_layer(list(class_name = class, config = config), layer, layer$path)
  cell$ops <- layer$ops
  list(cell = cell)
}

both_directions <- function(layer) {
  forward <- layer$config[["layer"]]
  backward <- layer$config[["backward_layer"]]
  if (is.null(backward)) {
    backward <- forward
    backward$config$go_backwards <- !isTRUE(forward$config[["go_backwards"]])
  }
  entries <- list(forward_layer = forward, backward_layer = backward)
  Map(entries, c("forward", "backward"), f = function(entry, side) {
    entry$config$zero_output_for_mask <- isTRUE(entry$config[["return_sequences"]])
    new_keras_layer(entry, layer, paste0(layer$path, "/", side))
  })
}

keras_rnn <- function(x, layer, initial_state = NULL, mask = NULL, training = NA,
                      return_sequences = FALSE, return_state = FALSE, go_backwards = FALSE,
                      zero_output_for_mask = FALSE, stateful = FALSE, time_major = FALSE) {
  inputs <- flatten_nest(list(x, initial_state), is_value)
  x <- inputs[[1]]
  mask <- flatten_nest(mask, is_value)[1][[1]]
  axis <- time_axis(time_major)
  cells <- stacked_cells(layer$children$cell)
  sizes <- sizes_of(x)[-axis]
  zeros <- zero_states(cells, sizes, x$dtype)
  first <- if (stateful) carried_states(layer, unlist(zeros), inputs[-1]) else inputs[-1]
  loop <- list(
    cell = layer$children$cell, x = x, axis = axis, mask = mask,
    zero_output = zeros[[length(zeros)]][[1]],
    states = if (length(first) > 0) nest_states(first, zeros) else zeros,
    keeps_steps = return_sequences, reverse = go_backwards, zeroes_masked = zero_output_for_mask
  )
  results <- with_cell_dropout(layer, training, cells, sizes, zeros, function(dropouts) {
    run_cells(loop, dropouts)
  })
  if (stateful) results <- keeping_states(layer, results)
  y <- results[[1]]
  if (return_sequences) {
    y <- with_mask(if (go_backwards) reverse_steps(y, axis) else y, mask %||% x$mask)
  }
  c(y, if (return_state) results[-1])
}

time_axis <- function(time_major) if (isTRUE(time_major)) 1 else 2

reverse_steps <- function(x, axis) graph_op("ReverseV2", x, axes_vector(axis))

# Only a custom cell's code knows the size of its state, so a callback must supply the whole RNN.
stacked_cells <- function(cell) {
  if (is.null(cell$kind)) signal_missing("RNN")
  if (is.null(cell$kind$step)) unlist(lapply(unname(cell$children), stacked_cells)) else list(cell)
}

# For each cell, a list of its states. The first is also its output. `sizes` are a step's input's.
zero_states <- function(cells, sizes, dtype) {
  lapply(cells, function(cell) {
    sizes <<- cell_state_sizes(cell, sizes)
    rep(list(filled_with(0, sizes, dtype)), if (grepl("LSTM", cell$class, fixed = TRUE)) 2 else 1)
  })
}

# A flat list of states, by cell.
nest_states <- function(states, zeros) {
  needed <- sum(lengths(zeros))
  if (length(states) != needed) {
    abort_thaw("shape", "It takes {needed} state{?s}, not {length(states)}.")
  }
  unname(split(unname(states), rep(seq_along(zeros), lengths(zeros))))
}

# Calls `run(dropouts)`: with those of cell_dropouts() in training, and otherwise with none.
with_cell_dropout <- function(layer, training, cells, sizes, zeros, run) {
  rates <- unlist(lapply(cells, function(cell) cell$config[c("dropout", "recurrent_dropout")]))
  when_training(
    layer, if (any(rates > 0)) training else FALSE,
    function() run(cell_dropouts(cells, sizes, zeros)),
    function() run(list(list()))
  )
}

# For each cell, the factors for its `input` and its `recurrent` input, which last for all steps.
# Each is a list: of none, of one, or of one for each gate.
cell_dropouts <- function(cells, sizes, zeros) {
  outputs <- lapply(zeros, `[[`, 1)
  inputs <- c(filled_with(0, sizes, outputs[[1]]$dtype), utils::head(outputs, -1))
  Map(cells, inputs, outputs, f = function(cell, input, output) {
    factors <- function(x, rate) {
      if (isTRUE(rate > 0)) replicate(dropout_count(cell), dropout_factors(x, rate), FALSE)
    }
    list(
      input = factors(input, cell$config[["dropout"]]),
      recurrent = factors(output, cell$config[["recurrent_dropout"]])
    )
  })
}

# The number of dropout masks. Keras draws one for each gate in `implementation` 1, which recurrent
# dropout forces.
dropout_count <- function(cell) {
  config <- cell$config
  is_by_gate <- isTRUE(config[["implementation"]] == 1) || isTRUE(config[["recurrent_dropout"]] > 0)
  switch(cell$class,
    ConvLSTMCell = 4,
    LSTMCell = if (is_by_gate) 4 else 1,
    GRUCell = if (is_by_gate) 3 else 1,
    1
  )
}

# One step of a cell, a stack or a wrapper. `states` and `dropouts` are by cell, as stacked_cells()
# lists them. It gives the `output`, and the next `states`.
step_cell <- function(cell, x, states, dropouts) {
  if (!is.null(cell$kind$step)) {
    times <- function(x, factors) if (is.null(factors)) list(x) else lapply(factors, `*`, x)
    state <- states[[1]]
    args <- list(times(x, dropouts[[1]]$input), times(state[[1]], dropouts[[1]]$recurrent), state)
    state <- build_layer(cell, args, build = cell$kind$step)
    return(list(output = state[[1]], states = list(state)))
  }
  in_turn <- function(x) {
    done <- list()
    for (inner in cell$children) {
      own <- length(done) + seq_along(stacked_cells(inner))
      result <- step_cell(inner, x, states[own], dropouts[own])
      x <- result$output
      done <- c(done, result$states)
    }
    list(output = x, states = done)
  }
  if (is.null(cell$kind$wrap)) in_turn(x) else cell$kind$wrap(x, in_turn, cell)
}

# Gives the output, in the order of the input's steps, and then the last states.
run_cells <- function(loop, dropouts) {
  is_masked <- !is.null(loop$mask)
  is_wrapper <- function(cell) !is.null(cell$kind$wrap)
  # The output is the last cell's first state, unless it is carried beside the states. A masked step
  # repeats the last output, which starts at zero whatever the state does.
  carries_output <- is_masked || any(vapply(flatten_layers(loop$cell), is_wrapper, NA))
  places <- rep(seq_along(loop$states), lengths(loop$states))
  initial <- c(unlist(loop$states), if (carries_output) loop$zero_output)
  output_place <- if (carries_output) length(initial) else match(length(loop$states), places)
  step <- function(state, slices) {
    states <- unname(split(state[seq_along(places)], places))
    result <- step_cell(loop$cell, slices[[1]], states, dropouts)
    updated <- c(unlist(result$states), if (carries_output) result$output)
    if (is_masked) {
      if (loop$zeroes_masked) state[[length(state)]] <- 0
      updated <- Map(choose_where, slices[2], updated, state)
    }
    list(state = updated, output = if (loop$keeps_steps) updated[[output_place]])
  }
  mask <- loop$mask
  while (is_masked && rank_of(mask) < rank_of(loop$x)) mask <- add_last_axis(mask)
  scan <- graph_scan(c(loop$x, mask), initial, step, axis = loop$axis, reverse = loop$reverse)
  c(scan$output %||% scan$state[[output_place]], scan$state[seq_along(places)])
}

# Bidirectional ------------------------------------------------------------------------------------

keras_bidirectional <- function(x, layer, initial_state = NULL, mask = NULL, training = NA,
                                merge_mode = "concat") {
  inputs <- flatten_nest(list(x, initial_state), is_value)
  mask <- flatten_nest(mask, is_value)[1][[1]]
  states <- inputs[-1]
  halves <- split(states, factor(seq_along(states) > length(states) / 2, c(FALSE, TRUE)))
  results <- Map(unname(layer$children), halves, f = function(inner, states) {
    call_wrapped(inner, inputs[[1]], list(initial_state = states, mask = mask), training)
  })
  forward <- results[[1]][[1]]
  backward <- results[[2]][[1]]
  config <- layer$children[[1]]$config
  is_sequence <- isTRUE(config[["return_sequences"]])
  if (is_sequence) backward <- reverse_steps(backward, time_axis(config[["time_major"]]))
  output_mask <- if (is_sequence) mask %||% inputs[[1]]$mask
  if ("merge_mode" %in% names(layer$config)) merge_mode <- layer$config[["merge_mode"]] %||% "none"
  outputs <- switch(merge_mode,
    concat = concat_along(list(forward, backward), rank_of(forward)),
    sum = forward + backward,
    mul = forward * backward,
    ave = (forward + backward) / 2,
    none = list(forward, backward),
    refuse_setting(layer, "merge_mode", merge_mode)
  )
  c(lapply(as_values(outputs), with_mask, output_mask), results[[1]][-1], results[[2]][-1])
}
