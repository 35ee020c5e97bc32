# The attention layers.

attention_kinds <- function() {
  projections <- function(config) {
    inner <- c("query", "key", if (isTRUE(config[["use_gate"]])) "gate", "value", "output")
    roles <- and_bias("kernel")(config)
    paste0(rep(inner, each = length(roles)), "/", roles)
  }
  # The weights' shapes say all that these do.
  sizes <- c(
    "num_heads", "key_dim", "value_dim", "head_dim", "num_query_heads", "num_key_value_heads",
    "output_shape", "query_shape", "key_shape", "value_shape", "use_bias", "flash_attention"
  )
  heads <- keras_kind(keras_multi_head_attention, projections, "own", ignores = sizes)
  scales <- function(config) {
    c(
      if (isTRUE(config[["use_scale"]])) "scale",
      if (identical(config[["score_mode"]], "concat")) "concat_score_weight"
    )
  }
  c(
    kinds_named(c("MultiHeadAttention", "GroupedQueryAttention", "GroupQueryAttention"), heads),
    kinds_named(c("Attention", "AdditiveAttention"), keras_kind(keras_attention, scales, "own"))
  )
}

# A matrix of how far each step of the query lies after each step of the value.
step_distances <- function(query, value) {
  steps <- function(x) graph_op("Range", 0L, size_of(x, 2), 1L)
  add_last_axis(steps(query)) - steps(value)
}

keras_multi_head_attention <- function(query, value, key = value, layer, query_mask = query$mask,
                                       value_mask = value$mask, key_mask = key$mask,
                                       attention_mask = NULL, return_attention_scores = FALSE,
                                       use_causal_mask = FALSE, training = NA, dropout = 0,
                                       attention_axes = NULL, use_gate = FALSE,
                                       sliding_window = NULL) {
  spread <- function(mask, axis) if (!is.null(mask)) graph_op("ExpandDims", mask_of(mask), axis)
  mask <- join_masks(list(
    spread(query_mask, -1), spread(value_mask, -2),
    if (!identical(key_mask, value_mask)) spread(key_mask, -2),
    if (use_causal_mask) add_axis(step_distances(query, value) >= 0, 1),
    if (!is.null(sliding_window)) add_axis(abs(step_distances(query, value)) < sliding_window, 1),
    mask_of(if (!is.null(attention_mask)) as_value(nested_array(attention_mask)))
  ))
  if (layer$import$is_keras3 && layer$class == "MultiHeadAttention") {
    # It leaves its activity penalty to its inner layers.
    layer$skips_activity <- TRUE
    # And it takes the masks off the inputs, for the layers that use them later too.
    for (input in list(query, value, key)) input$mask <- NULL
  }
  heads <- Map(project_heads, list(query, key, value), c("query", "key", "value"), list(layer))
  rank <- rank_of(heads[[1]])
  # In grouped attention, several heads of the query share one of the key and the value.
  sharing <- heads[[1]]$shape[[rank - 1]] / heads[[2]]$shape[[rank - 1]]
  heads[2:3] <- lapply(heads[2:3], repeat_along, rank - 1, sharing)

  labels <- attention_labels(rank, python_axes(attention_axes %||% seq_len(rank - 3), rank - 1))
  scaled <- heads[[1]] * (1 / sqrt(last_size(heads[[1]])))
  scores <- einsum_of(list(heads[[2]], scaled), labels[c("source", "target")], labels$scores)
  mask <- with_head_axes(mask, rank_of(scores), labels$count)
  zeroes <- layer$import$is_keras3 && (dropout > 0 || return_attention_scores || rank != 4)
  scores <- masked_softmax(scores, mask, rank_of(scores) - seq_len(labels$count) + 1, zeroes)
  dropped <- keras_dropout(scores, layer, dropout, training = training)
  y <- einsum_of(list(dropped, heads[[3]]), labels[c("scores", "source")], labels$target)
  if (use_gate) y <- y * graph_op("Sigmoid", project_heads(query, "gate", layer))
  c(
    with_mask(project_heads(y, "output", layer, 2), mask_of(query_mask)),
    if (return_attention_scores) scores
  )
}

# Gives a mask the rank of scores that attend over `count` axes.
with_head_axes <- function(mask, rank, count) {
  while (!is.null(mask) && rank_of(mask) < rank) {
    mask <- graph_op("ExpandDims", mask, -min(2 * count, rank_of(mask)) - 1)
  }
  mask
}

# An inner dense layer, which sums over the last `bound` axes of `x`.
project_heads <- function(x, inner, layer, bound = 1) {
  kernel <- layer_weight(layer, paste0(inner, "/kernel"))
  free <- letters[seq_len(rank_of(x) - bound)]
  own <- LETTERS[seq_len(rank_of(kernel))]
  y <- einsum_of(list(x, kernel), list(c(free, own[1:bound]), own), c(free, own[-(1:bound)]))
  bias <- layer_weight(layer, paste0(inner, "/bias"), kernel$shape[-(1:bound)])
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
  scaled <- function(x, role = "scale") {
    if (is.null(layer$weights[[role]])) x else x * layer_weight(layer, role)
  }
  if (layer$class == "Attention" && score_mode == "dot") {
    return(scaled(graph_op("BatchMatMulV2", query, key, adj_y = TRUE)))
  }
  sums <- graph_op("ExpandDims", query, -2) + graph_op("ExpandDims", key, -3)
  if (layer$class == "AdditiveAttention") {
    reduce_axes("Sum", scaled(tanh(sums)), rank_of(sums))
  } else {
    scaled(reduce_axes("Sum", tanh(scaled(sums)), rank_of(sums)), "concat_score_weight")
  }
}
