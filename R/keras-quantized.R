# The layers that Keras 3's `quantize()` leaves, in the modes "int8" and "int4". A weight is whole
# numbers, with a float scale for each output. In "int4", a byte holds two of them, and each block
# of a weight may have a scale and a zero of its own.

quantized_kinds <- function(mode) {
  is_blocked <- grepl("^int4/[0-9]", mode)
  with_scale <- function(class, build, role) {
    kind <- keras_kind_of(class)
    added <- c(paste0(role, "_scale"), if (is_blocked) c(paste0(role, "_zero"), "g_idx"))
    weights <- function(config) c(kind$weights(config), added)
    utils::modifyList(kind, list(
      build = build, weights = weights, rounds = intersect(kind$rounds, "inputs"),
      is_quantized = TRUE, is_packed = mode != "int8"
    ))
  }
  list(
    Dense = with_scale("Dense", quantized_dense, "kernel"),
    EinsumDense = with_scale("EinsumDense", quantized_einsum_dense, "kernel"),
    Embedding = with_scale("Embedding", quantized_embedding, "embeddings")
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
  if (!is_string(policy) || !grepl("^int(8|4|4/-?[0-9]+)_from_", policy)) {
    return()
  }
  kind <- quantized_kinds(sub("_.*", "", policy))[[layer$class]]
  if (!is.null(kind) && !is.null(layer$kind)) {
    layer$kind <- kind
    layer$config$dtype <- sub(".*_from_", "", policy)
    layer$settings$quantization_config <- NULL
  }
}

# The `count` whole numbers on the last axis of `stored`. A byte has its low half first.
whole_numbers <- function(stored, count, layer) {
  if (layer$kind$is_packed) {
    bytes <- cast_value(stored, "int32")
    halves <- graph_op("Pack", (bytes + 8L) %% 16L - 8L, bytes %/% 16L, axis = -1)
    sizes <- replace(sizes_of(stored), rank_of(stored), 2 * last_size(stored))
    stored <- slice_axis(reshape_to(halves, sizes), rank_of(stored), stop = count)
  }
  cast_value(stored, layer_dtype(layer))
}

# `part(role)` gives the scales or the zeros, which have an item on `axis` for each block.
from_blocks <- function(whole, layer, axis, part) {
  blocks <- cast_value(layer_weight(layer, "g_idx", whole$shape[[axis]]), "int32")
  spread <- function(x) graph_op("GatherV2", cast_value(x, whole$dtype), blocks, axis - 1)
  (whole - spread(part("zero"))) * spread(part("scale"))
}

# The kernel as a matrix of floats.
restored_kernel <- function(layer, rows, columns) {
  width <- if (layer$kind$is_packed) ceiling(columns / 2) else columns
  whole <- whole_numbers(layer_weight(layer, "kernel", c(rows, width)), columns, layer)
  if (is.null(layer$weights$g_idx)) {
    return(whole / layer_weight(layer, "kernel_scale", columns))
  }
  from_blocks(whole, layer, 1, function(part) {
    layer_weight(layer, paste0("kernel_", part), c(NA, columns))
  })
}

quantized_dense <- function(x, layer, units, activation = "linear", use_bias = TRUE) {
  kernel <- restored_kernel(layer, last_size(x), units)
  product <- times_matrix(quantize_input(x, layer, rank_of(x)), kernel)
  activate(plus_bias(product, layer_weight(layer, "bias", units)), activation, layer)
}

quantized_einsum_dense <- function(x, layer, equation, output_shape, activation = "linear",
                                   bias_axes = NULL) {
  shapes <- einsum_weight_shapes(equation, x$shape, output_shape, bias_axes)
  axes <- summed_axes(equation, rank_of(x))
  multiply <- function(kernel) {
    graph_op("Einsum", list(quantize_input(x, layer, axes), kernel), equation = equation)
  }
  y <- if (layer$kind$is_packed) {
    columns <- last_size(layer_weight(layer, "kernel_scale"))
    kernel <- restored_kernel(layer, prod(shapes$kernel) / columns, columns)
    multiply(reshape_to(kernel, shapes$kernel))
  } else {
    # This scale is stored in the shape that broadcasts with the output.
    whole <- cast_value(layer_weight(layer, "kernel", shapes$kernel), x$dtype)
    multiply(whole) / layer_weight(layer, "kernel_scale")
  }
  if (!is.null(bias_axes)) y <- y + layer_weight(layer, "bias", shapes$bias)
  activate(y, activation, layer)
}

quantized_embedding <- function(x, layer, output_dim, mask_zero = FALSE) {
  width <- if (layer$kind$is_packed) ceiling(output_dim / 2) else output_dim
  rows <- keras_embedding(x, layer, width, mask_zero)
  whole <- whole_numbers(rows, output_dim, layer)
  part <- function(part) {
    graph_op("GatherV2", layer_weight(layer, paste0("embeddings_", part)), as_ids(x), 0)
  }
  y <- if (is.null(layer$weights$g_idx)) {
    whole / add_last_axis(part("scale"))
  } else {
    from_blocks(whole, layer, rank_of(whole), part)
  }
  with_mask(y, rows$mask)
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
  by_default <- if (!layer$kind$is_packed) list()
  quantizer <- if (is.null(config)) by_default else config[["activation_quantizer"]]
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
