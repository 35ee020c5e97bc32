stored_models <- function() readRDS(test_path("fixtures", "stored-form", "variables-1.rds"))

test_that("TensorFlow models of stored form 1 train as their framework does", {
  models <- stored_models()
  for (name in c("k2-stateful", "k3-export", "tf1-v1-fused")) {
    expect_trains_as(name, model = models[[name]])
  }
  name <- "k2-legacy-optimizer"
  expect_trains_as(name, model = models[[name]], is_compiled = TRUE)
  expect_trains_as("k2-stateful", model = stored_models()$wrapped)
})

test_that("a stored CNTK model gains its statistics, and a frozen graph its other weights", {
  models <- stored_models()
  tuned <- fit(models$cntk, cbind(c(1, 3)), cbind(c(0, 0)), learning_rate = 0)
  expect_equal(predict(tuned, cbind(4)), cbind(2 / sqrt(2.01)), tolerance = 1e-6)
  expect_equal(predict(models$frozen, diag(2)), matrix(4, 2, 2))
  expect_named(variable_collection(model_variables(models$frozen), "trainable"), c("w", "gamma"))
})
