test_that("the operations of Keras 3 give Keras's answers, in its dtypes", {
  groups <- c("elementwise", "reductions", "shapes", "linalg", "networks", "signals")
  for (file in c(paste0(groups, ".keras"), "legacy.h5")) {
    expect_keras_operations(paste0("keras3-", file))
  }
})

test_that("TensorFlow's functions as layers of Keras 2 give its answers", {
  for (file in c("math.h5", "arrays.keras", "networks.h5", "ragged.h5", "nodes.h5")) {
    expect_keras_operations(paste0("keras2-", file))
  }
})

test_that("gradients through operations are TensorFlow's", {
  for (file in c("keras2-gradients.h5", "keras3-gradients.keras")) {
    path <- keras_fixture(file, "keras-operations")
    records <- jsonlite::read_json(paste0(path, ".json"))
    model <- read_model(path)
    inputs <- lapply(records$inputs, recorded_array)
    Map(model_outputs(model)$name, records$outputs, f = function(output, record) {
      got <- model_gradients(model, inputs, of = output, wrt = names(record$gradients))
      want <- lapply(record$gradients, recorded_array)
      expect_equal(got, want, tolerance = 1e-4, label = record$case)
    })
  }
})

test_that("the layers and preprocessing of keras.applications need no callback", {
  for (file in outer(c("keras2", "keras3"), c("h5", "keras"), paste, sep = "-applications.")) {
    expect_keras_operations(file)
  }
})

# A Keras 2 model of one TFOpLambda on `x`, or a Keras 3 model of one operation on it.
read_operation <- function(name, arguments = "", is_keras3 = FALSE, ...) {
  template <- if (is_keras3) {
    '{"module": "keras.src.ops.numpy", "class_name": "%s", "name": "f", "config": {%s},
      "inbound_nodes": [{"kwargs": {}, "args": [
        {"class_name": "__keras_tensor__", "config": {"keras_history": ["x", 0, 0]}}]}]}'
  } else {
    '{"class_name": "TFOpLambda", "name": "f", "config": {"function": "%s"},
      "inbound_nodes": [["x", 0, 0, {%s}]]}'
  }
  json <- sprintf(
    '{"class_name": "Functional", "keras_version": "%d.0.0", "config": {"name": "m", "layers": [
      {"class_name": "InputLayer", "name": "x", "config": {"batch_shape": [null, 3]}}, %s],
      "input_layers": [["x", 0, 0]], "output_layers": [["f", 0, 0]]}}',
    2 + is_keras3, sprintf(template, name, arguments)
  )
  no_weights <- keras_fixture("keras2-nodes.h5", "keras-operations")
  read_model(charToRaw(json), checkpoint = no_weights, ...)
}

test_that("an argument that is not honoured is refused by name", {
  expect_refused <- function(setting, ...) {
    error <- expect_error(read_operation(...), class = "thaw_unsupported_error")
    expect_identical(error$setting, setting)
  }
  expect_refused("where", "Sum", '"where": true', is_keras3 = TRUE)
  expect_refused("sparse", "OneHot", '"num_classes": 2, "sparse": true', is_keras3 = TRUE)
  expect_refused("ord", "Norm", '"ord": "nuc", "axis": 1', is_keras3 = TRUE)
  expect_refused("n", "Diff", '"n": 1000000000', is_keras3 = TRUE)
  expect_refused("step", "math.cumsum", '"step": 2')
  expect_refused("axis", "math.reduce_sum", '"axis": ["x", 0, 0]')
  expect_refused("alpha", "nn.leaky_relu", '"alpha": ["x", 0, 0]')
  expect_refused("mode", "pad", '"paddings": [[0, 0], [1, 1]], "mode": "WRAP"')
})

test_that("a function is found under each of its modules' names", {
  x <- matrix(1:3, 1)
  expect_equal(predict(read_operation("nn.tanh"), x), tanh(x), tolerance = 1e-6)
  softmax <- predict(read_operation("compat.v1.math.softmax"), x)
  expect_equal(softmax, exp(x) / sum(exp(x)), tolerance = 1e-6)
})

test_that("a model's output cannot be ragged", {
  error <- expect_error(read_operation("RaggedTensor.from_tensor"), "ragged")
  expect_s3_class(error, "thaw_unsupported_error")
})

test_that("an operation whose operands Keras did not save is an error", {
  expect_error(read_operation("__operators__.eq"), "did not save", class = "thaw_format_error")
  expect_error(read_operation("einsum"), "did not save", class = "thaw_format_error")
})

test_that("an operation that thaw lacks takes a callback", {
  x <- matrix(1:3, 1)
  expect_error(predict(read_operation("Eig", is_keras3 = TRUE), x), "ops.eig")
  callbacks <- list(ops.eig = function(inputs, name, state) -inputs[[1]])
  expect_equal(predict(read_operation("Eig", is_keras3 = TRUE, callbacks = callbacks), x), -x)
})

test_that("StochasticDepth drops whole examples in training, and scales the others", {
  path <- keras_fixture("keras3-applications.h5", "keras-operations")
  model <- read_model(path, inputs = "c", outputs = "stochastic_depth")
  set.seed(1)
  y <- predict(model, array(1, c(40, 3, 4)), training = TRUE)
  expect_setequal(apply(y, 1, mean), c(0, 2))
})
