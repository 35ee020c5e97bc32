# Keras 3's reductions and running totals.

reduction_ops <- function() {
  c(
    kinds_named(c("Amax", "Max"), extreme("Max")),
    kinds_named(c("Amin", "Min"), extreme("Min")),
    list(
      All = reduction("All", as_bool),
      Any = reduction("Any", as_bool),
      Argmax = place_of_extreme("ArgMax"),
      Argmin = place_of_extreme("ArgMin"),
      Average = weighted_average,
      CountNonzero = reduction("Sum", function(x) cast_value(as_bool(x), "int32")),
      Cumprod = running_total("Cumprod"),
      Cumsum = running_total("Cumsum"),
      Diff = differences,
      Logsumexp = log_sum_exp,
      Mean = reduction("Mean", as_float),
      Moments = mean_and_variance,
      # With a `dtype`, Keras leaves `x` as it is.
      Prod = function(x, axis = NULL, keepdims = FALSE, dtype = NULL) {
        reduction("Prod", if (is.null(dtype)) as_accumulator else identity)(x, axis, keepdims)
      },
      Ptp = function(x, axis = NULL, keepdims = FALSE) {
        reduction("Max")(x, axis, keepdims) - reduction("Min")(x, axis, keepdims)
      },
      SegmentMax = segment_reduction("Max"),
      SegmentMin = segment_reduction("Min"),
      SegmentProd = segment_reduction("Prod"),
      SegmentSum = segment_reduction("Sum"),
      Std = square_root_of(variance_along),
      Sum = reduction("Sum", as_accumulator),
      Trapezoid = trapezoid_rule,
      Var = variance_along
    )
  )
}

nan_reduction_ops <- function() {
  replacing <- function(value, f) {
    function(x, axis = NULL, keepdims = FALSE) f(replace_nan(x, value), axis, keepdims)
  }
  # `empty` is the result where all are NaN.
  skipping <- function(value, f, empty) {
    function(x, axis = NULL, keepdims = FALSE) {
      y <- replacing(value, f)(x, axis, keepdims)
      is_empty <- reduction("All")(is_nan(x), axis, keepdims)
      if (is_float_dtype(x$dtype)) choose_where(is_empty, empty, y) else y
    }
  }
  running <- function(op, value) {
    function(x, axis = NULL, dtype = NULL) running_total(op)(nan_to_num(x, value), axis, dtype)
  }
  list(
    Nanargmax = skipping(-Inf, place_of_extreme("ArgMax"), -1),
    Nanargmin = skipping(Inf, place_of_extreme("ArgMin"), -1),
    Nancumprod = running("Cumprod", 1),
    Nancumsum = running("Cumsum", 0),
    Nanmax = skipping(-Inf, extreme("Max"), NaN),
    Nanmean = nan_mean,
    Nanmin = skipping(Inf, extreme("Min"), NaN),
    Nanprod = replacing(1, reduction("Prod", as_accumulator)),
    Nanstd = square_root_of(nan_variance),
    Nansum = replacing(0, reduction("Sum", as_accumulator)),
    Nanvar = nan_variance
  )
}

# `convert(x)` gives the operand the dtype that is reduced.
reduction <- function(op, convert = identity) {
  force(op)
  force(convert)
  function(x, axis = NULL, keepdims = FALSE) {
    reduce_axes(op, convert(x), reduced_axes(x, axis), keepdims)
  }
}

square_root_of <- function(reduce) {
  function(x, axis = NULL, keepdims = FALSE) sqrt(reduce(x, axis, keepdims))
}

extreme <- function(op) {
  function(x, axis = NULL, keepdims = FALSE, initial = NULL) {
    y <- reduction(op, as_number)(x, axis, keepdims)
    if (!is.null(initial)) y <- graph_op(paste0(op, "imum"), alike(y, initial))
    cast_value(y, x$dtype)
  }
}

place_of_extreme <- function(op) {
  function(x, axis = NULL, keepdims = FALSE) {
    axes <- reduced_axes(x, axis)
    # Keras ranks -0 below 0.
    if (is_float_dtype(x$dtype)) x <- choose_where(x == 0 & sign_bit(x), -2^-126, x)
    y <- along_or_flat(as_number(x), axis, function(x, axis) {
      graph_op(op, x, axis - 1, output_type = "int32")
    })
    if (keepdims) add_axes(y, axes) else y
  }
}

running_total <- function(op) {
  function(x, axis = NULL, dtype = NULL) {
    along_or_flat(as_number(as_tensor(x, dtype)), axis, function(x, axis) graph_op(op, x, axis - 1))
  }
}

variance_along <- function(x, axis = NULL, keepdims = FALSE) {
  x <- as_float(x)
  squares <- graph_op("SquaredDifference", x, reduction("Mean")(x, axis, TRUE))
  reduction("Mean")(squares, axis, keepdims)
}

# `synchronized` is for several devices.
mean_and_variance <- function(x, axes, keepdims = FALSE, synchronized = FALSE) {
  list(reduction("Mean")(x, axes, keepdims), variance_along(x, axes, keepdims))
}

log_sum_exp <- function(x, axis = NULL, keepdims = FALSE) {
  axes <- reduced_axes(x, axis)
  top <- reduce_axes("Max", x, axes, keep = TRUE)
  top <- graph_op("StopGradient", choose_where(graph_op("IsFinite", top), top, 0))
  y <- log(reduce_axes("Sum", exp(x - top), axes, keep = TRUE)) + top
  if (keepdims || length(axes) == 0) y else squeeze_axes(y, axes)
}

weighted_average <- function(x, weights = NULL, axis = NULL) {
  if (is.null(weights)) {
    return(reduction("Mean", as_float)(x, axis))
  }
  operands <- promote(list(x, weights), "float")
  x <- operands[[1]]
  weights <- operands[[2]]
  total <- function(x) reduction("Sum")(x, axis)
  if (is.null(axis) || rank_of(weights) == rank_of(x)) {
    total(x * weights) / total(weights)
  } else {
    total(x * along_axes(weights, x, axis_of(x, axis))) / sum(weights)
  }
}

differences <- function(x, n = 1, axis = -1) {
  axis <- axis_of(x, axis)
  op <- if (x$dtype == "bool") "NotEqual" else "Sub"
  for (i in seq_len(unrolled_count(n))) {
    x <- graph_op(op, slice_axis(x, axis, start = 1), slice_axis(x, axis, stop = -1))
  }
  x
}

trapezoid_rule <- function(y, x = NULL, dx = 1, axis = -1) {
  to_last <- function(x) move_axes_last(x, axis_of(x, axis))
  y <- to_last(as_float(y))
  widths <- if (is.null(x)) dx else differences(to_last(as_tensor(x, y$dtype)))
  heights <- 0.5 * (slice_axis(y, rank_of(y), start = 1) + slice_axis(y, rank_of(y), stop = -1))
  reduce_axes("Sum", heights * widths, rank_of(y))
}

segment_reduction <- function(op) {
  function(data, segment_ids, num_segments = NULL, sorted = FALSE) {
    data <- as_tensor(data)
    ids <- as_ids(segment_ids)
    if (sorted) {
      return(graph_op(paste0("Segment", op), data, ids))
    }
    # Keras's sum counts the distinct ids.
    count <- num_segments %||%
      if (op == "Sum") size_of(graph_op("Unique", ids)[[1]], 1) else max(ids) + 1
    graph_op(paste0("UnsortedSegment", op), data, ids, count)
  }
}

nan_mean <- function(x, axis = NULL, keepdims = FALSE) {
  x <- as_float(x)
  total <- function(x) reduction("Sum")(x, axis, keepdims)
  total(replace_nan(x, 0)) / total(cast_value(!is_nan(x), x$dtype))
}

nan_variance <- function(x, axis = NULL, keepdims = FALSE) {
  x <- as_float(x)
  total <- function(x) reduction("Sum")(x, axis, keepdims)
  deviations <- choose_where(is_nan(x), 0, x - nan_mean(x, axis, TRUE))
  total(deviations^2) / total(cast_value(!is_nan(x), x$dtype))
}
