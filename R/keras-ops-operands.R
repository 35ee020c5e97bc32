# The operands of operations: Python's constants as graph values, and Keras 3's promotion of dtypes.

holds_values <- function(x) is_value(x) || is.list(x) && any(vapply(x, holds_values, NA))

# Turns each rectangular nest of lists of constants into an array.
stack_constants <- function(x) {
  if (!is.list(x) || length(x) == 0) {
    return(x)
  }
  x <- lapply(x, stack_constants)
  first <- x[[1]]
  is_alike <- function(item) {
    is.atomic(item) && !is.null(item) && identical(attributes(item), attributes(first)) &&
      is.character(item) == is.character(first)
  }
  if (!is.null(names(x)) || !is.null(attr(first, "dtype")) || !all(vapply(x, is_alike, NA))) {
    return(x)
  }
  array(t(matrix(unlist(x), ncol = length(x))), c(length(x), dim(first)))
}

# The items of what was a list in Python. One tensor stands for a list of it.
list_items <- function(x) {
  if (is_value(x)) {
    list(x)
  } else if (length(dim(x)) > 1) {
    asplit(x, 1)
  } else {
    as.list(x)
  }
}

# With `is_weak`, a Python number is "int" or "float", which gives way to any dtype of its kind.
operand_dtype <- function(x, is_weak = FALSE) {
  if (is_value(x)) {
    return(x$dtype)
  }
  if (holds_values(x)) {
    return(result_dtype(vapply(x, operand_dtype, "", is_weak = TRUE)))
  }
  kinds <- c(logical = "bool", integer = "int", double = "float", character = "string")
  dtype <- attr(x, "dtype") %||% kinds[[typeof(unlist(x) %||% double())]]
  if (!dtype %in% c("int", "float")) {
    widened_dtype(dtype)
  } else if (is_weak && is.null(dim(x))) {
    dtype
  } else {
    paste0(dtype, if (dtype == "int" && any(abs(unlist(x)) >= 2^31)) 64 else 32)
  }
}

# As `convert_to_tensor()`.
as_tensor <- function(x, dtype = NULL) {
  dtype <- dtype %||% operand_dtype(x)
  if (is_value(x)) {
    return(cast_value(x, dtype))
  }
  if (holds_values(x)) {
    return(graph_op("Pack", unname(lapply(x, as_tensor, dtype))))
  }
  x <- nested_array(x)
  attr(x, "dtype") <- NULL
  if (!grepl("int|bool", dtype)) {
    return(graph_constant(x, dtype))
  }
  # JSON's numbers are read as doubles.
  if (any(abs(x) > 2^53)) refuse_argument("constant", "an integer beyond 2^53")
  cast_value(graph_constant(trunc(x), "int64"), dtype)
}

# For each dtype, those that it is promoted to next.
promotion_lattice <- list(
  bool = "int", int = c("uint8", "int8"), uint8 = c("int16", "uint16"),
  uint16 = c("int32", "uint32"), uint32 = c("int64", "uint64"), uint64 = "float", int8 = "int16",
  int16 = "int32", int32 = "int64", int64 = "float", float = "float32",
  float32 = c("float64", "complex64"), float64 = "complex128", complex64 = "complex128"
)

wider_dtypes <- function(dtype) {
  unique(c(dtype, unlist(lapply(promotion_lattice[[dtype]], wider_dtypes))))
}

# As `keras.backend.result_type()`.
result_dtype <- function(dtypes) {
  dtype <- unique(dtypes)
  if (identical(dtype, c("float32", "float"))) dtype <- "float32"
  if (length(dtype) > 1) {
    common <- Reduce(intersect, lapply(dtype, wider_dtypes))
    if (length(common) == 0) abort_thaw("dtype", "Can't combine the dtypes {dtype}.")
    dtype <- common[[which.max(lengths(lapply(common, wider_dtypes)))]]
  }
  resolved <- c(int = "int32", float = "float32", uint64 = "uint32", complex128 = "complex64")
  if (dtype %in% names(resolved)) resolved[[dtype]] else dtype
}

# The operands in one dtype, which is `at_least` that. Python's numbers are weak in arithmetic, and
# are int32 or float32 elsewhere.
promote <- function(operands, at_least = NULL, is_weak = FALSE) {
  dtype <- result_dtype(c(vapply(operands, operand_dtype, "", is_weak), at_least))
  unname(lapply(operands, function(x) as_tensor(if (is_weak) x else as_tensor(x), dtype)))
}

# `f`, with its two operands promoted.
promoting <- function(f, ...) {
  force(f)
  options <- list(...)
  function(x1, x2) do.call(f, do.call(promote, c(list(list(x1, x2)), options)))
}

# TensorFlow promotes nothing: constants take the dtype of the first tensor.
alike <- function(...) {
  operands <- list(...)
  dtype <- operand_dtype(Find(holds_values, operands) %||% operands[[1]])
  unname(lapply(operands, function(x) if (is_value(x)) x else as_tensor(x, dtype)))
}

# As as_float(), but int64 becomes float64.
as_wide_float <- function(x) if (x$dtype == "int64") cast_value(x, "float64") else as_float(x)

# What sums and products are computed in.
as_accumulator <- function(x) {
  cast_value(x, switch(x$dtype,
    bool = ,
    int8 = ,
    int16 = "int32",
    uint8 = ,
    uint16 = "uint32",
    x$dtype
  ))
}

as_bool <- function(x) as_tensor(as_tensor(x), "bool")

as_ids <- function(x) {
  x <- as_tensor(x)
  if (x$dtype == "int64") x else cast_value(x, "int32")
}

# A vector of sizes, from a number, an array, a list of numbers and scalars, or one tensor.
as_sizes <- function(x) {
  if (is_value(x)) {
    return(cast_value(if (identical(x$shape, integer())) add_axis(x, 1) else x, "int32"))
  }
  sizes_vector(lapply(x, cast_value, "int32"))
}

# The least and the greatest finite value. For 64-bit integers, the nearest doubles inside them.
dtype_range <- function(dtype) {
  floats <- c(
    float16 = 65504, bfloat16 = (2 - 2^-7) * 2^127, float32 = (2 - 2^-23) * 2^127,
    float64 = .Machine$double.xmax
  )
  if (dtype %in% names(floats)) {
    return(c(-1, 1) * floats[[dtype]])
  }
  is_signed <- startsWith(dtype, "int")
  bits <- if (dtype == "bool") 1 else strtoi(sub("u?int", "", dtype)) - is_signed
  c(-is_signed * 2^bits, 2^bits - max(1, 2^(bits - 53)))
}

is_complex_dtype <- function(dtype) startsWith(dtype, "complex")

axis_of <- function(x, axis) python_axes(axis, rank_of(x))

# NULL stands for all axes.
reduced_axes <- function(x, axis) if (is.null(axis)) seq_len(rank_of(x)) else axis_of(x, axis)

product_of <- function(sizes) Reduce(`*`, sizes, 1)

ravel <- function(x) reshape_to(x, list(if (anyNA(x$shape)) -1 else prod(x$shape)))

# `f(x, axis)`, with the axis counted from 1. With none, `x` is flattened first.
along_or_flat <- function(x, axis, f) if (is.null(axis)) f(ravel(x), 1) else f(x, axis_of(x, axis))

permute_axes <- function(x, axes) {
  is_in_order <- identical(as.integer(axes), seq_len(rank_of(x)))
  if (is_in_order) x else graph_op("Transpose", x, axes_vector(axes))
}

move_axes_last <- function(x, axes) permute_axes(x, c(setdiff(seq_len(rank_of(x)), axes), axes))

# Gives `x` axes of size 1 at those places of the result.
add_axes <- function(x, axes) Reduce(add_axis, sort(axes), x)

# `start:stop:step` on one axis, as Python counts.
slice_axis <- function(x, axis, start = NULL, stop = NULL, step = NULL) {
  slice <- list(start = start, stop = stop, step = step)
  python_index(x, c(rep(list(list()), axis - 1), list(slice)))
}

count_up_to <- function(count) graph_op("Range", 0L, as_tensor(count, "int32"), 1L)

lesser <- function(x, y) if (holds_values(list(x, y))) graph_op("Minimum", x, y) else pmin(x, y)

greater <- function(x, y) if (holds_values(list(x, y))) graph_op("Maximum", x, y) else pmax(x, y)
