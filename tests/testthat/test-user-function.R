closure_model <- function(forward, ...) {
  custom_model(function(inputs, name, state) user_function(inputs, forward, ...))
}

test_that("closures get arrays and give the declared outputs", {
  a <- graph_input("a", c(NA, 2))
  b <- graph_input("b", integer(), "int32")
  outputs <- list(a, list(shape = NA, dtype = "bool"))
  y <- user_function(list(a, b), function(a, b) list(a * b, rowSums(a) > 1), outputs = outputs)
  expect_equal(lapply(y, dim), list(c(NA, 2), NA_integer_))
  expect_equal(
    run_model(build_model(list(p = y[[1]], q = y[[2]])), list(a = rbind(1:2, 0), b = 3)),
    list(p = rbind(c(3, 6), 0), q = array(c(TRUE, FALSE)))
  )
})

test_that("a closure is called in every run, even on constants", {
  calls <- 0
  model <- build_model(list(y = user_function(1, function(x) calls <<- calls + x)))
  expect_equal(c(run_model(model)$y, run_model(model)$y), c(1, 2))
})

test_that("a closure that fails leaves the model usable", {
  forward <- function(x) rlang::abort("no {good}", class = "my_error")
  model <- closure_model(function(x) forward(x))
  error <- expect_error(predict(model, diag(2)), "Custom", class = "thaw_udf_error")
  expect_s3_class(error$parent, "my_error")
  expect_no_leak(try(predict(model, diag(2)), silent = TRUE))

  forward <- interrupt_r
  interrupted <- function() tryCatch(predict(model, diag(2)), interrupt = function(x) "stopped")
  expect_equal(interrupted(), "stopped")
  expect_no_leak(interrupted())

  forward <- function(x) 2 * x
  expect_equal(predict(model, diag(2)), 2 * diag(2))
})

test_that("a result that does not fit is refused", {
  for (forward in list(as.vector, function(x) x[1, , drop = FALSE], function(x) list(x, x), toupper,
                       function(x) NULL, function(x) sum)) {
    model <- closure_model(forward)
    expect_error(run_model(model, list(x = diag(2))), "Custom", class = "thaw_udf_error")
  }
  model <- closure_model(t)
  expect_no_leak(try(predict(model, matrix(1, 3, 2)), silent = TRUE))
})

test_that("`backward` gets a gradient for each output, and its results are checked", {
  x <- graph_input("x", c(NA, 2))
  value <- matrix(1:4, 2)
  gradient_with <- function(backward) {
    y <- user_function(list(x, 3L), function(x, n) list(x^n, 2 * x), backward, outputs = list(x, x))
    model_gradients(build_model(list(y = y[[1]] - y[[2]])), list(x = value), "y", "x")$x
  }
  backward <- function(dy, x, n) list(dy[[1]] * n * x^(n - 1) + 2 * dy[[2]], NULL)
  expect_equal(gradient_with(backward), 3 * value^2 - 2)
  expect_error(gradient_with(function(...) list(1:3, NULL)), "shape", class = "thaw_udf_error")
  expect_error(gradient_with(function(...) value), "2 results", class = "thaw_udf_error")
  expect_error(gradient_with(NULL), "backward", class = "thaw_unsupported_error")
})

test_that("a closure may run its own model", {
  model <- closure_model(function(x) if (x[[1]] > 0) predict(model, x - 1) + 10 else x)
  expect_equal(predict(model, matrix(2, 1, 2)), matrix(20, 1, 2))
})

test_that("a sequence reaches closures with its lengths", {
  x <- graph_input("x", c(NA, NA, 1))
  x$lengths <- graph_input("lengths", NA, "int64")
  y <- user_function(2 * x, function(x) x + attr(x, "lengths"))
  expect_equal(evaluate(y, x = array(1, c(2, 3, 1)), lengths = c(3, 1)), array(c(5, 3), c(2, 3, 1)))
})

test_that("arguments are checked", {
  x <- graph_input("x", 2)
  expect_error(user_function(x, "tanh"), class = "thaw_argument_error")
  expect_error(user_function(x, tanh, outputs = list(3)), class = "thaw_argument_error")
  expect_error(user_function(x, tanh, outputs = list(list(2, "real"))), class = "thaw_dtype_error")
  expect_error(user_function(x, tanh, shape = 2), class = "thaw_argument_error")
  expect_error(user_function(list(), tanh), class = "thaw_argument_error")
})
