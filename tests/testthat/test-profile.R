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

test_that("a node inside a function is fetched by the name that the profile shows", {
  model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
  expect_true("model/hidden/MatMul" %in% profile_model(model, mtcars)$node)
  inputs <- list(wt = matrix(c(2.5, 3.5)), hp = matrix(c(100, 180)))
  values <- run_model(model, inputs, c("normalization", "model/hidden/MatMul"))
  kernel <- get_tensor(model_variables(model), "hidden/kernel")
  expect_equal(values[[2]], values[[1]] %*% kernel, tolerance = 1e-6)

  # Both of the nested functions end in a node of this name.
  expect_error(run_model(model, inputs, "Identity"), class = "thaw_argument_error")
  expect_error(run_model(model, values[2]), "inside one of", class = "thaw_unsupported_error")
})
