test_that("random initializers have the spread that they promise", {
  withr::local_seed(1)
  draw <- function(initializer) initializer("float32", c(3, 3, 40, 80), NULL)
  spreads <- list(
    list(init_normal(sd = 2), 2), list(init_uniform(-3, 3), sqrt(3)),
    list(init_truncated_normal(sd = 1), 0.8796257), list(init_he(), sqrt(2 / 360)),
    list(init_glorot(), sqrt(2 / 1080)), list(init_glorot("normal"), sqrt(2 / 1080)),
    list(init_variance_scaling(3, "fan_out"), sqrt(3 / 720))
  )
  for (case in spreads) expect_equal(sd(draw(case[[1]])) / case[[2]], 1, tolerance = 0.02)
  expect_equal(range(draw(init_truncated_normal(5, 1))), c(3, 7), tolerance = 0.01)
  expect_setequal(init_uniform(-1, 2)("int32", 100, NULL), -1:1)
})

test_that("random initializers follow the seed", {
  draw <- function(seed) {
    withr::with_seed(seed, as.array(get_variable(variable_store(), "w", shape = 3)))
  }
  expect_identical(draw(1), draw(1))
  expect_false(identical(draw(1), draw(2)))
})

test_that("parts are initialized as the whole would be", {
  withr::local_seed(1)
  split <- function(initializer, shape) {
    as.array(get_partitioned_variable(
      variable_store(), "w", "float64", shape, initializer, NULL, partition_fixed(4)
    ))
  }
  expect_equal(sd(split(init_he(), c(400, 50))) / sqrt(2 / 400), 1, tolerance = 0.02)
  expect_identical(split(init_constant(diag(5)), c(5, 5)), diag(5))
  expect_equal(crossprod(split(init_orthogonal(2), c(9, 4))), diag(4, 4))
  expect_equal(tcrossprod(matrix(split(init_orthogonal(), c(4, 2, 9)), 8)), diag(8))
})

test_that("initializers refuse what they can't fill", {
  expect_error(init_constant(1:4)("int32", c(2, 2), NULL), class = "thaw_shape_error")
  expect_error(init_orthogonal()("float32", 3, NULL), class = "thaw_shape_error")
  expect_error(init_uniform()("int32", 3, NULL), class = "thaw_dtype_error")
  expect_error(init_normal(sd = -1), class = "thaw_argument_error")
})
