# Dense layers, embeddings, and the layers that start a mask.

core_kinds <- function() {
  einsum_weights <- function(config) c("kernel", if (!is.null(config[["bias_axes"]])) "bias")
  # A half-width policy must not round the ids. It rounds only the rows that are looked up.
  embedding <- function(build, weights) keras_kind(build, weights, "own", TRUE, rounds = NULL)
  list(
    Dense = keras_kind(keras_dense, and_bias("kernel"), "keeps"),
    EinsumDense = keras_kind(keras_einsum_dense, einsum_weights),
    Embedding = embedding(keras_embedding, function(config) "embeddings"),
    Identity = keras_kind(keras_identity, masks = "own", takes_integers = TRUE),
    Layer = keras_kind(keras_identity, masks = "own", takes_integers = TRUE),
    RandomFourierFeatures = keras_kind(
      keras_fourier_features, function(config) c("kernel_scale", "unscaled_kernel", "phase"),
      ignores = "scale", implied = list(kernel_scale_constraint = "NonNeg"), rounds = NULL
    ),
    ReversibleEmbedding = embedding(keras_reversible_embedding, function(config) {
      c("embeddings", if (isFALSE(config[["tie_weights"]])) "reverse_embeddings")
    }),
    Masking = keras_kind(keras_masking, masks = "own")
  )
}

keras_identity <- function(x, layer) {
  values <- flatten_nest(x, is_value)
  # Keras 2's Identity copies its input, and the copy has no mask.
  drops_mask <- layer$class == "Identity" && !layer$import$is_keras3
  if (drops_mask) lapply(values, with_mask, NULL) else values
}

keras_dense <- function(x, layer, units, activation = "linear", use_bias = TRUE) {
  product <- times_matrix(x, layer_weight(layer, "kernel", c(last_size(x), units)))
  activate(plus_bias(product, layer_weight(layer, "bias", units)), activation, layer)
}

keras_einsum_dense <- function(x, layer, equation, output_shape, activation = "linear",
                               bias_axes = NULL) {
  shapes <- einsum_weight_shapes(equation, x$shape, output_shape, bias_axes)
  kernel <- layer_weight(layer, "kernel", shapes$kernel)
  y <- graph_op("Einsum", list(x, kernel), equation = equation)
  add <- if (layer$import$is_keras3) keras_add else `+`
  if (!is.null(bias_axes)) y <- add(y, layer_weight(layer, "bias", shapes$bias))
  activate(y, activation, layer)
}

# `output_shape` leaves out the batch axis, and any axes that "..." stands for.
einsum_weight_shapes <- function(equation, input_shape, output_shape, bias_axes) {
  terms <- strsplit(strsplit(gsub("[. ]", "", equation), ",|->")[[1]], "")
  if (length(terms) != 3) abort_thaw("shape", "Its `equation` must have two inputs and an output.")
  from_end <- function(labels, sizes) {
    stats::setNames(utils::tail(c(rep(NA, length(labels)), sizes), length(labels)), labels)
  }
  elided <- if (startsWith(equation, "...")) 0 else max(0, length(input_shape) - length(terms[[1]]))
  outputs <- from_end(terms[[3]], output_shape)
  inputs <- from_end(terms[[1]], input_shape[seq_len(length(input_shape) - elided)])
  has_bias <- terms[[3]] %in% unlist(strsplit(as.character(bias_axes), ""))
  list(
    kernel = unname(c(outputs, inputs)[terms[[2]]]),
    bias = c(unname(replace(outputs, !has_bias, 1)[cumsum(has_bias) > 0]), rep(1, elided))
  )
}

embedding_shape <- function(layer, output_dim) c(layer$config[["input_dim"]] %||% NA, output_dim)

keras_embedding <- function(x, layer, output_dim, mask_zero = FALSE) {
  table <- layer_weight(layer, "embeddings", embedding_shape(layer, output_dim))
  ids <- if (x$dtype == "int64") x else cast_value(x, "int32")
  with_mask(graph_op("GatherV2", table, ids, 0), if (mask_zero) x != 0)
}

keras_reversible_embedding <- function(x, reverse = FALSE, layer, output_dim, mask_zero = FALSE,
                                       tie_weights = TRUE, reverse_dtype = NULL,
                                       logit_soft_cap = NULL) {
  if (!reverse) {
    return(keras_embedding(x, layer, output_dim, mask_zero))
  }
  kernel <- if (tie_weights) {
    move_axis(layer_weight(layer, "embeddings", embedding_shape(layer, output_dim)), 1, 2)
  } else {
    layer_weight(layer, "reverse_embeddings", rev(embedding_shape(layer, output_dim)))
  }
  dtype <- if (is.null(reverse_dtype)) kernel$dtype else widened_dtype(reverse_dtype)
  half <- if (is.null(reverse_dtype)) layer$half_dtype else policy_half_dtype(reverse_dtype)
  conform <- function(x) round_to_half(cast_value(x, dtype), half, layer)
  logits <- conform(times_matrix(conform(x), conform(round_for_layer(kernel, layer))))
  if (!is.null(logit_soft_cap)) logits <- conform(tanh(logits / logit_soft_cap) * logit_soft_cap)
  # The logits have `reverse_dtype`, so mark them as needing no rounding by the layer's policy.
  logits$rounded_to <- layer$half_dtype
  logits
}

keras_fourier_features <- function(x, layer, output_dim) {
  kernel <- layer_weight(layer, "unscaled_kernel", c(last_size(x), output_dim))
  kernel <- 1 / layer_weight(layer, "kernel_scale", 1) * kernel
  cos(plus_bias(times_matrix(x, kernel), layer_weight(layer, "phase", output_dim)))
}

keras_masking <- function(x, mask_value = 0) {
  mask <- reduce_axes("Any", x != mask_value, rank_of(x))
  with_mask(choose_where(add_last_axis(mask), x, 0), mask)
}
