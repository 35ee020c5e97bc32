# The expected values are TensorFlow 2.19's.

r_keeps_subnormals <- function(least_normal = .Machine$double.xmin) least_normal / 2 > 0

run_unary <- function(f, values, dtype = "float32") {
  model <- build_model(list(y = f(graph_input("x", NA, dtype))))
  as.vector(run_model(model, list(x = values))$y)
}

test_that("arithmetic takes subnormal operands and results as zero, on every thread", {
  withr::local_options(thaw.threads = 2)
  expect_identical(unique(run_unary(function(x) x * x, rep(1e-20, 1e6))), 0)
  expect_identical(run_unary(function(x) x * x, 1e-160, "float64"), 0)
  expect_identical(run_unary(function(x) x * 1e20, 1e-40), 0)
  expect_identical(run_unary(function(x) x > 0, 1e-40), FALSE)
  expect_identical(run_unary(log, 1e-40), -Inf)
  expect_true(r_keeps_subnormals())
})

test_that("constants are folded as a run would compute them", {
  tiny <- graph_constant(1e-20)
  expect_identical(as.vector(run_model(build_model(list(y = tiny * tiny)))$y), 0)
})

test_that("subnormal numbers survive being moved or parsed, and in float16", {
  expect_identical(run_unary(function(x) graph_op("ReverseV2", x, array(0L)), 2^-c(130, 140)),
                   2^-c(140, 130))
  expect_equal(run_unary(function(x) graph_op("StringToNumber", x), "1e-40", "string") * 1e40, 1,
               tolerance = 1e-4)
  expect_identical(run_unary(function(x) x * x, 2^-10, "float16"), 2^-20)
})

test_that("training flushes them too", {
  # The gradient, 2 * x^2, is subnormal, and would move the weight by 0.02.
  tuned <- fit(scaling_model(), 1e-20, 0, "mse", "sgd", learning_rate = 1e38)
  expect_identical(weights_of(tuned)$w, array(1))
  expect_true(r_keeps_subnormals())
})

test_that("R keeps them in a callback, and after an error or an interrupt", {
  through <- function(forward) {
    run_unary(function(x) user_function(x, forward) * 1e-20, 1e-20)
  }
  expect_identical(through(function(x) if (r_keeps_subnormals()) x else 1), 0)
  expect_error(through(function(x) stop("no")), class = "thaw_udf_error")
  expect_true(r_keeps_subnormals())
  expect_true(tryCatch(through(interrupt_r), interrupt = function(x) r_keeps_subnormals()))
  expect_error(run_unary(function(x) x %/% x, 0L, "int32"), class = "thaw_error")
  expect_true(r_keeps_subnormals())
})
