# A model of `a - b` and its ReLU, whose inputs and outputs are dictionaries with these keys.
read_keyed_keras <- function(inputs, outputs, is_in_sequential = FALSE) {
  layer <- function(class, name, config, ...) {
    calls <- if (...length() > 0) list(lapply(c(...), list, 0, 0))
    config <- c(list(name = name, trainable = TRUE), config)
    list(module = "keras.layers", class_name = class, config = config, inbound_nodes = c(calls))
  }
  column <- list(batch_input_shape = list(NULL, 1), dtype = "float32")
  ends <- function(keys, layers) stats::setNames(lapply(layers, list, 0, 0), keys)
  entry <- list(class_name = "Functional", keras_version = "2.19.0", config = list(
    layers = list(
      layer("InputLayer", "a", column), layer("InputLayer", "b", column),
      layer("Subtract", "gap", NULL, "a", "b"), layer("ReLU", "relu", NULL, "gap")
    ),
    input_layers = ends(inputs, c("a", "b")),
    output_layers = ends(outputs, c("relu", "gap")[seq_along(outputs)])
  ))
  if (is_in_sequential) {
    entry <- list(class_name = "Sequential", keras_version = "3.15.0", config = list(
      layers = list(entry)
    ))
  }
  json <- jsonlite::toJSON(entry, auto_unbox = TRUE, null = "null")
  read_model(charToRaw(json), checkpoint = keras_fixture("weightless.h5", "keras-layers"))
}

test_that("a dictionary's keys name the columns of a data frame, and are printed", {
  model <- read_keyed_keras(c("income", "cost"), c("profit", "balance"))
  books <- data.frame(cost = c(1, 5), note = "x", income = c(4, 3))
  expect_equal(lapply(predict(model, books), c), list(gap = c(3, -2), relu = c(3, 0)))
  expect_equal(c(predict(model, as.matrix(books[-2]), outputs = "profit")), c(3, 0))
  expect_equal(c(predict(model, as.list(books[-2]), outputs = "balance")), c(3, -2))
  expect_equal(c(predict(model, data.frame(b = 1, a = 4), outputs = "gap")), 3)
  expect_equal(predict(unserialize(serialize(model, NULL)), books), predict(model, books))
  expect_error(predict(model, books[1:2]), "no column `income`", class = "thaw_argument_error")
  expect_output(print(model), "a (income)", fixed = TRUE)
  expect_output(print(model), "relu (profit)", fixed = TRUE)
  expect_named(name_targets(model, data.frame(profit = 1, balance = 2)), c("profit", "balance"))
})

test_that("a key that is another layer's name means what it does in Keras", {
  model <- read_keyed_keras(c("b", "a"), "gap")
  expect_equal(c(predict(model, list(b = c(4, 3), a = c(1, 5)), outputs = "gap")), c(3, 0))
  expect_equal(c(predict(model, data.frame(a = c(1, 5), b = c(4, 3)))), c(3, 0))
  expect_equal(c(predict(model, list(c(1, 5), c(4, 3)))), c(3, 0))

  model <- read_keyed_keras(c("x", "y"), c("x", "y"))
  expect_equal(lapply(predict(model, list(x = 3, y = 5)), c), list(x = 0, y = -2))
})

test_that("a Sequential model has the inputs of its first model and the outputs of its last", {
  model <- read_keyed_keras(c("income", "cost"), c("profit", "balance"), is_in_sequential = TRUE)
  books <- data.frame(income = c(4, 3), cost = c(1, 5))
  expect_equal(c(predict(model, books, outputs = "profit")), c(3, 0))
  expect_equal(c(predict(model, books, outputs = "balance")), c(3, -2))
})
