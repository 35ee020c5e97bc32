# Shapes and axes of graph values. Axes count from 1 here. A size is a number, or a graph value if
# it is unknown before the run.

rank_of <- function(x) {
  if (is.null(x$shape)) abort_thaw("shape", "The rank of its input is not known.")
  length(x$shape)
}

# Converts Python's axes, which count from 0 and may be negative.
python_axes <- function(axes, rank) {
  axes <- as.integer(unlist(axes))
  if (any(axes < -rank | axes >= rank)) {
    abort_thaw("shape", "Rank {rank} has no axis {toString(axes)}.")
  }
  axes %% rank + 1L
}

axes_vector <- function(axes) array(as.integer(axes) - 1L, length(axes))

size_of <- function(x, axis) {
  size <- x$shape[[axis]]
  if (is.na(size)) graph_op("GatherV2", graph_op("Shape", x), axis - 1, 0) else size
}

sizes_of <- function(x, axes = seq_len(rank_of(x))) lapply(axes, size_of, x = x)

sizes_vector <- function(sizes) {
  if (any(vapply(sizes, is_value, NA))) {
    graph_op("Pack", unname(as.list(sizes)))
  } else {
    array(as.integer(unlist(sizes)), length(sizes))
  }
}

# Adds an EnsureShape if `sizes` says more than shape inference found.
with_known_sizes <- function(x, sizes) {
  known <- vapply(sizes, function(size) if (is_value(size) || size < 0) NA_real_ else size, 0)
  adds_sizes <- is.null(x$shape) || any(is.na(x$shape) & !is.na(known))
  if (adds_sizes) graph_op("EnsureShape", x, shape = unname(known)) else x
}

# The sizes of `x` that are known now, and -1 for the others.
known_or_free <- function(x) replace(x$shape, is.na(x$shape), -1)

reshape_to <- function(x, sizes) {
  with_known_sizes(graph_op("Reshape", x, sizes_vector(sizes)), sizes)
}

filled_with <- function(value, sizes, dtype) {
  with_known_sizes(graph_op("Fill", sizes_vector(sizes), graph_constant(value, dtype)), sizes)
}

add_last_axis <- function(x) graph_op("ExpandDims", x, -1)

reduce_axes <- function(op, x, axes, keep = FALSE) {
  graph_op(op, x, axes_vector(axes), keep_dims = keep)
}
