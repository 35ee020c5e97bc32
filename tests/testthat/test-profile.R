test_that("a profile has a row for each step, the slowest first", {
  model <- iris_model()
  profile <- profile_model(model, iris[1:4], runs = 2)
  expect_named(profile, c("node", "op", "kernel", "shape", "calls", "milliseconds", "share"))
  expect_false(is.unsorted(rev(profile$milliseconds)))
  expect_equal(sum(profile$share), 1)
  expect_setequal(profile$calls, 1)
  expect_true(list(c(150L, 3L)) %in% profile$shape)
  # The biases and activations are part of the products.
  expect_setequal(profile$kernel, c("matmul", "softmax"))
})

test_that("arguments go on to predict()", {
  expect_setequal(profile_model(iris_model(), iris[1:4], batch_size = 50)$calls, 3)
  expect_error(profile_model(iris_model(), iris[1:4], batch = 50), class = "thaw_argument_error")
  expect_error(profile_model(iris_model(), iris[1:4], runs = 0), class = "thaw_argument_error")
  expect_error(profile_model(iris, iris), class = "thaw_argument_error")
})
