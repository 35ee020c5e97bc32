# The attention layers.

attention_kinds <- function() {
  projections <- function(config) {
    inner <- c("query", "key", if (isTRUE(config[["use_gate"]])) "gate", "value", "output")
    roles <- and_bias("kernel")(config)
    paste0(rep(inner, each = length(roles)), "/", roles)
  }
  # Keras 2 records the shapes that it was built for. Flash attention gives the same numbers.
  harmless <- c("query_shape", "key_shape", "value_shape", "flash_attention")
  heads <- keras_kind(keras_multi_head_attention, projections, "own", ignores = harmless)
  scales <- function(config) {
    c(
      if (isTRUE(config[["use_scale"]])) "scale",
      if (identical(config[["score_mode"]], "concat")) "concat_score_weight"
    )
  }
  scored <- function(...) keras_kind(keras_attention, scales, "own", ...)
  c(
    kinds_named(c("MultiHeadAttention", "GroupedQueryAttention", "GroupQueryAttention"), heads),
    list(AdditiveAttention = scored(implied = list(use_scale = TRUE)), Attention = scored())
  )
}

# A matrix of each query step's index minus each value step's.
step_distances <- function(query, value) {
  steps <- function(x) graph_op("Range", 0L, size_of(x, 2), 1L)
  add_last_axis(steps(query)) - steps(value)
}

# Grouped attention says `num_query_heads` for `num_heads`, and `head_dim` for `key_dim`.
keras_multi_head_attention <- function(query, value, key = value, layer, query_mask = query$mask,
                                       value_mask = value$mask, key_mask = key$mask,
                                       attention_mask = NULL, return_attention_scores = FALSE,
                                       use_causal_mask = FALSE, training = NA, dropout = 0,
                                       num_heads = num_query_heads, num_query_heads = NA,
                                       num_key_value_heads = num_heads, key_dim = head_dim,
                                       head_dim = NA, value_dim = key_dim, output_shape = NULL,
                                       attention_axes = NULL, use_bias = TRUE, use_gate = FALSE,
                                       sliding_window = NULL) {
  spread <- function(mask, axis) if (!is.null(mask)) graph_op("ExpandDims", mask_of(mask), axis)
  mask <- join_masks(list(
    spread(query_mask, -1), spread(value_mask, -2),
    if (!identical(key_mask, value_mask)) spread(key_mask, -2),
    if (use_causal_mask) add_axis(step_distances(query, value) >= 0, 1),
    if (!is.null(sliding_window)) add_axis(abs(step_distances(query, value)) < sliding_window, 1),
    mask_of(if (!is.null(attention_mask)) as_value(nested_array(attention_mask)))
  ))
  is_keras3 <- layer$import$is_keras3
  # Keras 3 puts this layer's activity penalty on its projections instead.
  layer$skips_activity <- is_keras3 && layer$class == "MultiHeadAttention"
  heads <- list(
    project_heads(query, "query", layer, c(num_heads, key_dim)),
    project_heads(key, "key", layer, c(num_key_value_heads, key_dim)),
    project_heads(value, "value", layer, c(num_key_value_heads, value_dim))
  )
  rank <- rank_of(heads[[1]])
  # In grouped attention, several heads of the query share one of the key and the value.
  sharing <- heads[[1]]$shape[[rank - 1]] / heads[[2]]$shape[[rank - 1]]
  heads[2:3] <- lapply(heads[2:3], repeat_along, rank - 1, sharing)

  labels <- attention_labels(rank, python_axes(attention_axes %||% seq_len(rank - 3), rank - 1))
  if (!is_keras3) mask <- mask$numbers %||% mask
  mask <- with_head_axes(mask, length(labels$scores), labels$count)
  # Keras 3 uses its Softmax layer only where dot_product_attention() can't serve.
  is_plain <- dropout == 0 && !return_attention_scores && rank == 4
  method <- if (!is_keras3) "lower" else if (is_plain) "replace" else "zero"
  weigh <- function(x) masked_softmax(x, mask, rank_of(x) - seq_len(labels$count) + 1, method)
  score <- function(x) einsum_of(list(heads[[2]], x), labels[c("source", "target")], labels$scores)
  scale <- 1 / sqrt(last_size(heads[[1]]))
  scores <- if (method == "replace" && !is.null(layer$half_dtype)) {
    products <- score(heads[[1]])
    in_float32(weigh(products * scale))
  } else {
    weigh(score(heads[[1]] * scale))
  }
  dropped <- keras_dropout(scores, layer, dropout, training = training)
  y <- einsum_of(list(dropped, heads[[3]]), labels[c("scores", "source")], labels$target)
  if (use_gate) {
    y <- y * graph_op("Sigmoid", project_heads(query, "gate", layer, c(num_heads, value_dim)))
  }
  y <- project_heads(y, "output", layer, output_shape %||% last_size(query), bound = 2)
  c(with_mask(y, mask_of(query_mask)), if (return_attention_scores) scores)
}

# Gives a mask the rank of scores that attend over `count` axes.
with_head_axes <- function(mask, rank, count) {
  while (!is.null(mask) && rank_of(mask) < rank) {
    mask <- graph_op("ExpandDims", mask, -min(2 * count, rank_of(mask)) - 1)
  }
  mask
}

# An inner dense layer, which replaces the last `bound` axes of `x` with axes of these `sizes`.
project_heads <- function(x, inner, layer, sizes, bound = 1) {
  kernel <- layer_weight(layer, paste0(inner, "/kernel"), c(utils::tail(x$shape, bound), sizes))
  free <- letters[seq_len(rank_of(x) - bound)]
  own <- LETTERS[seq_len(rank_of(kernel))]
  y <- einsum_of(list(x, kernel), list(c(free, own[1:bound]), own), c(free, own[-(1:bound)]))
  bias <- layer_weight(layer, paste0(inner, "/bias"), sizes)
  if (!is.null(bias)) y <- y + bias
  if (layer$import$is_keras3) penalize_activity(layer, list(y))
  y
}

# Letters for the axes of the query's heads (`target`), the key's and value's (`source`) and the
# `scores`, when `count` of them are attended over.
attention_labels <- function(rank, axes) {
  target <- letters[seq_len(rank)]
  source <- replace(target, axes, LETTERS[axes])
  scores <- c(target[-c(axes, rank)], target[axes], source[axes])
  list(target = target, source = source, scores = scores, count = length(axes))
}

# Luong's and Bahdanau's forms. `x` is a list of the query, the value and perhaps the key.
keras_attention <- function(x, layer, mask = NULL, training = NA, return_attention_scores = FALSE,
                            use_causal_mask = FALSE, causal = FALSE, use_scale = FALSE,
                            score_mode = "dot", dropout = 0) {
  masks <- lapply(if (is_several(mask)) mask else lapply(x, .subset2, "mask"), mask_of)
  scores <- attention_scores(x[[1]], x[[length(x)]], layer, score_mode)
  allowed <- join_masks(list(
    if (!is.null(masks[[2]])) graph_op("ExpandDims", masks[[2]], -2),
    if (causal || use_causal_mask) step_distances(x[[1]], x[[2]]) >= 0
  ))
  scores <- keras_dropout(masked_softmax(scores, allowed), layer, dropout, training = training)
  y <- graph_op("BatchMatMulV2", scores, x[[2]])
  if (!is.null(masks[[1]])) y <- choose_where(add_last_axis(masks[[1]]), y, 0)
  c(with_mask(y, masks[[1]]), if (return_attention_scores) scores)
}

attention_scores <- function(query, key, layer, score_mode) {
  check_choice(score_mode, c("dot", "concat"))
  scaled <- function(x, role = "scale", shape = integer()) {
    weight <- layer_weight(layer, role, shape)
    if (is.null(weight)) x else x * weight
  }
  if (layer$class == "Attention" && score_mode == "dot") {
    return(scaled(graph_op("BatchMatMulV2", query, key, adj_y = TRUE)))
  }
  sums <- graph_op("ExpandDims", query, -2) + graph_op("ExpandDims", key, -3)
  if (layer$class == "AdditiveAttention") {
    reduce_axes("Sum", scaled(tanh(sums), shape = last_size(query)), rank_of(sums))
  } else {
    scaled(reduce_axes("Sum", tanh(scaled(sums)), rank_of(sums)), "concat_score_weight")
  }
}
