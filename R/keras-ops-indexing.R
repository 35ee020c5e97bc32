# Keras 3's operations that pick elements out, or put them in.

indexing_ops <- function() {
  list(
    GetItem = function(x, key = NULL) get_item(x, key),
    MultiHot = function(x, num_classes = NULL, axis = -1, dtype = NULL, num_tokens = NULL) {
      hot <- one_hot(x, num_classes %||% num_tokens, axis, dtype)
      extreme("Max")(hot, min(1, rank_of(x) - 1))
    },
    OneHot = one_hot,
    Scatter = function(indices, values, shape) {
      graph_op("ScatterNd", as_tensor(indices, "int32"), as_tensor(values), as_sizes(shape))
    },
    ScatterUpdate = scatter_update,
    Slice = function(x, start_indices, shape) slice_block(x, start_indices, shape),
    SliceUpdate = update_block,
    Take = function(x, indices, axis = NULL) {
      along_or_flat(as_tensor(x), axis, function(x, axis) {
        graph_op("GatherV2", x, from_either_end(indices, size_of(x, axis)), axis - 1)
      })
    },
    TakeAlongAxis = function(x, indices, axis = NULL) {
      along_or_flat(as_tensor(x), axis, function(x, axis) take_along(x, as_ids(indices), axis))
    },
    UnravelIndex = function(indices, shape) {
      # Keras takes the sizes in the other order unless the indices are a vector.
      sizes <- if (rank_of(indices) == 1) rev(shape) else c(shape)
      strides <- cumprod(c(1, sizes))
      rev(lapply(seq_along(sizes), function(i) (indices %/% strides[[i]]) %% sizes[[i]]))
    }
  )
}

diagonal_ops <- function() {
  diagonal_matrix <- function(x, k = 0) graph_op("MatrixDiagV3", x, k, -1, -1, 0)
  list(
    Diag = function(x, k = 0) if (rank_of(x) == 1) diagonal_matrix(x, k) else diagonal_of(x, k),
    Diagflat = function(x, k = 0) diagonal_matrix(ravel(x), k),
    Diagonal = diagonal_of,
    Trace = function(x, offset = 0, axis1 = 0, axis2 = 1) {
      reduction("Sum", as_accumulator)(diagonal_of(x, offset, axis1, axis2), -1)
    },
    Tril = function(x, k = 0) choose_where(diagonal_numbers(x) <= k, x, as_tensor(0, x$dtype)),
    Triu = function(x, k = 0) choose_where(diagonal_numbers(x) >= k, x, as_tensor(0, x$dtype))
  )
}

# `x[key]`, as TensorFlow takes it.
get_item <- function(x, key) {
  x <- as_tensor(x)
  if (is_value(key) && key$dtype == "bool") {
    return(boolean_mask(x, key))
  }
  as_index <- function(item) {
    if (is.list(item)) {
      lapply(item, as_index)
    } else if (is.numeric(item)) {
      clamp <- .Machine$integer.max
      min(max(item, -clamp), clamp)
    } else {
      cast_value(item, "int32")
    }
  }
  python_index(x, as_index(if (is.array(key)) as.list(key) else key))
}

boolean_mask <- function(x, mask, axis = 0) {
  x <- as_tensor(x)
  mask <- as_bool(mask)
  sizes <- sizes_of(x)
  axes <- axis + seq_len(rank_of(mask))
  flat <- reshape_to(x, append(sizes[-axes], list(product_of(sizes[axes])), after = axis))
  graph_op("GatherV2", flat, squeeze_axes(graph_op("Where", ravel(mask)), 2), axis)
}

one_hot <- function(x, num_classes, axis = -1, dtype = NULL) {
  levels <- lapply(c(1, 0), as_tensor, dtype %||% "float32")
  graph_op("OneHot", as_ids(x), num_classes, levels, axis = axis)
}

from_either_end <- function(indices, size) {
  indices <- as_ids(indices)
  choose_where(indices < 0, indices + cast_value(size, indices$dtype), indices)
}

take_along <- function(x, indices, axis) {
  rank <- rank_of(x)
  x <- move_axis(x, axis, rank)
  indices <- move_axis(from_either_end(indices, size_of(x, rank)), axis, rank)
  others <- Map(sizes_of(x)[-rank], sizes_of(indices)[-rank], f = function(own, wanted) {
    if (is_value(own)) choose_where(own == 1, wanted, own) else if (own == 1) wanted else own
  })
  spread <- function(x) broadcast_to(x, c(others, sizes_of(x, rank)))
  y <- graph_op("GatherV2", spread(x), spread(indices), rank - 1, batch_dims = rank - 1)
  move_axis(y, rank, axis)
}

slice_block <- function(x, starts, sizes) {
  y <- graph_op("Slice", as_tensor(x), as_sizes(starts), as_sizes(sizes))
  with_stated_sizes(y, as_shape(sizes))
}

# As in XLA, a block that would stick out is moved inside.
update_block <- function(x, start_indices, updates) {
  operands <- alike(x, updates)
  room <- graph_op("Shape", operands[[1]]) - graph_op("Shape", operands[[2]])
  before <- clip_to(as_value(as_sizes(start_indices)), 0, room)
  borders <- graph_op("Pack", before, room - before, axis = 1)
  is_new <- graph_op("Pad", full_like(operands[[2]], TRUE, "bool"), borders)
  y <- choose_where(is_new, graph_op("Pad", operands[[2]], borders), operands[[1]])
  with_known_sizes(y, sizes_of(operands[[1]]))
}

scatter_update <- function(x, indices, updates, reduction = NULL) {
  operands <- alike(x, updates)
  x <- operands[[1]]
  indices <- as_ids(indices)
  if (!identical(reduction, "mul")) {
    ops <- c(none = "Update", add = "Add", max = "Max", min = "Min")
    op <- chosen(ops, reduction %||% "none", "reduction")
    return(graph_op(paste0("TensorScatter", op), x, indices, operands[[2]]))
  }
  indexed <- sizes_of(x, seq_len(known_size(indices, rank_of(indices))))
  places <- reshape_to(count_up_to(product_of(indexed)), indexed)
  ids <- graph_op("GatherNd", places, indices)
  factors <- graph_op("UnsortedSegmentProd", operands[[2]], ids, product_of(indexed))
  x * reshape_to(factors, sizes_of(x))
}

# For each element of the matrices in `x`, how far it is above the main diagonal.
diagonal_numbers <- function(x) {
  places <- lapply(sizes_of(x, rank_of(x) - 1:0), count_up_to)
  places[[2]] - add_last_axis(places[[1]])
}

diagonal_of <- function(x, offset = 0, axis1 = 0, axis2 = 1) {
  x <- move_axes_last(x, axis_of(x, c(axis1, axis2)))
  x <- slice_axis(x, rank_of(x) - (offset < 0), start = abs(offset))
  graph_op("MatrixDiagPart", x)
}
