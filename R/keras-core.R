# Dense layers, embeddings, and the layers that start a mask.

core_kinds <- function() {
  einsum_weights <- function(config) c("kernel", if (!is.null(config[["bias_axes"]])) "bias")
  list(
    Dense = keras_kind(keras_dense, and_bias("kernel"), "keeps"),
    EinsumDense = keras_kind(keras_einsum_dense, einsum_weights, ignores = "output_shape"),
    Embedding = keras_kind(keras_embedding, function(config) "embeddings", "own", TRUE),
    Identity = keras_kind(keras_identity, masks = "own", takes_integers = TRUE),
    Masking = keras_kind(keras_masking, masks = "own"),
    Rescaling = keras_kind(keras_rescaling, masks = "own")
  )
}

keras_identity <- function(x, layer, mask = NULL) {
  lapply(flatten_nest(x, is_value), with_mask, if (layer$import$is_keras3) mask)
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

keras_masking <- function(x, mask_value = 0) {
  mask <- reduce_axes("Any", x != mask_value, rank_of(x))
  with_mask(choose_where(add_last_axis(mask), x, 0), mask)
}

keras_rescaling <- function(x, layer, scale, offset = 0, mask = NULL) {
  y <- x * nested_array(layer$config[["scale"]]) + nested_array(layer$config[["offset"]] %||% 0)
  with_mask(y, if (layer$import$is_keras3) mask)
}
