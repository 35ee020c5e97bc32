# The layers that Keras 3's `quantize("int8")` leaves. A weight is int8, with a float scale for each
# output. Dense layers also round each input to 255 levels, as Keras does before it multiplies.

quantized_kinds <- function() {
  with_scale <- function(class, build, scale) {
    kind <- keras_kind_of(class)
    weights <- function(config) c(kind$weights(config), scale)
    utils::modifyList(kind, list(build = build, weights = weights, is_quantized = TRUE))
  }
  list(
    Dense = with_scale("Dense", int8_dense, "kernel_scale"),
    EinsumDense = with_scale("EinsumDense", int8_einsum_dense, "kernel_scale"),
    Embedding = with_scale("Embedding", int8_embedding, "embeddings_scale")
  )
}

# Gives a layer the kind that its policy asks for. Any other quantized policy stays, to be refused.
adopt_quantization <- function(layer) {
  policy <- layer$config[["dtype"]]
  if (is.list(policy)) {
    settings <- policy[["config"]]
    policy <- settings[["name"]] %||%
      paste0(settings[["mode"]], "_from_", settings[["source_name"]])
  }
  kind <- if (identical(policy, "int8_from_float32")) quantized_kinds()[[layer$class]]
  if (!is.null(kind) && !is.null(layer$kind)) {
    layer$kind <- kind
    layer$config$dtype <- "float32"
    layer$settings$quantization_config <- NULL
  }
}

int8_dense <- function(x, layer, units, activation = "linear", use_bias = TRUE) {
  whole <- cast_value(layer_weight(layer, "kernel", c(last_size(x), units)), "float32")
  kernel <- whole / layer_weight(layer, "kernel_scale", units)
  product <- times_matrix(quantize_input(x, layer, rank_of(x)), kernel)
  activate(plus_bias(product, layer_weight(layer, "bias", units)), activation, layer)
}

# Its scale is stored in the shape that broadcasts with the output.
int8_einsum_dense <- function(x, layer, equation, output_shape, activation = "linear",
                              bias_axes = NULL) {
  shapes <- einsum_weight_shapes(equation, x$shape, output_shape, bias_axes)
  operands <- list(
    quantize_input(x, layer, summed_axes(equation, rank_of(x))),
    cast_value(layer_weight(layer, "kernel", shapes$kernel), "float32")
  )
  y <- graph_op("Einsum", operands, equation = equation) / layer_weight(layer, "kernel_scale")
  if (!is.null(bias_axes)) y <- y + layer_weight(layer, "bias", shapes$bias)
  activate(y, activation, layer)
}

int8_embedding <- function(x, layer, output_dim, mask_zero = FALSE) {
  rows <- keras_embedding(x, layer, output_dim, mask_zero)
  scales <- graph_op("GatherV2", layer_weight(layer, "embeddings_scale"), cast_value(x, "int32"), 0)
  with_mask(cast_value(rows, "float32") / add_last_axis(scales), rows$mask)
}

# The axes of an equation's first operand that its result lacks.
summed_axes <- function(equation, rank) {
  sides <- strsplit(sub("...", ".", strsplit(equation, ",|->")[[1]], fixed = TRUE), "")
  labels <- rep(sides[[1]], ifelse(sides[[1]] == ".", rank - length(sides[[1]]) + 1, 1))
  which(!labels %in% sides[[3]])
}

# Rounds to whole multiples of a step that the largest size along `axes` sets. The gradient goes
# around that.
quantize_input <- function(x, layer, axes) {
  config <- layer$config[["quantization_config"]][["config"]]
  quantizer <- if (is.null(config)) list() else config[["activation_quantizer"]]
  if (is.null(quantizer)) {
    return(x)
  }
  settings <- quantizer[["config"]]
  class <- quantizer[["class_name"]] %||% "AbsMaxQuantizer"
  if (class != "AbsMaxQuantizer" || (settings[["output_dtype"]] %||% "int8") != "int8") {
    refuse_setting(layer, "activation_quantizer", class)
  }
  range <- unlist(settings[["value_range"]]) %||% c(-127, 127)
  largest <- reduce_axes("Max", abs(x), axes, keep = TRUE)
  scale <- range[[2]] / (largest + (settings[["epsilon"]] %||% keras_epsilon))
  rounded <- clip_to(graph_op("Round", x * scale), range[[1]], range[[2]]) / scale
  x + graph_op("StopGradient", rounded - x)
}

# `quantize()` gives each of an attention layer's projections a scale, which makes `surplus` weights
# in `layer`. The config does not say so, nor whether their inputs are rounded.
check_no_quantized_attention <- function(layer, surplus) {
  roles <- unlist(lapply(flatten_layers(layer), weight_roles))
  if (layer$import$is_keras3 && surplus == sum(endsWith(as.character(roles), "/kernel"))) {
    abort_thaw("unsupported", c(
      "Layer {.code {printable(layer$path)}} holds quantized attention, which Keras can't load.",
      x = "The file does not record how its projections were quantized.",
      i = "In Python, save the model before {.code quantize()}."
    ), layer = layer$path)
  }
}
