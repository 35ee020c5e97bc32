# Keras 3's operations that sort, search and count.

ordering_ops <- function() {
  sorter <- function(part) {
    function(x, axis = -1) along_or_flat(x, axis, function(x, axis) sort_along(x, axis)[[part]])
  }
  quantiles <- function(whole, skips_nan) {
    function(x, q, axis = NULL, method = "linear", keepdims = FALSE) {
      q <- as_tensor(q, "float32")
      quantiles_along(as_float(x), q / whole, axis, method, keepdims, skips_nan)
    }
  }
  median <- function(skips_nan) {
    function(x, axis = NULL, keepdims = FALSE) {
      quantiles(1, skips_nan)(x, 0.5, axis, "linear", keepdims)
    }
  }
  list(
    Argsort = sorter("indices"),
    Bincount = function(x, weights = NULL, minlength = 0) {
      dtype <- if (is.null(weights)) "int32" else promote(list(x, weights))[[1]]$dtype
      bin_counts(x, as_tensor(weights %||% 1L, dtype), minlength)
    },
    Digitize = function(x, bins) {
      if (holds_values(bins)) refuse_argument("bins", bins)
      graph_op("Bucketize", as_accumulator(x), boundaries = as.double(bins))
    },
    Histogram = histogram_of,
    InTopK = function(targets, predictions, k) {
      graph_op("InTopKV2", as_tensor(predictions), as_ids(targets), k)
    },
    IsIn = function(x1, x2, assume_unique = FALSE, invert = FALSE) {
      operands <- promote(list(x1, x2))
      is_in <- reduction("Any")(add_last_axis(operands[[1]]) == ravel(operands[[2]]), -1)
      if (invert) !is_in else is_in
    },
    Median = median(FALSE),
    Nanmedian = median(TRUE),
    Nanpercentile = quantiles(100, TRUE),
    Nanquantile = quantiles(1, TRUE),
    Nonzero = nonzero_indices,
    Percentile = quantiles(100, FALSE),
    # As a layer, Keras's stores `method` and then always interpolates.
    Quantile = function(x, q, axis = NULL, method = "linear", keepdims = FALSE) {
      quantiles(1, FALSE)(x, q, axis, "linear", keepdims)
    },
    SearchSorted = function(sorted_sequence, values, side = "left") {
      operands <- alike(sorted_sequence, values)
      places <- search_sorted(operands[[1]], ravel(operands[[2]]), side)
      reshape_to(places, sizes_of(operands[[2]]))
    },
    Sort = sorter("values"),
    TopK = function(x, k, sorted = TRUE) graph_op("TopKV2", x, k, sorted = sorted),
    Unique = unique_values
  )
}

# The `values` in order, and their `indices`. Equal ones keep their order.
sort_along <- function(x, axis, is_ascending = TRUE) {
  reversal <- if (is_float_dtype(x$dtype)) "Neg" else "Invert"
  flip <- function(x) if (is_ascending) graph_op(reversal, x) else x
  last <- rank_of(x)
  sorted <- graph_op("TopKV2", flip(move_axis(as_number(x), axis, last)), size_of(x, axis))
  restore <- function(y) with_known_sizes(move_axis(y, last, axis), sizes_of(x))
  list(values = restore(cast_value(flip(sorted[[1]]), x$dtype)), indices = restore(sorted[[2]]))
}

# Along the last axis, with the others in common.
search_sorted <- function(sequences, values, side, out_type = "int32") {
  op <- chosen(c(left = "LowerBound", right = "UpperBound"), side)
  as_rows <- function(x) reshape_to(x, c(-1, sizes_of(x, rank_of(x))))
  places <- graph_op(op, as_rows(sequences), as_rows(values), out_type = out_type)
  reshape_to(places, sizes_of(values))
}

# The axes of `q` come first in the result.
quantiles_along <- function(x, q, axis, method, keepdims, skips_nan) {
  axes <- reduced_axes(x, axis)
  sizes <- sizes_of(x)
  rows <- reshape_to(move_axes_last(x, axes), list(-1, product_of(sizes[axes])))
  count <- reduce_axes("Sum", cast_value(!is_nan(rows), "float64"), 2, keep = TRUE)
  sorted <- sort_along(replace_nan(rows, Inf), 2)$values
  last <- greater(count - 1, 0)
  place <- last * cast_value(ravel(q), "float64")
  at <- function(place) {
    graph_op("GatherV2", sorted, cast_value(clip_to(place, 0, last), "int32"), 1, batch_dims = 1)
  }
  y <- chosen(name = "method", value = method, list(
    lower = function() at(floor(place)),
    higher = function() at(ceiling(place)),
    nearest = function() at(round(place)),
    midpoint = function() 0.5 * (at(floor(place)) + at(ceiling(place))),
    linear = function() {
      lower <- greater(ceiling(place) - 1, 0)
      share <- cast_value(lesser(lower + 1, last) - place, x$dtype)
      at(lower + 1) * (1 - share) + at(lower) * share
    }
  ))()
  is_lacking <- reduce_axes(if (skips_nan) "All" else "Any", is_nan(rows), 2, keep = TRUE)
  kept <- if (keepdims) replace(sizes, axes, 1) else sizes[setdiff(seq_along(sizes), axes)]
  reshape_to(t(choose_where(is_lacking, NaN, y)), c(sizes_of(q), kept))
}

nonzero_indices <- function(x) {
  places <- cast_value(graph_op("Where", as_bool(x)), "int32")
  graph_op("Unpack", places, num = rank_of(x), axis = 1)
}

# The sums of `weights` by the ids in each row of `x`.
bin_counts <- function(x, weights, minlength = 0, maxlength = NULL) {
  x <- cast_value(x, "int32")
  size <- greater(greater(max(x), -1) + 1, minlength)
  if (!is.null(maxlength)) size <- lesser(size, maxlength)
  weights <- graph_op("BroadcastTo", weights, graph_op("Shape", x))
  graph_op("DenseBincount", x, size, weights)
}

histogram_of <- function(x, bins = 10, range = NULL) {
  limits <- if (is.null(range)) list(min(x), max(x)) else lapply(range, as_tensor, x$dtype)
  edges <- evenly_spaced(as_float(limits[[1]]), as_float(limits[[2]]), bins + 1)
  edges <- cast_value(edges, x$dtype)
  places <- search_sorted(slice_axis(edges, 1, 1, -1), x, "right")
  is_inside <- cast_value(x >= limits[[1]] & x <= limits[[2]], x$dtype)
  list(graph_op("UnsortedSegmentSum", is_inside, places, bins), edges)
}

unique_values <- function(x, sorted = TRUE, return_index = FALSE, return_inverse = FALSE,
                          return_counts = FALSE, axis = NULL, size = NULL, fill_value = NULL) {
  along_or_flat(x, axis, function(items, along) {
    found <- graph_op("UniqueWithCountsV2", items, axes_vector(along))
    count <- size_of(found[[1]], along)
    firsts <- graph_op("UnsortedSegmentMin", count_up_to(size_of(items, along)), found[[2]], count)
    order <- if (sorted) lexical_order(move_axis(found[[1]], along, 1)) else count_up_to(count)
    inverse <- graph_op("GatherV2", graph_op("InvertPermutation", order), found[[2]], 0)
    arrange <- function(y, axis, fill) {
      y <- graph_op("GatherV2", y, order, axis - 1)
      if (is.null(size)) {
        return(y)
      }
      borders <- replace(matrix(0, rank_of(y), 2), cbind(axis, 2), size)
      slice_axis(pad_with(y, borders, value = fill), axis, stop = size)
    }
    list(
      arrange(found[[1]], along, fill_value %||% 0),
      arrange(firsts, 1, 1),
      if (is.null(axis)) reshape_to(inverse, sizes_of(x)) else inverse,
      arrange(found[[3]], 1, 0)
    )[c(TRUE, return_index, return_inverse, return_counts)]
  })
}

# The order of the slices on the first axis, by a stable sort on each element from last to first.
lexical_order <- function(x) {
  columns <- reshape_to(x, c(sizes_of(x, 1), product_of(sizes_of(x)[-1])))
  start <- count_up_to(size_of(x, 1))
  graph_scan(columns, start, axis = 2, reverse = TRUE, function(order, column) {
    by_column <- sort_along(graph_op("GatherV2", column, order, 0), 1)$indices
    list(state = graph_op("GatherV2", order, by_column, 0))
  })$state
}
