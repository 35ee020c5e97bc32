numbers <- matrix(c(0.15, 0.4, 0.65, 0.8, 0.35, 0.7), 2, 3)

expect_as_in_r <- function(f, value = numbers, dtype = "float64") {
  got <- evaluate(f(graph_input("x", dim(value), dtype)), x = value)
  expect_equal(as.vector(got), as.vector(f(value)), tolerance = 1e-6, label = deparse1(f))
}

test_that("operators give R's answers", {
  for (name in names(binary_ops)[1:13]) {
    operator <- get(name)
    expect_as_in_r(function(x) operator(x - 0.5, 3))
    expect_as_in_r(function(x) operator(0.3, x))
  }
  expect_as_in_r(function(x) (-x)^2 + (+x))
  expect_as_in_r(function(x) x > 0.2 & !(x > 0.7) | x == 0.15)
  expect_as_in_r(function(x) x * (x > 0.5) + sum(x > 0.5) * 0L / 2L * 0 > -1, dtype = "float32")
  expect_as_in_r(function(x) x / 2L, matrix(1:4, 2), "int32")
})

test_that("mathematical functions give R's answers", {
  others <- c("abs", "sign", "log", "log2", "log10", "cospi", "sinpi", "tanpi", "trigamma")
  for (name in c(setdiff(names(math_ops), "acosh"), others, "cumsum", "cumprod")) {
    f <- get(name)
    expect_as_in_r(function(x) f(x))
  }
  expect_as_in_r(function(x) acosh(x + 1) + log(x, 3))
  expect_as_in_r(function(x) round(x / 3, 2) + round(5 * x) + trunc(-4 * x))
  expect_error(cummax(graph_input("x", 2)), "cummax", class = "thaw_unsupported_error")
})

test_that("summaries are over all axes", {
  for (f in list(sum, prod, max, min, range, mean)) expect_as_in_r(function(x) f(x))
  expect_as_in_r(function(x) max(x, 2 * x, c(1, 3)))
  expect_as_in_r(function(x) any(x > 0.7) & !all(x > 0.7))
  expect_close(evaluate(sum(graph_input("x", NULL)), x = numbers), sum(numbers))
  expect_error(sum(graph_input("x", 2), na.rm = TRUE), class = "thaw_argument_error")
})

test_that("variables serve as graph values", {
  w <- get_variable(variable_store(), "w", shape = 2, initializer = c(1, -2))
  x <- graph_input("x", c(NA, 2))
  expect_equal(evaluate(w * x + abs(w) - sum(w), x = matrix(3, 1, 2)), matrix(c(5, -3), 1))
  expect_close(evaluate(regularize_l1_l2(1, 2)(w)), 13)
})

test_that("matrices are transposed and multiplied as in R", {
  expect_identical(dim(t(graph_input("x", c(NA, 3)))), c(3L, NA))
  expect_as_in_r(function(x) t(x))
  expect_identical(dim(t(get_variable(variable_store(), "w", shape = 3))), c(1L, 3L))

  x <- graph_input("x", c(NA, 3))
  expect_close(evaluate(multiply_matrices(x, t(x)), x = numbers), numbers %*% t(numbers))
  expect_close(evaluate(multiply_matrices(x, 1:3), x = numbers), numbers %*% 1:3)
  expect_close(evaluate(multiply_matrices(1:2, x), x = numbers), 1:2 %*% numbers)
  skip_if(getRversion() < "4.3.0")
  w <- get_variable(variable_store(), "w", initializer = t(numbers))
  expect_close(evaluate(diag(2) %*% x %*% w, x = numbers), numbers %*% t(numbers))
})

test_that("the operators that the manual offers do what R's functions do", {
  expect_stand_in <- function(stand_in, expected) {
    got <- evaluate(stand_in(graph_input("x", c(NA, 3))), x = numbers)
    expect_close(c(got), c(expected))
  }
  x <- numbers
  expect_stand_in(function(x) graph_op("SelectV2", x > 0.5, x, 0), ifelse(x > 0.5, x, 0))
  expect_stand_in(function(x) graph_op("Maximum", x, 0.5), pmax(x, 0.5))
  expect_stand_in(function(x) graph_op("Sum", x, 1), rowSums(x))
  expect_stand_in(function(x) graph_op("Mean", x, 0), colMeans(x))
  expect_stand_in(function(x) graph_op("ConcatV2", list(x, x), 1), cbind(x, x))
  expect_stand_in(function(x) graph_op("GatherV2", x, 1, 1), x[, 2])
})

test_that("subsetting names the operators to use", {
  expect_error(graph_input("x", 3)[1], "StridedSlice", class = "thaw_unsupported_error")
})
