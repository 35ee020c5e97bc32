# What LAPACK and TensorFlow would do differently. The expected values are TensorFlow 2.19's.

factor_with <- function(op, x, ..., dtype = "float64") {
  outputs <- graph_op(op, graph_input("x", dim(x), dtype), ...)
  if (is_value(outputs)) outputs <- list(outputs)
  names(outputs) <- paste0("y", seq_along(outputs))
  unname(run_model(build_model(outputs), list(x = x)))
}

with_element <- function(row, column, value) {
  replace(rbind(c(4, 1, 0), c(1, 3, 1), c(0, 1, 2)), cbind(row, column), value)
}

test_that("a matrix with two equal rows is singular", {
  # 49 times its reciprocal is not 1.
  x <- rbind(c(49, 3, 5), c(1, 7, 2), c(49, 3, 5))
  expect_error(factor_with("MatrixInverse", x), "not invertible", class = "thaw_argument_error")
  expect_identical(factor_with("LogMatrixDeterminant", x), list(0, -Inf))
  scales <- c(1e-200, 1, 1e200)
  expect_equal(factor_with("MatrixInverse", diag(scales))[[1]] * scales, diag(3))
})

test_that("complex pivots are compared by their modulus", {
  lu <- factor_with("Lu", rbind(c(3 + 3i, 1), c(5, 2)), dtype = "complex128")
  expect_equal(lu, list(rbind(c(5, 2), c(0.6 + 0.6i, -0.2 - 1.2i)), array(1:0)))
})

test_that("NaN and infinity are neither hidden nor iterated on", {
  for (value in c(NaN, Inf)) {
    expect_true(all(is.nan(unlist(factor_with("Svd", with_element(3, 2, value))))))
    expect_true(all(is.nan(factor_with("MatrixInverse", with_element(1, 3, value))[[1]])))
    expect_true(all(is.nan(factor_with("Qr", with_element(3, 2, value))[[1]])))
    expect_error(
      factor_with("SelfAdjointEigV2", with_element(3, 2, value)), "NaN or infinity",
      class = "thaw_argument_error"
    )
    # Only the lower triangle is read.
    values <- factor_with("SelfAdjointEigV2", with_element(1, 3, value))[[1]]
    expect_equal(c(values), 3 + c(-1, 0, 1) * sqrt(3))
  }
  expect_error(factor_with("MatrixInverse", with_element(1, 1, NaN)), "not invertible")
  expect_identical(factor_with("LogMatrixDeterminant", with_element(3, 2, Inf)), list(-1, Inf))
  right <- rbind(c(1, 0, 1), c(2, 0, 1))
  solution <- factor_with("MatrixTriangularSolve", rbind(c(1, 0), c(1, 0)), right)
  expect_identical(solution[[1]], rbind(c(1, 0, 1), c(Inf, NaN, NaN)))
})

test_that("the largest element of a vector is real and positive", {
  largest <- function(vectors) apply(vectors, 2, function(x) x[[which.max(abs(x))]])
  x <- matrix(complex(real = sin(1:25)^3, imaginary = cos((1:25)^2)), 5)
  eigen <- factor_with("SelfAdjointEigV2", x, dtype = "complex128")
  svd <- factor_with("Svd", x[1:3, ], dtype = "complex128")
  expect_equal(Arg(c(largest(eigen[[2]]), largest(svd[[3]]))), numeric(8))
  expect_equal(svd[[2]] %*% (c(svd[[1]]) * Conj(t(svd[[3]]))), x[1:3, ])
})

test_that("a matrix without columns has an identity for its full factor", {
  empty <- matrix(0, 3, 0)
  expect_equal(factor_with("Qr", empty, full_matrices = TRUE)[[1]], diag(3))
  expect_equal(factor_with("Svd", empty, full_matrices = TRUE)[[2]], diag(3))
})
