# Layers that join a list of inputs. Keras 2 and Keras 3 treat their masks differently.

merging_kinds <- function() {
  kind <- function(build, masks = "own") keras_kind(build, masks = masks, takes_integers = TRUE)
  in_turn <- function(combine) function(inputs, masks) Reduce(combine, inputs)
  list(
    Add = kind(keras_merge(in_turn(`+`))),
    Average = kind(keras_merge(function(inputs, masks) Reduce(`+`, inputs) / length(inputs))),
    Concatenate = kind(keras_concatenate),
    Dot = kind(keras_dot, "drops"),
    Maximum = kind(keras_merge(masked_extreme("Maximum"))),
    Minimum = kind(keras_merge(masked_extreme("Minimum"))),
    Multiply = kind(keras_merge(masked_product)),
    Subtract = kind(keras_merge(in_turn(`-`)))
  )
}

merge_inputs <- function(x, layer) {
  inputs <- unname(flatten_nest(x, is_value))
  if (length(unique(dtypes_of(inputs))) > 1) cast_inputs(inputs, layer_dtype(layer)) else inputs
}

merged_mask <- function(masks, layer) {
  if (!layer$import$is_keras3) {
    join_masks(masks)
  } else if (!any(vapply(masks, is.null, NA))) {
    join_masks(masks, `|`)
  }
}

# `combine(inputs, masks)` gets the masks that Keras 3 applies, shaped to broadcast.
keras_merge <- function(combine) {
  force(combine)
  function(x, layer) {
    inputs <- merge_inputs(x, layer)
    mask <- merged_mask(lapply(inputs, .subset2, "mask"), layer)
    rank <- max(vapply(inputs, rank_of, 0L))
    inputs <- lapply(inputs, function(x) {
      while (rank_of(x) < rank) x <- add_axis(x, 2)
      x
    })
    masks <- lapply(inputs, function(x) {
      if (layer$import$is_keras3 && !is.null(x$mask)) add_last_axis(x$mask)
    })
    with_mask(combine(inputs, masks), mask)
  }
}

masked_product <- function(inputs, masks) {
  terms <- Map(function(x, mask) if (is.null(mask)) x else choose_where(mask, x, 1), inputs, masks)
  y <- Reduce(`*`, terms)
  if (any(vapply(masks, is.null, NA))) y else choose_where(join_masks(masks, `|`), y, 0)
}

# Maximum or Minimum, which ignore an input where it is masked.
masked_extreme <- function(op) {
  function(inputs, masks) {
    y <- inputs[[1]]
    seen <- masks[[1]]
    for (i in seq_along(inputs)[-1]) {
      x <- if (is.null(masks[[i]])) inputs[[i]] else choose_where(masks[[i]], inputs[[i]], y)
      y <- graph_op(op, if (is.null(seen)) y else choose_where(seen, y, x), x)
      seen <- if (!is.null(seen) && !is.null(masks[[i]])) seen | masks[[i]]
    }
    y
  }
}

keras_concatenate <- function(x, layer, axis = -1) {
  inputs <- merge_inputs(x, layer)
  masks <- lapply(inputs, .subset2, "mask")
  if (axis == -1 && length(inputs) > 1) {
    return(with_mask(graph_op("ConcatV2", inputs, -1), merged_mask(masks, layer)))
  }
  rank <- rank_of(inputs[[1]])
  axis <- python_axes(axis, rank)
  mask <- if (axis == rank) {
    merged_mask(masks, layer)
  } else if (!all(vapply(masks, is.null, NA))) {
    all_steps <- function(x) filled_with(TRUE, sizes_of(x, seq_len(rank - 1)), "bool")
    concat_along(lapply(inputs, function(x) x$mask %||% all_steps(x)), axis)
  }
  with_mask(concat_along(inputs, axis), mask)
}

keras_dot <- function(x, layer, axes, normalize = FALSE) {
  inputs <- merge_inputs(x, layer)
  axes <- Map(function(x, axis) python_axes(axis, rank_of(x)), inputs, axes)
  if (normalize) inputs <- Map(l2_normalize, inputs, axes, least_squared_norm(layer))
  # "Y" is the batch, and "Z" the axis that is summed over.
  labels <- Map(inputs, axes, list(letters, LETTERS), f = function(x, axis, alphabet) {
    replace(alphabet[seq_len(rank_of(x))], c(1, axis), c("Y", "Z"))
  })
  y <- einsum_of(inputs, labels, setdiff(unlist(labels), "Z"))
  if (rank_of(y) == 1) add_last_axis(y) else y
}

# `labels` has a letter for each axis of each input, and `result` for each of the result's.
einsum_of <- function(inputs, labels, result) {
  terms <- vapply(labels, paste, "", collapse = "")
  equation <- paste0(paste(terms, collapse = ","), "->", paste(result, collapse = ""))
  graph_op("Einsum", unname(inputs), equation = equation)
}
