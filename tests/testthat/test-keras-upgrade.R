# tools/frameworks/read-back/keras_upgraded.py has Keras 3 itself load such files.

keras2_model <- function(..., shape = "2, 2", dtype = "float32") {
  entries <- sprintf('"batch_input_shape": [null, %s], "dtype": "%s"', shape, dtype)
  read_weightless_keras(layer_json("InputLayer", entries), ..., version = "2.19.0")
}

distributed <- function(inner) layer_json("TimeDistributed", paste('"layer":', inner))

test_that("an .h5 model becomes a .keras file of Keras 3", {
  for (case in c("nested2", "nested3")) {
    expect_keras_answers(read_back(read_model(keras_fixture(paste0(case, ".h5")))), case)
  }
})

test_that("a loss that is its author's own code is not dropped from a new .keras file", {
  model <- read_model(keras_fixture("nested2.h5"))
  case <- keras_answers("nested2")
  compiled <- function(model) fit(model, case$inputs, case$outputs[[1]], "mse", epochs = 0)
  model <- compiled(model)
  model$compile$losses[[1]] <- keras_loss("my_dice", follows_keras2 = TRUE)
  expect_error(read_back(model), "my_dice", class = "thaw_unsupported_error")
  expect_keras_answers(read_back(compiled(model)), "nested2")
})

test_that("a short vector keeps Keras 2's floor on its norm", {
  x <- rbind(c(3, 4), c(3e-7, 4e-7), 0)
  unit <- keras2_model(layer_json("UnitNormalization"), shape = "2")
  for (model in list(unit, add_layer(unit, "Identity"))) {
    expect_equal(predict(read_back(model), x), rbind(c(0.6, 0.8), 3:4 / 10, 0), tolerance = 1e-6)
  }
  cosine <- '{"class_name": "Functional", "keras_version": "2.19.0", "config": {"layers": [
    {"class_name": "InputLayer", "name": "x",
     "config": {"name": "x", "batch_input_shape": [null, 2]}},
    {"class_name": "Dot", "name": "y", "config": {"name": "y", "axes": 1, "normalize": true},
     "inbound_nodes": [[["x", 0, 0, {}], ["x", 0, 0, {}]]]}],
    "input_layers": [["x", 0, 0]], "output_layers": [["y", 0, 0]]}}'
  weights <- keras_fixture("weightless.h5", "keras-layers")
  model <- read_model(charToRaw(cosine), checkpoint = weights)
  expect_equal(c(predict(read_back(model), x)), c(1, 0.25, 0), tolerance = 1e-6)
})

test_that("what Keras 3 would not load, or would compute otherwise, is refused by name", {
  refused <- function(cause, ...) {
    expect_error(read_back(keras2_model(...)), cause, class = "thaw_argument_error")
  }
  refused("short vectors", distributed(layer_json("UnitNormalization")))
  refused("mask", distributed(layer_json("Masking")))
  refused("float64", layer_json("Discretization", '"bin_boundaries": [0.1]'), dtype = "float64")
  refused("slope", layer_json("LeakyReLU", '"alpha": -0.5'))
  refused("stddev", layer_json("GaussianNoise", '"stddev": 2.0'))
  refused("factor", layer_json("RandomRotation", '"factor": 2.0'))
  gaussian <- '"height": 3, "width": 3, "interpolation": "gaussian"'
  refused("interpolation", layer_json("Resizing", gaussian), shape = "2, 2, 1")
})

test_that("entries take the form that Keras 3's constructors need", {
  layers <- written_layers(read_back(keras2_model(
    layer_json("SpatialDropout1D", '"trainable": true, "rate": 0.5'),
    layer_json("Activation", '"activation": "softmax_v2"')
  )))
  expect_named(layers[[2]]$config, c("name", "rate"))
  expect_identical(layers[[3]]$config$activation, "softmax")
})

test_that("every metric goes into the new file, with its settings", {
  case <- keras_answers("nested2")
  model <- fit(
    read_model(keras_fixture("nested2.h5")), case$inputs, case$outputs[[1]], "mse",
    epochs = 0
  )
  copied_metrics <- function(...) {
    config <- list(metrics = lapply(c(...), parse_keras_json))
    model$compile$metrics <- read_keras_metrics(config, model$compile)
    read_back(model)$compile$metrics[[1]]
  }
  wrapper <- '{"class_name": "MeanMetricWrapper", "config": {"name": "%s", "fn": "%s"%s}}'
  metrics <- copied_metrics(
    '{"class_name": "MeanIoU", "config": {"name": "iou", "num_classes": 2}}',
    sprintf(wrapper, "best", "top_k_categorical_accuracy", ', "k": 1'),
    sprintf(wrapper, "precision", "precision", "")
  )
  expect_identical(vapply(metrics, `[[`, "", "name"), c("iou", "best", "precision"))
  expect_identical(metrics[[1]]$entry$config$num_classes, 2L)
  expect_identical(metrics[[2]]$settings$k, 1L)
  expect_identical(metrics[[3]]$kind, "unknown")
  relative <- '{"class_name": "MeanRelativeError", "config": {"normalizer": [1]}}'
  expect_error(copied_metrics(relative), "MeanRelativeError", class = "thaw_unsupported_error")
})
