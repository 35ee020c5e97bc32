# Keras 3's products of arrays, and its linear algebra.

product_ops <- function() {
  # `axis` of `y` meets the last of `x`.
  dot_with <- function(axis) {
    promoting(function(x, y) {
      has_scalar <- rank_of(x) == 0 || rank_of(y) == 0
      if (has_scalar) x * y else tensor_dot(x, y, list(-1, max(axis, -rank_of(y))))
    })
  }
  list(
    CDist = promoting(function(x, y) {
      sqrt(reduction("Sum")((add_axis(x, rank_of(x)) - add_axis(y, rank_of(y) - 1))^2, -1))
    }),
    Corrcoef = function(x) {
      centered <- as_wide_float(x) - reduction("Mean")(as_wide_float(x), -1, TRUE)
      products <- matrix_product(centered, centered, adjoint_y = TRUE)
      deviations <- sqrt(graph_op("MatrixDiagPart", products))
      clip_to(products / (add_last_axis(deviations) * deviations), -1, 1)
    },
    Correlate = correlate,
    Cross = cross_product,
    Dot = dot_with(-2),
    Einsum = function(..., subscripts, optimize = NULL) {
      operands <- promote(list(...))
      in_product_dtype(operands, function(operands) einstein_sum(subscripts, operands))
    },
    Inner = dot_with(-1),
    Kron = promoting(kronecker_product),
    Matmul = promoting(function(x, y) {
      if (rank_of(x) == 1 || rank_of(y) == 1) {
        return(dot_with(-2)(x, y))
      }
      in_product_dtype(list(x, y), function(operands) do.call(matrix_product, operands))
    }),
    Outer = promoting(function(x, y) add_last_axis(ravel(x)) * ravel(y)),
    Tensordot = function(x1, x2, axes = 2) {
      promoting(function(x, y) tensor_dot(x, y, axes))(x1, x2)
    },
    Vander = function(x, N = NULL, increasing = FALSE) { # nolint: object_name_linter.
      powers <- count_up_to(N %||% size_of(x, 1))
      if (!increasing) powers <- graph_op("ReverseV2", powers, axes_vector(1))
      bases <- add_last_axis(as_float(x))
      cast_value(bases^cast_value(powers, bases$dtype), x$dtype)
    },
    Vdot = promoting(function(x, y) tensor_dot(ravel(x), ravel(y), 1))
  )
}

linalg_ops <- function() {
  list(
    Cholesky = function(x, upper = FALSE) {
      factor <- graph_op("CheckNumerics", graph_op("Cholesky", x), message = "Cholesky")
      if (upper) adjoint_of(factor) else factor
    },
    CholeskyInverse = function(x, upper = FALSE) {
      inverse <- graph_op("MatrixTriangularSolve", x, identity_like(x), lower = !upper)
      matrix_product(inverse, inverse, !upper, upper)
    },
    Det = function(x) graph_op("MatrixDeterminant", x),
    Eigh = function(x) graph_op("SelfAdjointEigV2", x),
    Inv = function(x) graph_op("MatrixInverse", x),
    Logdet = log_determinant,
    Lstsq = least_squares,
    LuFactor = function(x) {
      factors <- graph_op("Lu", x)
      list(factors[[1]], sort_along(factors[[2]], rank_of(x) - 1)$indices)
    },
    MatrixRank = matrix_rank,
    Norm = array_norm,
    Pinv = pseudo_inverse,
    Qr = function(x, mode = "reduced") {
      graph_op("Qr", x, full_matrices = chosen(c(reduced = FALSE, complete = TRUE), mode))
    },
    Slogdet = function(x) graph_op("LogMatrixDeterminant", x),
    Solve = function(a, b) solve_for(a, b, function(a, b) graph_op("MatrixSolve", a, b)),
    SolveTriangular = function(a, b, lower = FALSE) {
      solve_for(a, b, function(a, b) graph_op("MatrixTriangularSolve", a, b, lower = lower))
    },
    SVD = function(x, full_matrices = TRUE, compute_uv = TRUE) {
      if (!compute_uv) {
        return(singular_values(x))
      }
      parts <- graph_op("Svd", x, full_matrices = full_matrices)
      list(parts[[2]], parts[[1]], adjoint_of(parts[[3]]))
    }
  )
}

# Keras multiplies integers as float32, but int8 into int32.
in_product_dtype <- function(operands, multiply) {
  dtype <- operands[[1]]$dtype
  cast_value(multiply(lapply(operands, as_float)), if (dtype == "int8") "int32" else dtype)
}

matrix_product <- function(x, y, adjoint_x = FALSE, adjoint_y = FALSE) {
  if (rank_of(x) == 2 && rank_of(y) == 2 && !is_complex_dtype(x$dtype)) {
    graph_op("MatMul", x, y, transpose_a = adjoint_x, transpose_b = adjoint_y)
  } else {
    graph_op("BatchMatMulV2", x, y, adj_x = adjoint_x, adj_y = adjoint_y)
  }
}

matrix_transpose <- function(x) swap_axes(x, rank_of(x) - 1:0)

adjoint_of <- function(x) conjugate(matrix_transpose(x))

# `axes` is a count, or those of each operand.
tensor_dot <- function(x, y, axes) {
  if (length(axes) == 1) axes <- list(seq_len(axes) - 1 - axes, seq_len(axes) - 1)
  axes <- Map(axis_of, list(x, y), list_items(axes))
  as_matrix <- function(x, axes) {
    sizes <- sizes_of(x)
    kept <- sizes[setdiff(seq_along(sizes), axes)]
    list(
      rows = reshape_to(move_axes_last(x, axes), list(product_of(kept), product_of(sizes[axes]))),
      sizes = kept
    )
  }
  left <- as_matrix(x, axes[[1]])
  right <- as_matrix(y, axes[[2]])
  y <- graph_op("MatMul", left$rows, right$rows, transpose_b = TRUE)
  reshape_to(y, c(left$sizes, right$sizes))
}

# The engine's Einsum takes one or two operands, and an explicit output.
einstein_sum <- function(equation, operands) {
  sides <- strsplit(paste0(gsub(" ", "", equation, fixed = TRUE), " "), "->", fixed = TRUE)[[1]]
  labels_in <- function(text) regmatches(text, gregexpr("[.]{3}|[A-Za-z]", text))
  inputs <- labels_in(strsplit(paste0(sides[[1]], " "), ",", fixed = TRUE)[[1]])
  all <- unlist(inputs)
  single <- setdiff(all, c("...", all[duplicated(all)]))
  output <- if (length(sides) > 1) {
    labels_in(sides[[2]])[[1]]
  } else {
    c(intersect("...", all), sort(single, method = "radix"))
  }
  spell <- function(labels) paste(labels, collapse = "")
  contract <- function(taken, result) {
    equation <- paste0(paste(vapply(inputs[taken], spell, ""), collapse = ","), "->", spell(result))
    graph_op("Einsum", operands[taken], equation = equation)
  }
  while (length(operands) > 2) {
    result <- intersect(unlist(inputs[1:2]), c("...", output, unlist(inputs[-(1:2)])))
    operands <- c(list(contract(1:2, result)), operands[-(1:2)])
    inputs <- c(list(result), inputs[-(1:2)])
  }
  contract(seq_along(operands), output)
}

kronecker_product <- function(x, y) {
  rank <- max(rank_of(x), rank_of(y))
  x <- add_axes(x, seq_len(rank - rank_of(x)))
  y <- add_axes(y, seq_len(rank - rank_of(y)))
  products <- add_axes(x, 2 * seq_len(rank)) * add_axes(y, 2 * seq_len(rank) - 1)
  reshape_to(products, Map(`*`, sizes_of(x), sizes_of(y)))
}

cross_product <- function(x1, x2, axisa = -1, axisb = -1, axisc = -1, axis = NULL) {
  components <- function(x, own) {
    parts <- unstack_along(x, axis = axis %||% own)
    if (length(parts) == 2) c(parts, 0) else parts
  }
  operands <- promote(list(x1, x2))
  a <- components(operands[[1]], axisa)
  b <- components(operands[[2]], axisb)
  minor <- function(i, j) a[[i]] * b[[j]] - a[[j]] * b[[i]]
  if (!is_value(a[[3]]) && !is_value(b[[3]])) {
    return(minor(1, 2))
  }
  graph_op("Pack", minor(2, 3), minor(3, 1), minor(1, 2), axis = axis %||% axisc)
}

correlate <- function(x1, x2, mode = "valid") {
  is_padded <- chosen(c(valid = FALSE, same = TRUE, full = TRUE), mode)
  operands <- lapply(promote(list(x1, x2)), as_wide_float)
  sizes <- lapply(operands, size_of, 1)
  x <- operands[[1]]
  if (is_padded) x <- pad_with(x, list(list(sizes[[2]] - 1L, sizes[[2]] - 1L)))
  y <- ravel(convolve_with(add_axes(x, c(1, 3)), add_axes(operands[[2]], 2:3)))
  if (mode != "same") {
    return(y)
  }
  slice_block(y, list((do.call(lesser, sizes) - 1) %/% 2), list(do.call(greater, sizes)))
}

# The right side may be vectors.
solve_for <- function(a, b, solve) {
  operands <- alike(a, b)
  a <- operands[[1]]
  b <- operands[[2]]
  if (rank_of(b) < rank_of(a)) squeeze_axes(solve(a, add_last_axis(b)), rank_of(a)) else solve(a, b)
}

singular_values <- function(x) graph_op("Svd", x, compute_uv = FALSE)[[1]]

log_determinant <- function(x) {
  2 * reduction("Sum")(log(real_part(graph_op("MatrixDiagPart", graph_op("Cholesky", x)))), -1)
}

# The share of the greatest singular value that rounding may leave in place of 0.
rounding_share <- function(x) {
  size <- do.call(greater, sizes_of(x, rank_of(x) - 1:0))
  as_tensor(size, x$dtype) * if (x$dtype == "float64") 2^-52 else 2^-23
}

matrix_rank <- function(x, tol = NULL) {
  values <- singular_values(x)
  tol <- tol %||% (rounding_share(x) * reduction("Max")(values, -1, TRUE))
  reduction("Sum")(cast_value(values > tol, "int32"), -1)
}

# `is_kept(values, cutoff)` says which singular values count.
truncated_inverse <- function(x, share, is_kept) {
  parts <- graph_op("Svd", x)
  values <- parts[[1]]
  cutoff <- add_last_axis(share * reduction("Max")(values, -1))
  values <- choose_where(is_kept(values, cutoff), values, Inf)
  matrix_product(parts[[3]] / add_axis(values, rank_of(values)), parts[[2]], adjoint_y = TRUE)
}

pseudo_inverse <- function(x, rcond = NULL) {
  truncated_inverse(x, rcond %||% (10 * rounding_share(x)), `>`)
}

least_squares <- function(a, b, rcond = NULL) {
  solve_for(a, b, function(a, b) {
    if (isTRUE(rcond < 0)) rcond <- if (a$dtype == "float64") 2^-52 else 2^-23
    matrix_product(truncated_inverse(a, rcond %||% rounding_share(a), `>=`), b)
  })
}

vector_norm <- function(x, order, axes) {
  over <- function(op, x) reduce_axes(op, x, axes, keep = TRUE)
  size <- absolute_value(x)
  if (!is_number(order) && !(is.numeric(order) && is.infinite(order))) refuse_argument("ord", order)
  switch(as.character(order),
    `0` = over("Sum", cast_value(size != 0, size$dtype)),
    `1` = over("Sum", size),
    `2` = sqrt(over("Sum", size^2)),
    `Inf` = over("Max", size),
    `-Inf` = over("Min", size),
    over("Sum", size^order)^(1 / order)
  )
}

matrix_norm <- function(x, order, axes) {
  of_sums <- function(op, summed) {
    reduce_axes(op, vector_norm(x, 1, axes[[summed]]), axes[[3 - summed]], keep = TRUE)
  }
  of_spectrum <- function(op) {
    add_axes(reduction(op)(singular_values(move_axes_last(x, axes)), -1), axes)
  }
  switch(as.character(order),
    fro = vector_norm(x, 2, axes),
    `1` = of_sums("Max", 1),
    `-1` = of_sums("Min", 1),
    `Inf` = of_sums("Max", 2),
    `-Inf` = of_sums("Min", 2),
    `2` = of_spectrum("Max"),
    `-2` = of_spectrum("Min"),
    nuc = of_spectrum("Sum"),
    refuse_argument("ord", order)
  )
}

array_norm <- function(x, ord = NULL, axis = NULL, keepdims = FALSE) {
  axes <- reduced_axes(x, axis)
  norm <- if (length(axes) == 2 && !is.null(ord)) matrix_norm else vector_norm
  y <- norm(as_float(x), ord %||% 2, axes)
  if (keepdims) y else squeeze_axes(y, axes)
}
