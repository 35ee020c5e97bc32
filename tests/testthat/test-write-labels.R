# What a written file keeps that its framework has no place for.

flowers <- function(...) read_model(example_path("iris.keras"), ...)

species <- factor(iris$Species, labels = c("b\u00fcrstig", "say \"two\"", "3"))

test_that("features and classes come back from each form that has a place for them", {
  tuned <- function(model) fit(model, iris[1:4], species, epochs = 0)
  headed <- add_layer(flowers(outputs = "hidden"), "Dense", units = 3)
  saved <- read_back(flowers(), "")
  forms <- list(.keras = flowers(), .keras = headed, headed, saved)
  for (i in seq_along(forms)) {
    model <- tuned(forms[[i]])
    copy <- read_back(read_back(model, names(forms)[[i]]), names(forms)[[i]])
    wanted <- predict(model, iris[1:4], type = "class")
    expect_identical(predict(copy, iris[5:1], type = "class"), wanted)
  }
  model <- read_model(keras_fixture("nested2.h5"), classes = "one")
  for (extension in c(".h5", ".keras")) expect_identical(read_back(model, extension)$classes, "one")
})

test_that("they belong to their ports, and arguments come first", {
  model <- flowers(features = names(iris)[1:4], classes = levels(species))
  path <- write_model(model, withr::local_tempfile(fileext = ".keras"))
  expect_identical(read_model(path, classes = 1:3)$classes, c("1", "2", "3"))
  cut <- read_model(path, outputs = "hidden")
  expect_null(cut$classes)
  expect_identical(cut$features, model$features)
  expect_null(read_model(path, inputs = "hidden")$features)
  expect_identical(read_back(cut)$classes, levels(species))
  expect_null(read_model(path, checkpoint = example_path("iris.keras"))$classes)
})

test_that("a Keras file whose loss was an R function asks for it again", {
  x <- iris_matrix()
  cubed <- function(y_true, y_pred) mean(abs(y_true - y_pred)^3)
  for (model in list(flowers(), add_layer(flowers(), "Identity"))) {
    copy <- read_back(fit(model, x, x[, 1:3], cubed, metrics = character(), epochs = 0))
    for (again in list(copy, read_back(copy), read_back(copy, ""))) {
      expect_error(fit(again, x, x[, 1:3]), "Give `loss`", class = "thaw_unsupported_error")
    }
    mended <- read_back(fit(copy, x, x[, 1:3], "mae", epochs = 0))
    wanted <- mean(abs(predict(model, x) - x[, 1:3]))
    expect_equal(thaw::evaluate(mended, x, x[, 1:3])[["loss"]], wanted, tolerance = 1e-6)
  }
})

test_that("a metric that no file can hold is named when it is left out", {
  near <- function(y_true, y_pred) 1
  model <- fit(flowers(), iris[1:4], species, metrics = list(near = near), epochs = 0)
  expect_message(read_back(model), "near", class = "thaw_metrics_message")
})
