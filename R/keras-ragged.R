# Tensors with one ragged axis, as they pass between layers. Such a tensor is its flat values, with
# their `$row_splits`. A layer that is not listed here does not know that, so it may not take one.

is_ragged <- function(x) !is.null(x$row_splits)

new_ragged <- function(values, splits) {
  values <- graph_op("Identity", as_tensor(values))
  values$row_splits <- if (is_value(splits)) splits else as_tensor(splits, "int64")
  values
}

splits_from <- function(lengths) pad_last_axis(cumsum(as_tensor(lengths, "int64")), 1L, 0L)

row_lengths_of <- function(x) differences(x$row_splits)

row_count <- function(x) size_of(x$row_splits, 1) - 1L

value_rows <- function(x) repeat_elements(count_up_to(row_count(x)), row_lengths_of(x))

# The steps of `padded` at which the matrix `is_step` holds.
ragged_steps <- function(padded, is_step) {
  lengths <- reduce_axes("Sum", cast_value(is_step, "int64"), 2)
  new_ragged(boolean_mask(padded, is_step), splits_from(lengths))
}

ragged_to_tensor <- function(x, default_value = NULL, shape = NULL) {
  default_value <- default_value %||% if (x$dtype == "string") "" else 0
  sizes <- lapply(shape %||% rep(-1, rank_of(x) + 1), function(size) size %||% -1)
  y <- graph_op(
    "RaggedTensorToTensor", as_tensor(as_sizes(sizes), "int64"), x,
    as_tensor(default_value, x$dtype),
    list(x$row_splits), row_partition_types = "ROW_SPLITS"
  )
  with_known_sizes(y, if (is.null(shape)) c(-1, -1, sizes_of(x)[-1]) else sizes)
}

# Padded to its longest row, with a mask of the steps.
masked_rows <- function(x) {
  padded <- ragged_to_tensor(x)
  lengths <- cast_value(row_lengths_of(x), "int32")
  with_mask(padded, count_up_to(size_of(padded, 2)) < add_last_axis(lengths))
}

# Layers -------------------------------------------------------------------------------------------

# Those that treat each step alone, unless their `axis` says otherwise.
stepwise_classes <- c(
  "Activation", "Add", "Average", "Concatenate", "Dense", "Discretization", "Dropout", "ELU",
  "Embedding", "GaussianDropout", "GaussianNoise", "Hashing", "Identity", "IntegerLookup",
  "LayerNormalization", "LeakyReLU", "Maximum", "Minimum", "Multiply", "ReLU", "Rescaling",
  "Softmax", "StringLookup", "Subtract", "TimeDistributed"
)

stepwise_operations <- c(
  "abs", "absolute", "add", "cast", "concat", "concatenate", "divide", "exp", "identity", "log",
  "log1p", "lower", "maximum", "minimum", "multiply", "negative", "not_equal", "regex_replace",
  "relu", "sigmoid", "sqrt", "square", "strip", "subtract", "tanh", "to_hash_bucket_fast",
  "to_number", "true_divide", "truediv", "upper"
)

# As build_layer(), for a call that has a ragged tensor.
build_on_ragged <- function(layer, args, kwargs) {
  name <- if (layer$is_operation) sub(".*[.](reduce_)?", "", layer$ops[[1]]) else layer$class
  knowing <- c(
    keras_model_classes, "InstanceMethod", "InstanceProperty", "SequenceFeatures", "ngrams",
    "ragged_getitem"
  )
  settings <- c(kwargs, layer$settings)
  outputs <- if (is.null(layer$kind)) {
    # A missing layer becomes a stand-in, whatever it is given.
    if (is.null(layer$callback)) build_layer(layer, args, kwargs)
  } else if (any(c(name, layer$class) %in% knowing)) {
    build_layer(layer, args, kwargs)
  } else if (name %in% c(stepwise_classes, stepwise_operations)) {
    build_stepwise(layer, args, kwargs, settings)
  } else if (is.null(kwargs[["mask"]])) {
    is_recurrent <- name %in% c("Bidirectional", "GRU", "LSTM", "RNN", "SimpleRNN")
    if (is_recurrent) recur_on_rows(layer, args, kwargs) else reduce_rows(args, name, settings)
  }
  outputs %||% refuse_setting(layer, "a ragged tensor", what = "input")
}

# The layer gets all the values as the steps of one row. NULL if it would mix them.
build_stepwise <- function(layer, args, kwargs, settings) {
  kwargs$mask <- NULL
  tensors <- flatten_nest(unname(c(args, kwargs)), is_value)
  rank <- rank_of(tensors[[1]]) + 1
  is_softmax <- layer$class == "Softmax" || identical(settings[["activation"]], "softmax")
  axis <- settings[["axis"]] %||% if (is_softmax) -1
  is_stepwise <- all(vapply(tensors, is_ragged, NA)) && all(python_axes(axis, rank) > 2) &&
    output_mode_of(settings[["output_mode"]]) == "int"
  if (is_stepwise) {
    call <- map_values(list(args = args, kwargs = kwargs), function(x) add_axis(x, 1))
    lapply(build_layer(layer, call$args, call$kwargs), function(y) {
      mask <- if (!is.null(y$mask)) squeeze_axes(y$mask, 1)
      with_mask(new_ragged(squeeze_axes(y, 1), tensors[[1]]$row_splits), mask)
    })
  }
}

# NULL unless `name` and `settings` are those of a reduction over the ragged axis.
reduce_rows <- function(args, name, settings) {
  pools <- c(GlobalAveragePooling1D = "mean", GlobalMaxPooling1D = "max")
  ops <- c(max = "Max", mean = "Sum", min = "Min", sum = "Sum")
  if (name %in% names(pools)) {
    name <- pools[[name]]
    settings$axis <- if (identical(settings[["data_format"]], "channels_first")) 2 else 1
  }
  is_over_steps <- identical(as.double(unlist(settings[["axis"]])), 1)
  if (name %in% names(ops) && is_over_steps && !isTRUE(settings[["keepdims"]])) {
    x <- args[[1]]
    rows <- value_rows(x)
    reduce <- function(y) graph_op(paste0("UnsortedSegment", ops[[name]]), y, rows, row_count(x))
    if (name != "mean") {
      list(reduce(x))
    } else if (is_float_dtype(x$dtype)) {
      list(reduce(x) / reduce(graph_op("OnesLike", x)))
    }
  }
}

recur_on_rows <- function(layer, args, kwargs) {
  args <- map_values(args, function(x) if (is_ragged(x)) masked_rows(x) else x)
  kwargs$mask <- flatten_nest(args, is_value)[[1]]$mask
  lapply(build_layer(layer, args, kwargs), function(y) {
    if (is.null(y$mask)) {
      return(y)
    }
    is_backward <- isTRUE(layer$settings[["go_backwards"]])
    ragged_steps(y, if (is_backward) reverse_steps(y$mask, 2) else y$mask)
  })
}

# The model's own ends -----------------------------------------------------------------------------

# SequenceFeatures needs the lengths of the rows of a sparse tensor of numbers.
is_ragged_input <- function(layer) {
  is_sequence_layer <- function(other) other$class == "SequenceFeatures"
  is_sparse <- isTRUE(layer$config[["sparse"]]) && is_float_dtype(input_layer_dtype(layer)) &&
    any(vapply(layer$parent$children, is_sequence_layer, NA))
  is_input_layer(layer) && (isTRUE(layer$config[["ragged"]]) || is_sparse)
}

# Users give a list of sequences, which comes padded and with a mask (predict-sequences.R).
with_steps_input <- function(input, layer) {
  shape <- input$shape
  if (input$dtype == "string" || length(shape) < 2 || !is.na(shape[[2]]) || anyNA(shape[-(1:2)])) {
    refuse_setting(layer, "ragged", paste(input$dtype, format_shape(shape)))
  }
  input$steps <- graph_input(paste0(input$name, "/steps"), c(NA, NA), "bool")
  input
}

# `model` has the `steps` of its `inputs` as further inputs. They become the masks of those.
adopt_steps_inputs <- function(model, inputs) {
  is_sequence <- vapply(inputs, function(input) !is.null(input$steps), NA)
  masks <- model$inputs$tensor[-seq_along(inputs)]
  model$inputs <- select_ports(model$inputs, seq_along(inputs))
  model$input_order <- model$inputs$name
  model$inputs$mask[is_sequence] <- masks
  model$inputs$dynamic_axes[is_sequence] <- 2L
}

check_not_ragged <- function(outputs) {
  for (name in names(Filter(is_ragged, outputs))) {
    abort_thaw("unsupported", c(
      "The model's output {.code {printable(name)}} is a ragged tensor.",
      i = "In Python, end the model with {.code to_tensor()}."
    ), layer = name)
  }
}
