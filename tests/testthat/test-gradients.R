test_that("gradients come under the names asked for, and are left in the context", {
  model <- scaling_model()
  x <- matrix(c(2, 3))
  gradients <- model_gradients(model, list(x = x), "y", c("w", "x:0", "x"))
  expect_equal(gradients, list(w = array(5), "x:0" = matrix(c(1, 1)), x = matrix(c(1, 1))))
  expect_equal(model_context(model)[["w"]]$gradient, array(5))
  expect_named(model_gradients(model, list(x = x)), "w")
})

test_that("what an output does not depend on has a gradient of zeros", {
  model <- scaling_model(function(x) graph_op("StopGradient", x))
  expect_equal(model_gradients(model, list(x = matrix(2)), wrt = "x")$x, matrix(0))
})

test_that("a constant has its gradient, though it could be folded into its uses", {
  x <- graph_input("x", c(NA, 2))
  scale <- graph_op("Identity", c(2, 3), .name = "scale")
  step <- function(state, x) list(state = state + x * scale, output = x)
  model <- build_model(list(y = x * scale^2, total = graph_scan(x, c(0, 0), step)$state))
  inputs <- list(x = matrix(1:4, 2))
  expect_equal(model_gradients(model, inputs, "y", "scale")$scale, array(c(12, 42)))
  expect_equal(model_gradients(model, inputs, "total", "scale")$scale, array(c(3, 7)))
})

test_that("variables are found inside loops, and put together from their parts", {
  store <- variable_store()
  weight <- get_partitioned_variable(
    store, "w",
    shape = 3, initializer = init_ones(), partitioner = function(dtype, shape) 2
  )
  x <- graph_input("x", c(NA, 3))
  step <- function(state, x) list(state = state + x * weight, output = x)
  total <- graph_scan(x, c(0, 0, 0), step)
  model <- build_model(list(y = total$state))
  expect_equal(model_gradients(model, list(x = matrix(1:6, 2)))$w, array(c(3, 7, 11)))
})

test_that("a user function needs a backward only if it is on the path", {
  model <- scaling_model(function(x) user_function(x, function(x) 2 * x))
  inputs <- list(x = matrix(3))
  expect_equal(model_gradients(model, inputs, wrt = "w")$w, array(6))
  expect_error(
    model_gradients(model, inputs, wrt = "x"), "backward",
    class = "thaw_unsupported_error"
  )
})

test_that("an op with no gradient is named", {
  x <- graph_input("x", 2)
  model <- build_model(list(y = graph_op("Igamma", x, x, .name = "share")))
  expect_error(
    model_gradients(model, list(x = 1:2), wrt = "x"), "share",
    class = "thaw_unsupported_error"
  )
})

test_that("bad requests are refused", {
  model <- scaling_model()
  inputs <- list(x = matrix(1))
  expect_error(model_gradients(model, inputs, wrt = "W"), "`w`", class = "thaw_argument_error")
  expect_error(model_gradients(model, inputs, of = "z"), class = "thaw_argument_error")
  expect_error(model_gradients(model), "was not given", class = "thaw_argument_error")
  counts <- build_model(list(y = graph_input("n", 2, "int32") * 2L))
  expect_error(model_gradients(counts, list(n = 1:2), wrt = "n"), class = "thaw_dtype_error")
  expect_error(model_gradients(counts, list(n = 1:2)), class = "thaw_dtype_error")
})
