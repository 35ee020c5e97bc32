# What the layers share. Axes count from 1 here. A size is a number, or a graph value if only the
# run will tell.

# A new value, so that no other use of `x` gets the mask.
with_mask <- function(x, mask, name = NULL) {
  force(mask)
  y <- add_node(list(op = "Identity", name = name), list(x), list(x$type))[[1]]
  y <- with_traits_of(y, x)
  y$mask <- mask
  y
}

# Gives `y`, a new value with the same meaning as `x`, what the layers have noted on that.
with_traits_of <- function(y, x) {
  for (trait in c("mask", "logits", "rounded_to", "missing_ops", "likely_rank", "row_splits")) {
    value <- .subset2(x, trait)
    if (!is.null(value)) assign(trait, value, envir = y)
  }
  y
}

map_values <- function(x, f) map_nest(x, is_value, f)

# Like Keras, the result of a softmax or a sigmoid remembers its input for a cross-entropy.
with_logits <- function(probabilities, logits) {
  probabilities$logits <- logits
  probabilities
}

# A mask that was given as numbers keeps them as `$numbers`, since a few layers use those.
mask_of <- function(x) {
  if (is.null(x) || x$dtype == "bool") {
    return(x)
  }
  mask <- cast_value(x, "bool")
  mask$numbers <- x
  mask
}

mask_numbers <- function(mask, dtype) cast_value(mask$numbers %||% mask, dtype)

# `combine` of the masks that exist, or NULL.
join_masks <- function(masks, combine = `&`) Reduce(combine, Filter(Negate(is.null), masks))

last_size <- function(x) if (is.null(x$shape)) NA else x$shape[[rank_of(x)]]

add_axis <- function(x, axis) graph_op("ExpandDims", x, axis - 1)

squeeze_axes <- function(x, axes) graph_op("Squeeze", x, squeeze_dims = axes - 1)

concat_along <- function(values, axis) {
  if (length(values) == 1) values[[1]] else graph_op("ConcatV2", unname(values), axis - 1)
}

split_evenly <- function(x, count, axis = rank_of(x)) {
  graph_op("Split", axis - 1, x, num_split = count)
}

choose_where <- function(condition, yes, no) graph_op("SelectV2", condition, yes, no)

# Each element `times` times over.
repeat_along <- function(x, axis, times) {
  if (times == 1) {
    return(x)
  }
  sizes <- sizes_of(x)
  sizes[[axis]] <- sizes[[axis]] * times
  multiples <- append(rep(1, rank_of(x)), times, after = axis)
  reshape_to(graph_op("Tile", add_axis(x, axis + 1), multiples), sizes)
}

# Applies `f` to `x` with its channels last. The planner cancels the moves between layers.
with_channels_last <- function(x, data_format, f) {
  if (!is_channels_first(data_format)) {
    return(f(x))
  }
  y <- f(move_axis(x, 2, rank_of(x)))
  move_axis(y, rank_of(y), 2)
}

is_channels_first <- function(data_format) {
  check_choice(data_format, c("channels_last", "channels_first"))
  data_format == "channels_first"
}

# As with_channels_last(), for Keras's and TensorFlow's names of layouts.
in_layout <- function(x, data_format, f) {
  layout <- if (has_channels_first(data_format)) "channels_first" else "channels_last"
  with_channels_last(x, layout, f)
}

has_channels_first <- function(data_format) {
  if (!is.null(data_format) && !grepl("^(channels_(fir|la)st|NC(D?H)?W|N(D?H)?WC)$", data_format)) {
    refuse_argument("data_format", data_format)
  }
  isTRUE(grepl("^NC|first", data_format))
}

spatial_axes <- function(x, data_format = "channels_last") {
  seq_len(rank_of(x) - 2) + 1 + is_channels_first(data_format)
}

# Shapes a weight that has a size for each of `axes`, so that it broadcasts along the others.
along_axes <- function(weight, x, axes) {
  if (is.null(weight)) {
    return(NULL)
  }
  sizes <- replace(rep(1, rank_of(x)), axes, replace(x$shape[axes], is.na(x$shape[axes]), -1))
  sizes <- sizes[seq_along(sizes) >= min(axes, rank_of(x))]
  if (identical(as.double(weight$shape), sizes)) weight else reshape_to(weight, sizes)
}

# The product with a matrix, on the last axis.
times_matrix <- function(x, kernel) {
  graph_op(if (length(x$shape) == 2) "MatMul" else "BatchMatMulV2", x, kernel)
}

plus_bias <- function(x, bias) {
  if (is.null(bias)) x else if (length(bias$shape) == 1) graph_op("BiasAdd", x, bias) else x + bias
}

keras_epsilon <- 1e-7

# The `epsilon` of l2_normalize() that a layer's Keras has by default.
least_squared_norm <- function(layer) if (layer$import$is_keras3) 1e-14 else 1e-12

# For a kind's `weights`: the roles, and a bias unless the config leaves it out.
and_bias <- function(...) function(config) c(..., if (!isFALSE(config[["use_bias"]])) "bias")
