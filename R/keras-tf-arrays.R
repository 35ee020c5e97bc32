# TensorFlow's functions that make, reshape and index arrays.

tf_array_functions <- function() {
  filled <- function(value) function(x, dtype = "float32") broadcast_to(as_tensor(value, dtype), x)
  filled_like <- function(value) {
    function(x, dtype = NULL, optimize = TRUE) {
      as_tensor(graph_op(value, as_tensor(x)), dtype)
    }
  }
  stack <- function(x, axis = 0) graph_op("Pack", do.call(alike, list_items(x)), axis = axis)
  list(
    concat = function(x, axis) {
      xs <- do.call(alike, list_items(x))
      if (length(xs) == 1) xs[[1]] else graph_op("ConcatV2", xs, axis)
    },
    ensure_shape = function(x, shape) {
      graph_op("EnsureShape", x, shape = vapply(shape, function(size) as.double(size %||% NA), 0))
    },
    expand_dims = function(x, axis) graph_op("ExpandDims", as_tensor(x), c(axis)),
    fill = function(x, value) broadcast_to(value, x),
    linspace = function(x, stop, num, axis = 0) {
      ends <- alike(x, stop)
      if (!is_float_dtype(ends[[1]]$dtype)) ends <- lapply(ends, cast_value, "float64")
      evenly_spaced(ends[[1]], ends[[2]], num, axis)
    },
    ones = filled(TRUE),
    ones_like = filled_like("OnesLike"),
    pad = function(x, paddings, mode = "CONSTANT", constant_values = 0) {
      pad_with(as_tensor(x), paddings, mode, constant_values)
    },
    parallel_stack = stack,
    range = function(x, limit = NULL, delta = 1L, dtype = NULL) {
      range_of(promote(c(if (is.null(limit)) list(0L, x) else list(x, limit), list(delta))), dtype)
    },
    `repeat` = repeat_elements,
    reshape = reshape_as,
    sequence_mask = function(x, maxlen = NULL, dtype = "bool") {
      places <- cast_value(count_up_to(maxlen %||% greater(max(x), 0)), x$dtype)
      cast_value(places < add_last_axis(x), dtype)
    },
    split = function(x, num_or_size_splits, axis = 0, num = NULL) {
      parts <- num_or_size_splits
      if (is_number(parts) && is.null(dim(parts))) {
        return(split_at(x, parts, axis))
      }
      split_by_sizes(x, parts, axis, unrolled_count(num %||% length(size_items(parts)), "num"))
    },
    squeeze = squeeze_some,
    stack = stack,
    tile = function(x, multiples) {
      x <- as_tensor(x)
      y <- graph_op("Tile", x, as_sizes(multiples))
      if (is_value(multiples)) y else with_known_sizes(y, Map(`*`, sizes_of(x), multiples))
    },
    transpose = function(x, perm = NULL, conjugate = FALSE) {
      if (holds_values(perm)) refuse_argument("perm", perm)
      transpose_axes(if (conjugate) conjugate(x) else x, perm)
    },
    unstack = unstack_along,
    zeros = filled(FALSE),
    zeros_like = filled_like("ZerosLike")
  )
}

# A list of numbers and scalars, from that or from one vector.
size_items <- function(x) {
  if (is_value(x)) as_values(unstack_along(as_sizes(x))) else as.list(x)
}

tf_indexing_functions <- function() {
  where <- function(op) {
    function(condition, x = NULL, y = NULL) {
      if (is.null(x)) graph_op("Where", condition) else graph_op(op, condition, alike(x, y))
    }
  }
  gather <- function(x, indices, validate_indices = NULL, axis = batch_dims, batch_dims = 0) {
    graph_op("GatherV2", as_tensor(x), as_ids(indices), axis, batch_dims = batch_dims)
  }
  list(
    `__operators__.getitem` = function(x, slice_spec = NULL) get_item(x, slice_spec),
    batch_gather = function(x, indices) {
      gather(x, indices, batch_dims = rank_of(as_tensor(indices)) - 1)
    },
    boolean_mask = boolean_mask,
    compat.v1.where = where("Select"),
    gather = gather,
    gather_nd = gather_points,
    nn.embedding_lookup = function(x, ids, partition_strategy = "mod", validate_indices = TRUE,
                                   max_norm = NULL) {
      if (is.list(x)) refuse_argument("params", "several tensors")
      rows <- gather(x, ids)
      if (is.null(max_norm)) {
        return(rows)
      }
      axes <- setdiff(seq_len(rank_of(rows)), seq_len(rank_of(as_tensor(ids))))
      rows * max_norm / greater(safe_length(reduce_axes("Sum", rows^2, axes, TRUE)), max_norm)
    },
    one_hot = function(x, depth, on_value = NULL, off_value = NULL, axis = -1, dtype = NULL) {
      dtype <- dtype %||% operand_dtype(on_value %||% off_value %||% 1)
      levels <- lapply(list(on_value %||% 1, off_value %||% 0), as_tensor, dtype)
      graph_op("OneHot", x, depth, levels, axis = axis)
    },
    slice = function(x, begin, size) slice_block(x, begin, size),
    strided_slice = function(x, begin, end, strides = NULL, begin_mask = 0, end_mask = 0,
                             ellipsis_mask = 0, new_axis_mask = 0, shrink_axis_mask = 0) {
      begin <- as_value(as_sizes(begin))
      graph_op(
        "StridedSlice", as_tensor(x), begin, as_sizes(end),
        if (is.null(strides)) graph_op("OnesLike", begin) else as_sizes(strides),
        begin_mask = begin_mask, end_mask = end_mask, ellipsis_mask = ellipsis_mask,
        new_axis_mask = new_axis_mask, shrink_axis_mask = shrink_axis_mask
      )
    },
    where = where("SelectV2")
  )
}

# As `tf.gather_nd()`.
gather_points <- function(x, indices, batch_dims = 0, bad_indices_policy = "") {
  indices <- as_ids(indices)
  rank <- rank_of(indices)
  sizes <- replace(sizes_of(indices), rank, 1)
  batch_indices <- lapply(seq_len(min(batch_dims, rank)), function(axis) {
    places <- cast_value(count_up_to(sizes[[axis]]), indices$dtype)
    broadcast_to(add_axes(places, seq_len(rank)[-axis]), sizes)
  })
  indices <- concat_along(c(batch_indices, list(indices)), rank)
  graph_op("GatherNd", as_tensor(x), indices, bad_indices_policy = bad_indices_policy)
}
