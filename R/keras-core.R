# Dense layers, embeddings, and the layers that start a mask.

core_kinds <- function() {
  einsum_weights <- function(config) c("kernel", if (!is.null(config[["bias_axes"]])) "bias")
  # Ids must stay whole, and the rows that they take are rounded as outputs.
  embedding <- function(build, weights) keras_kind(build, weights, "own", TRUE, rounds = NULL)
  list(
    Dense = keras_kind(keras_dense, and_bias("kernel"), "keeps"),
    EinsumDense = keras_kind(keras_einsum_dense, einsum_weights, ignores = "output_shape"),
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

keras_einsum_dense <- function(x, layer, equation, activation = "linear", bias_axes = NULL) {
  y <- graph_op("Einsum", list(x, layer_weight(layer, "kernel")), equation = equation)
  activate(if (is.null(bias_axes)) y else y + layer_weight(layer, "bias"), activation, layer)
}

keras_embedding <- function(x, layer, output_dim, mask_zero = FALSE) {
  table <- layer_weight(layer, "embeddings", c(layer$config[["input_dim"]] %||% NA, output_dim))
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
    move_axis(layer_weight(layer, "embeddings"), 1, 2)
  } else {
    layer_weight(layer, "reverse_embeddings")
  }
  dtype <- if (is.null(reverse_dtype)) kernel$dtype else widened_dtype(reverse_dtype)
  half <- if (is.null(reverse_dtype)) layer$half_dtype else policy_half_dtype(reverse_dtype)
  conform <- function(x) round_to_half(cast_value(x, dtype), half, layer)
  logits <- conform(times_matrix(conform(x), conform(round_for_layer(kernel, layer))))
  if (!is.null(logit_soft_cap)) logits <- conform(tanh(logits / logit_soft_cap) * logit_soft_cap)
  # These keep the dtype that was asked for, whatever the policy.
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
