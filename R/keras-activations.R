# Activations, as functions and as layers.

activation_kinds <- function() {
  list(
    Activation = keras_kind(activate, masks = "keeps"),
    ELU = keras_kind(keras_elu, masks = "keeps"),
    LeakyReLU = keras_kind(masks = "keeps", function(x, alpha = 0.3, negative_slope = alpha) {
      leaky_relu(x, negative_slope)
    }),
    PReLU = keras_kind(keras_prelu, function(config) "alpha", "keeps"),
    ReLU = keras_kind(keras_relu, masks = "keeps"),
    Softmax = keras_kind(keras_softmax, masks = "keeps"),
    ThresholdedReLU = keras_kind(function(x, theta = 1) keras_threshold(x, theta), masks = "keeps")
  )
}

# These also serve calls of `keras.ops` and `tf.nn`, so they take those functions' arguments.
keras_activations <- function(is_keras3) {
  op <- function(name) function(x) graph_op(name, x)
  sigmoid <- function(x) with_logits(graph_op("Sigmoid", x), x)
  softplus <- op("Softplus")
  hard_sigmoid <- function(x) clip_to(x * 0.2 + 0.5, 0, 1)
  sixths <- function(x) graph_op("Relu6", x + 3) / 6
  hard_silu <- function(x) x * sixths(x)
  silu <- function(x) x * sigmoid(x)
  softmax <- function(x, axis = -1) {
    is_last <- identical(as.double(axis), -1)
    if (is_last) softmax_last(x) else softmax_along(x, python_axes(axis, rank_of(x)))
  }
  log_softmax <- function(x, axis = -1) {
    softmax_along(x, python_axes(axis, rank_of(x)), "LogSoftmax")
  }
  list(
    celu = function(x, alpha = 1) alpha * graph_op("Elu", x / alpha),
    elu = keras_elu,
    exponential = op("Exp"),
    gelu = keras_gelu,
    glu = function(x, axis = -1) {
      halves <- split_evenly(x, 2, python_axes(axis, rank_of(x)))
      halves[[1]] * sigmoid(halves[[2]])
    },
    hard_shrink = function(x, threshold = 0.5) choose_where(abs(x) > threshold, x, 0),
    hard_sigmoid = if (is_keras3) sixths else hard_sigmoid,
    hard_silu = hard_silu,
    hard_swish = hard_silu,
    hard_tanh = function(x) clip_to(x, -1, 1),
    leaky_relu = function(x, negative_slope = 0.2, alpha = negative_slope) leaky_relu(x, alpha),
    linear = identity,
    log_sigmoid = function(x) -softplus(-x),
    log_softmax = log_softmax,
    log_softmax_v2 = log_softmax,
    mish = function(x) x * tanh(softplus(x)),
    relu = op("Relu"),
    relu6 = op("Relu6"),
    selu = op("Selu"),
    sigmoid = sigmoid,
    silu = silu,
    soft_shrink = function(x, threshold = 0.5) x - clip_to(x, -threshold, threshold),
    softmax = softmax,
    softmax_v2 = softmax,
    softplus = softplus,
    softsign = op("Softsign"),
    sparse_plus = function(x) choose_where(x < 1, graph_op("Relu", x + 1)^2 / 4, x),
    sparse_sigmoid = function(x) choose_where(abs(x) >= 1, cast_value(x > 0, x$dtype), (x + 1) / 2),
    sparsemax = keras_sparsemax,
    squareplus = function(x, b = 4) (x + sqrt(x^2 + b)) / 2,
    swish = silu,
    tanh = op("Tanh"),
    tanh_shrink = function(x) x - tanh(x),
    threshold = function(x, threshold, default_value) choose_where(x > threshold, x, default_value)
  )
}

activation_entries <- c("activation", "recurrent_activation")

is_layer_entry <- function(entry) is.list(entry) && !identical(entry[["class_name"]], "function")

# The layers that serve as a layer's activations, by the entries that hold them.
activation_layers <- function(layer) {
  names <- if (!is.null(layer$kind)) activation_entries
  names <- Filter(function(name) is_layer_entry(layer$settings[[name]]), names)
  if (length(names) > 0) sapply(names, activation_layer, layer, simplify = FALSE)
}

activation_layer <- function(name, layer) {
  entry <- layer$config[[name]]
  inner <- new_keras_layer(entry, layer, paste0(layer$path, "/", name))
  # Keras 3 builds it at the first run, so a model that was saved before that lacks its weights.
  is_unbuilt <- layer$import$is_keras3 && is.null(entry[["build_config"]])
  if (is_unbuilt && !is.null(inner$kind)) inner$kind$weights <- NULL
  inner
}

# `activation` is a name, or the entry of a function or a layer.
activate <- function(x, activation = "linear", layer) {
  if (identical(activation, "linear")) {
    return(x)
  }
  if (is_layer_entry(activation)) {
    is_own <- function(name) identical(layer$settings[[name]], activation)
    inner <- layer$children[[Find(is_own, names(layer$children))]]
    return(call_wrapped(inner, with_mask(x, NULL), list(), FALSE)[[1]])
  }
  apply <- activation_function(activation, layer) %||% signal_missing(missing_activations(layer))
  apply(x)
}

# A function's name, without and with its package.
activation_names <- function(activation) {
  name <- if (is.list(activation)) activation[["config"]] else activation
  c(sub(".*>", "", name), name)
}

# A callback or one of Keras's own activations, or NULL.
activation_function <- function(activation, layer) {
  names <- activation_names(activation)
  callback <- find_keras_callback(layer$import, unique(names))
  if (is.null(callback)) {
    return(keras_activations(layer$import$is_keras3)[[names[[2]]]])
  }
  function(x) call_keras_callback(callback, list(x), layer$name, list())[[1]]
}

missing_activations <- function(layer) {
  entries <- Filter(Negate(is.null), layer$settings[activation_entries])
  is_missing <- function(x) !is_layer_entry(x) && is.null(activation_function(x, layer))
  unique(vapply(Filter(is_missing, entries), function(x) activation_names(x)[[1]], ""))
}

leaky_relu <- function(x, slope) graph_op("LeakyRelu", x, alpha = slope)

keras_elu <- function(x, alpha = 1) {
  y <- graph_op("Elu", x)
  if (alpha == 1) y else choose_where(x > 0, y, alpha * y)
}

keras_gelu <- function(x, approximate = FALSE) {
  curve <- if (approximate) {
    1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^2 * x))
  } else {
    graph_op("Erfc", -x * sqrt(0.5))
  }
  0.5 * x * curve
}

keras_threshold <- function(x, threshold) x * cast_value(x > threshold, x$dtype)

keras_relu <- function(x, max_value = NULL, negative_slope = 0, threshold = 0) {
  if (threshold == 0 && is.null(max_value) && negative_slope != 0) {
    return(leaky_relu(x, negative_slope))
  }
  y <- if (threshold == 0 && isTRUE(max_value == 6)) {
    graph_op("Relu6", x)
  } else {
    above <- if (threshold == 0) graph_op("Relu", x) else keras_threshold(x, threshold)
    if (is.null(max_value)) above else clip_to(above, 0, max_value)
  }
  if (negative_slope == 0) y else y - negative_slope * graph_op("Relu", threshold - x)
}

keras_prelu <- function(x, layer, shared_axes = NULL) {
  shape <- if (!is.null(x$shape)) replace(x$shape[-1], prelu_axes(x, shared_axes), 1)
  if (is.null(layer$weights$alpha)) start_slopes(layer, shape)
  graph_op("Relu", x) - layer_weight(layer, "alpha", shape) * graph_op("Relu", -x)
}

# Keras subtracts 1 to index an example's axes, even from an axis that counts from the end.
prelu_axes <- function(x, shared_axes) python_axes(unlist(shared_axes) - 1, rank_of(x) - 1)

# Makes the weight of a PReLU that was saved before it was built.
start_slopes <- function(layer, shape) {
  initializer <- layer$config[["alpha_initializer"]]
  class <- initializer[["class_name"]]
  value <- switch(class, Zeros = 0, Ones = 1, Constant = initializer[["config"]][["value"]])
  if (!is_number(value)) refuse_setting(layer, "alpha_initializer", class)
  name <- paste0(layer$path, "/alpha")
  layer$weights$alpha <- new_variable(name, layer_dtype(layer), shape, array(value, shape))
  describe_layer_weights(layer)
}

# This follows Keras, whose threshold sums the support's cumulative sums. The paper sums its values.
keras_sparsemax <- function(x, axis = -1) {
  rank <- rank_of(x)
  axis <- python_axes(axis, rank)
  x <- move_axis(x, axis, rank)
  sorted <- graph_op("TopKV2", x, size_of(x, rank))[[1]]
  running <- function(x) graph_op("Cumsum", x, rank - 1)
  sums <- running(sorted)
  is_support <- sorted - (sums - 1) / running(graph_op("OnesLike", sorted)) > 0
  total <- function(x) reduce_axes("Sum", x, rank, keep = TRUE)
  level <- (total(choose_where(is_support, sums, 0)) - 1) / total(cast_value(is_support, x$dtype))
  move_axis(graph_op("Maximum", x - level, 0), rank, axis)
}

# This one needs no rank.
softmax_last <- function(x) with_logits(graph_op("Softmax", x), x)

softmax_along <- function(x, axes, op = "Softmax") {
  if (length(axes) == 1) {
    y <- move_axis(graph_op(op, move_axis(x, axes, rank_of(x))), rank_of(x), axes)
    return(if (op == "Softmax") with_logits(y, x) else y)
  }
  shifted <- x - graph_op("StopGradient", reduce_axes("Max", x, axes, keep = TRUE))
  logs <- shifted - log(reduce_axes("Sum", exp(shifted), axes, keep = TRUE))
  if (op == "Softmax") exp(logs) else logs
}

keras_softmax <- function(x, layer, axis = -1, mask = NULL) {
  if (is.null(mask) && identical(as.double(axis), -1)) {
    return(softmax_last(x))
  }
  is_keras3 <- layer$import$is_keras3
  if (is_keras3 && !is.null(mask$numbers)) mask <- as_float(mask$numbers) > 0.5
  masked_softmax(x, mask, python_axes(axis, rank_of(x)), if (is_keras3) "zero" else "lower")
}

# Keras has three ways to mask a score: "lower" it by masking_score(), "replace" it with that, or
# replace it and "zero" its result. Where all scores are masked, the first two give equal weights,
# and only the first passes a gradient.
masked_softmax <- function(x, mask, axes = rank_of(x), method = "lower") {
  if (is.null(mask)) {
    return(softmax_along(x, axes))
  }
  if (method == "lower") {
    return(softmax_along(x + (1 - mask_numbers(mask, x$dtype)) * masking_score(x), axes))
  }
  y <- softmax_along(choose_where(mask, x, masking_score(x)), axes)
  if (method == "zero") choose_where(mask, y, 0) else y
}
