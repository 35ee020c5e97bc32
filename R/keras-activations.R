# Activations, as functions and as layers.

activation_kinds <- function() {
  list(
    Activation = keras_kind(activate, masks = "keeps"),
    ELU = keras_kind(keras_elu, masks = "keeps"),
    LeakyReLU = keras_kind(masks = "keeps", function(x, alpha = 0.3, negative_slope = alpha) {
      leaky_relu(x, negative_slope)
    }),
    PReLU = keras_kind(keras_prelu, function(config) "alpha", "keeps", ignores = "shared_axes"),
    ReLU = keras_kind(keras_relu, masks = "keeps"),
    Softmax = keras_kind(keras_softmax, masks = "keeps"),
    ThresholdedReLU = keras_kind(function(x, theta = 1) keras_threshold(x, theta), masks = "keeps")
  )
}

# Their arguments are those of `keras.ops` and `tf.nn`, whose calls in a model they also serve.
keras_activations <- function(is_keras3) {
  op <- function(name) function(x) graph_op(name, x)
  sigmoid <- function(x) with_logits(graph_op("Sigmoid", x), x)
  softplus <- op("Softplus")
  hard_sigmoid <- function(x) clip_to(x * (if (is_keras3) 1 / 6 else 0.2) + 0.5, 0, 1)
  hard_silu <- function(x) x * graph_op("Relu6", x + 3) * (1 / 6)
  silu <- function(x) x * sigmoid(x)
  softmax <- function(x, axis = -1) softmax_along(x, python_axes(axis, rank_of(x)))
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
    hard_sigmoid = hard_sigmoid,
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
    sparse_sigmoid = function(x) clip_to(0.5 * (x + 1), 0, 1),
    squareplus = function(x, b = 4) (x + sqrt(x^2 + b)) / 2,
    swish = silu,
    tanh = op("Tanh"),
    tanh_shrink = function(x) x - tanh(x)
  )
}

# `activation` is a name, or the entry of a function or a layer.
activate <- function(x, activation = "linear", layer) {
  if (is.list(activation) && !identical(activation[["class_name"]], "function")) {
    inner <- new_keras_layer(activation, layer, layer$path)
    check_keras_settings(inner)
    if (length(weight_roles(inner)) > 0) refuse_setting(layer, "activation", inner$class)
    return(call_wrapped(inner, with_mask(x, NULL), list(), FALSE)[[1]])
  }
  name <- if (is.list(activation)) activation[["config"]] else activation
  ops <- unique(c(sub(".*>", "", name), name))
  callback <- find_keras_callback(layer$import, ops)
  if (!is.null(callback)) {
    return(call_keras_callback(callback, list(x), layer$name, list())[[1]])
  }
  builtin <- keras_activations(layer$import$is_keras3)[[name]] %||% signal_missing(ops[[1]])
  builtin(x)
}

leaky_relu <- function(x, slope) graph_op("LeakyRelu", x, alpha = slope)

keras_elu <- function(x, alpha = 1) {
  y <- graph_op("Elu", x)
  if (alpha == 1) y else choose_where(x > 0, y, alpha * y)
}

keras_gelu <- function(x, approximate = FALSE) {
  curve <- if (approximate) {
    tanh(sqrt(2 / pi) * (x + 0.044715 * x^2 * x))
  } else {
    graph_op("Erf", x / sqrt(2))
  }
  0.5 * x * (1 + curve)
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

keras_prelu <- function(x, layer) {
  graph_op("Relu", x) - layer_weight(layer, "alpha") * graph_op("Relu", -x)
}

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
  masked_softmax(x, mask, python_axes(axis, rank_of(x)), zeroes = layer$import$is_keras3)
}

# Where all is masked, the weights are equal; or with `zeroes`, 0.
masked_softmax <- function(x, mask, axes = rank_of(x), zeroes = FALSE) {
  if (is.null(mask)) {
    return(softmax_along(x, axes))
  }
  y <- softmax_along(choose_where(mask, x, -1e9), axes)
  if (zeroes) choose_where(mask, y, 0) else y
}
