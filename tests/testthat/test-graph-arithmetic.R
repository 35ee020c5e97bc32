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

test_that("subsetting names the operators to use", {
  expect_error(graph_input("x", 3)[1], "StridedSlice", class = "thaw_unsupported_error")
})
