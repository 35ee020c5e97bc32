# TensorFlow's functions of `tf.math` and `tf.linalg` that are more than one operator.

tf_math_functions <- function() {
  divide <- function(x, y) {
    operands <- alike(x, y)
    is_wide <- grepl("int(32|64)", operands[[1]]$dtype)
    if (is_wide) operands <- lapply(operands, cast_value, "float64")
    operands[[1]] / operands[[2]]
  }
  casts <- c(
    to_complex128 = "complex128", to_complex64 = "complex64",
    to_double = "float64", to_float = "float32", to_int32 = "int32", to_int64 = "int64"
  )
  c(
    lapply(casts, function(dtype) function(x) cast_value(x, dtype)),
    kinds_named(c("math.divide", "math.truediv"), divide),
    list(
      cast = function(x, dtype) as_tensor(as_tensor(x), dtype),
      clip_by_global_norm = function(x, clip_norm, use_norm = global_norm(x)) {
        scale <- clip_norm / greater(use_norm, clip_norm)
        c(lapply(list_items(x), `*`, scale), list(use_norm))
      },
      clip_by_norm = function(x, clip_norm, axes = NULL) {
        x * clip_norm / greater(safe_length(reduction("Sum")(x^2, axes, TRUE)), clip_norm)
      },
      clip_by_value = function(x, clip_value_min, clip_value_max) {
        do.call(clip_to, alike(x, clip_value_min, clip_value_max))
      },
      convert_to_tensor = function(x, dtype = NULL, dtype_hint = NULL) as_tensor(x, dtype),
      debugging.assert_all_finite = function(x, message = msg, msg = "") {
        graph_op("CheckNumerics", x, message = message)
      },
      div = function(x, y) {
        operands <- alike(x, y)
        graph_op(if (grepl("int", operands[[1]]$dtype)) "FloorDiv" else "RealDiv", operands)
      },
      dtypes.complex = complex_from,
      dtypes.saturate_cast = cast_saturating,
      histogram_fixed_width_bins = function(x, value_range, nbins = 100, dtype = "int32") {
        ends <- unstack_along(as_tensor(value_range, x$dtype), 2)
        bins <- floor(nbins * as_float((x - ends[[1]]) / (ends[[2]] - ends[[1]])))
        cast_value(clip_to(bins, 0, nbins - 1), "int32")
      },
      linalg.global_norm = global_norm,
      math.abs = absolute_value,
      math.accumulate_n = function(x, shape = NULL, tensor_dtype = NULL) graph_op("AddN", x),
      math.angle = complex_angle,
      math.conj = conjugate,
      math.erfcinv = function(x) -graph_op("Ndtri", 0.5 * x) * sqrt(0.5),
      math.imag = imaginary_part,
      math.is_non_decreasing = function(x) all(differences(ravel(x)) >= 0),
      math.is_strictly_increasing = function(x) all(differences(ravel(x)) > 0),
      math.l2_normalize = function(x, axis = NULL, epsilon = 1e-12) {
        l2_normalize(x, reduced_axes(x, axis), epsilon)
      },
      math.lbeta = function(x) reduction("Sum")(lgamma(x), -1) - lgamma(reduction("Sum")(x, -1)),
      math.log_sigmoid = function(x) -graph_op("Softplus", -x),
      math.logical_xor = function(x, y) graph_op("NotEqual", alike(x, y)),
      math.polyval = function(coeffs, x) {
        terms <- do.call(alike, c(list(x), list_items(coeffs)))
        Reduce(function(total, term) term + total * terms[[1]], terms[-1], full_like(terms[[1]], 0))
      },
      math.real = real_part,
      math.reciprocal_no_nan = function(x) graph_op("DivNoNan", 1, x),
      math.scalar_mul = function(scalar, x) graph_op("Mul", alike(scalar, x)),
      math.sigmoid = function(x) with_logits(graph_op("Sigmoid", x), x),
      to_bfloat16 = function(x, layer) round_to_half(cast_value(x, "float32"), "bfloat16", layer)
    )
  )
}

global_norm <- function(x) sqrt(Reduce(`+`, lapply(list_items(x), function(x) sum(x^2))))

# The square root of a sum of squares, with a gradient of 0 at 0.
safe_length <- function(squares) {
  choose_where(squares > 0, sqrt(choose_where(squares > 0, squares, 1)), squares)
}

tf_reduction_functions <- function() {
  ops <- c(
    all = "All", any = "Any", euclidean_norm = "EuclideanNorm", max = "Max", mean = "Mean",
    min = "Min", prod = "Prod", sum = "Sum"
  )
  place_of <- function(op) {
    function(x, axis = 0, output_type = "int64") graph_op(op, x, axis, output_type = output_type)
  }
  sorter <- function(part) {
    function(x, axis = -1, direction = "ASCENDING", stable = FALSE) {
      is_ascending <- chosen(c(ASCENDING = TRUE, DESCENDING = FALSE), direction)
      sort_along(x, axis_of(x, axis), is_ascending)[[part]]
    }
  }
  # `scale(counts)` is what each segment's sum is divided by.
  scaled_segments <- function(scale) {
    function(x, segment_ids, num_segments) {
      total <- function(x) graph_op("UnsortedSegmentSum", x, as_ids(segment_ids), num_segments)
      total(x) / scale(greater(total(full_like(x, 1)), 1))
    }
  }
  c(
    stats::setNames(lapply(ops, reduction), paste0("math.reduce_", names(ops))),
    kinds_named(c("arg_max", "math.argmax"), place_of("ArgMax")),
    kinds_named(c("arg_min", "math.argmin"), place_of("ArgMin")),
    list(
      argsort = sorter("indices"),
      compat.v1.math.in_top_k = function(x, targets, k) graph_op("InTopKV2", x, as_ids(targets), k),
      math.bincount = function(x, weights = NULL, minlength = 0, maxlength = NULL, dtype = "int32",
                               axis = 0, binary_output = FALSE) {
        weights <- if (is.null(weights)) as_tensor(1, dtype) else as_tensor(weights)
        flatten <- function(x) if (axis == 0 && rank_of(x) > 0) ravel(x) else x
        counts <- bin_counts(flatten(x), flatten(weights), minlength, maxlength)
        if (binary_output) lesser(counts, 1) else counts
      },
      math.count_nonzero = function(x, axis = NULL, keepdims = FALSE, dtype = "int64") {
        is_set <- x != graph_op("ZerosLike", x)
        cast_value(reduction("Sum")(cast_value(is_set, "int64"), axis, keepdims), dtype)
      },
      math.in_top_k = function(x, predictions, k) graph_op("InTopKV2", predictions, as_ids(x), k),
      math.reduce_logsumexp = log_sum_exp,
      math.reduce_std = square_root_of(variance_along),
      math.reduce_variance = variance_along,
      math.unsorted_segment_mean = scaled_segments(identity),
      math.unsorted_segment_sqrt_n = scaled_segments(sqrt),
      math.zero_fraction = function(x) mean(x == 0),
      searchsorted = function(x, values, side = "left", out_type = "int32") {
        operands <- alike(x, values)
        search_sorted(operands[[1]], operands[[2]], side, out_type)
      },
      sort = sorter("values")
    )
  )
}

tf_linalg_functions <- function() {
  norm <- function(x, ord = "euclidean", axis = NULL, keepdims = FALSE) {
    axes <- reduced_axes(x, axis)
    is_euclidean <- ord %in% c("euclidean", "fro")
    of_axes <- if (length(axis) == 2 && !is_euclidean) matrix_norm else vector_norm
    y <- cast_value(of_axes(x, if (is_euclidean) 2 else ord, axes), x$dtype)
    if (keepdims) y else squeeze_axes(y, axes)
  }
  list(
    einsum = function(x, equation = NULL) {
      if (is.null(equation)) abort_lost_operands("Einsum")
      einstein_sum(equation, do.call(alike, list_items(x)))
    },
    eye = function(num_rows, num_columns = num_rows, batch_shape = NULL, dtype = "float32") {
      ones <- cast_value(add_last_axis(count_up_to(num_rows)) == count_up_to(num_columns), dtype)
      if (is.null(batch_shape)) {
        return(ones)
      }
      broadcast_to(ones, c(size_items(batch_shape), sizes_of(ones)))
    },
    linalg.adjoint = adjoint_of,
    linalg.cholesky_solve = function(x, rhs) {
      solve <- function(y, ...) graph_op("MatrixTriangularSolve", x, y, lower = TRUE, ...)
      solve(solve(rhs), adjoint = TRUE)
    },
    linalg.diag = one_operator(
      "MatrixDiagV3", k = 0, num_rows = -1, num_cols = -1, padding_value = 0
    ),
    linalg.diag_part = one_operator("MatrixDiagPartV3", k = 0, padding_value = 0),
    linalg.eigvalsh = function(x) graph_op("SelfAdjointEigV2", x, compute_v = FALSE)[[1]],
    linalg.expm = matrix_exponential,
    linalg.logdet = log_determinant,
    linalg.lstsq = one_operator("MatrixSolveLs", l2_regularizer = 0),
    linalg.lu_matrix_inverse = function(x, perm, validate_args = FALSE) {
      lu_solve(x, perm, broadcast_to(identity_like(x), sizes_of(x)))
    },
    linalg.lu_reconstruct = function(x, perm, validate_args = FALSE) {
      upper <- graph_op("MatrixBandPart", x, 0, -1)
      take_matrix_rows(matrix_product(lu_lower(x), upper), sort_along(perm, rank_of(perm))$indices)
    },
    linalg.lu_solve = lu_solve,
    linalg.matmul = tf_matmul,
    linalg.matrix_rank = function(x, tol = NULL) matrix_rank(x, tol),
    linalg.matrix_transpose = function(x, conjugate = FALSE) {
      if (conjugate) adjoint_of(x) else matrix_transpose(x)
    },
    linalg.matvec = function(x, b, transpose_a = FALSE, adjoint_a = FALSE, a_is_sparse = FALSE,
                             b_is_sparse = FALSE) {
      operands <- alike(x, b)
      y <- tf_matmul(operands[[1]], add_last_axis(operands[[2]]), transpose_a, FALSE, adjoint_a)
      squeeze_axes(y, rank_of(y))
    },
    linalg.normalize = function(x, ord = "euclidean", axis = NULL) {
      size <- norm(x, ord, axis, keepdims = TRUE)
      list(x / size, size)
    },
    linalg.pinv = pseudo_inverse,
    linalg.set_diag = one_operator("MatrixSetDiagV3", k = 0),
    linalg.svd = function(x, full_matrices = FALSE, compute_uv = TRUE) {
      if (compute_uv) graph_op("Svd", x, full_matrices = full_matrices) else singular_values(x)
    },
    linalg.trace = function(x) reduction("Sum")(graph_op("MatrixDiagPart", x), -1),
    norm = norm,
    # A sparse input is held as a dense one.
    sparse.sparse_dense_matmul = function(x, b, adjoint_a = FALSE, adjoint_b = FALSE) {
      tf_matmul(x, b, adjoint_a = adjoint_a, adjoint_b = adjoint_b)
    },
    tensordot = function(x, b, axes) do.call(tensor_dot, c(alike(x, b), list(axes)))
  )
}

# The hints about sparseness change no result.
tf_matmul <- function(x, b, transpose_a = FALSE, transpose_b = FALSE, adjoint_a = FALSE,
                      adjoint_b = FALSE, a_is_sparse = FALSE, b_is_sparse = FALSE) {
  operands <- Map(alike(x, b), c(transpose_a, transpose_b), f = function(x, is_transposed) {
    if (is_transposed) conjugate(x) else x
  })
  matrix_product(operands[[1]], operands[[2]], transpose_a || adjoint_a, transpose_b || adjoint_b)
}

identity_like <- function(x) cast_value(diagonal_numbers(x) == 0, x$dtype)

lu_lower <- function(x) choose_where(diagonal_numbers(x) < 0, x, identity_like(x))

take_matrix_rows <- function(x, rows) {
  graph_op("GatherV2", x, rows, rank_of(x) - 2, batch_dims = rank_of(rows) - 1)
}

lu_solve <- function(x, perm, rhs, validate_args = FALSE) {
  rhs <- take_matrix_rows(as_tensor(rhs, x$dtype), perm)
  halfway <- graph_op("MatrixTriangularSolve", lu_lower(x), rhs)
  graph_op("MatrixTriangularSolve", x, halfway, lower = FALSE)
}

# By scaling and squaring. It carries exp(x) - I, which loses no digits while `x` is small.
matrix_exponential <- function(x) {
  squarings <- 32
  small <- cast_value(x, if (is_complex_dtype(x$dtype)) "complex128" else "float64") / 2^squarings
  square <- matrix_product(small, small)
  start <- small + square / 2 + matrix_product(square, small) / 6
  excess <- graph_scan(count_up_to(squarings), start, function(excess, step) {
    list(state = 2 * excess + matrix_product(excess, excess))
  })$state
  cast_value(excess + identity_like(excess), x$dtype)
}
