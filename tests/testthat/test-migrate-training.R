# The models are from tools/fixtures/stored_keras.R.
stored_keras <- function(name) readRDS(test_path("fixtures", "stored-form", "keras-1.rds"))[[name]]

test_that("a stored Keras model predicts without its file being read", {
  model <- stored_keras("convolutional")
  model$private$file$bytes <- raw()
  probabilities <- predict(model, numbers(2, 6, 6, 2))
  expect_equal(rowSums(probabilities), c(1, 1), tolerance = 1e-6)
})

test_that("a stored Keras model trains as its file does", {
  expect_keras_training("convolutional2.h5", function(path) stored_keras("convolutional"))
  expect_keras_training("recurrent3.keras", function(path) stored_keras("recurrent"))
})

test_that("it keeps the layers that callbacks built", {
  tuned <- expect_keras_training("custom_parts3.keras", function(path) stored_keras("custom"))
  x <- numbers(3, 2)
  expect_identical(predict(unserialize(serialize(tuned, NULL)), x), predict(tuned, x))
})

test_that("it keeps its present weights, its outputs, and what the user froze", {
  case <- keras_training_case("two_outputs3.keras")
  model <- stored_keras("changed")
  tuned <- fit(model, case$x, case$y[[1]], batch_size = 40)
  error <- abs(predict(model, case$x) - case$y[[1]])
  huber <- mean(ifelse(error < 1, error^2 / 2, error - 0.5))
  expect_equal(fit_history(tuned)$loss, 0.5 * huber, tolerance = 1e-5)
  expect_identical(model_outputs(tuned)$name, "size")
  expect_identical(weights_of(tuned)[["dense/kernel"]], weights_of(model)[["dense/kernel"]])
})

test_that("one that cannot be built anew is refused, where that would change the training", {
  case <- keras_training_case("convolutional2.h5")
  expect_error(
    fit(stored_keras("replaced"), case$x, case$y), "callbacks",
    class = "thaw_unsupported_error"
  )
  apart <- stored_keras("apart")
  x <- numbers(4, 3)
  expect_error(fit(apart, x, x[, 1:2]), "batch_norm", class = "thaw_unsupported_error")
  tuned <- fit(apart, x, x[, 1:2], batch_norm = "frozen")
  expect_false(identical(predict(tuned, x), predict(apart, x)))
})
