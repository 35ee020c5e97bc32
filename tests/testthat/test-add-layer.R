# tools/frameworks/read-back/keras_added.py has Keras itself load and train such models.

iris_trunk <- function(...) read_model(example_path("iris.keras"), outputs = "hidden", ...)

weight_of <- function(model, name) get_tensor(model_variables(model), name)

# The model of one layer, named "it", on an input of that shape.
lone_layer <- function(shape, ..., dtype = "float32") {
  build_model(list(y = add_layer(graph_input("x", c(NA, shape), dtype), ..., name = "it")))
}

trained_names <- function(model) names(variable_collection(model_variables(model), "trainable"))

test_that("a layer goes on a model of any format", {
  x <- iris_matrix()
  built <- build_model(list(y = 2 * graph_input("x", c(NA, 4))))
  for (base in list(iris_trunk(), iris_model(), built)) {
    model <- add_layer(base, "Dense", units = 2, name = "head", bias_initializer = "ones")
    wanted <- predict(base, x) %*% weight_of(model, "head/kernel") + 1
    expect_equal(predict(model, x), wanted, tolerance = 1e-5, ignore_attr = TRUE)
    before <- predict(base, x)
    tuned <- model |>
      add_layer("Dense", units = 3, activation = "softmax") |>
      fit(x, iris$Species[seq_len(nrow(x))])
    expect_identical(predict(base, x), before)
    expect_identical(colnames(predict(tuned, x, type = "prob")), levels(iris$Species))
  }
})

test_that("a layer sees the lengths of a model's sequences", {
  base <- read_model(example_path("lstm.cntk"))
  width <- utils::tail(model_inputs(base)$shape[[1]], 1)
  x <- list(matrix(seq_len(3 * width) / 9, 3), matrix(1, 1, width))
  expect_equal(predict(add_layer(base, "Identity"), x), predict(base, x), ignore_attr = TRUE)
})

test_that("a new head keeps the features and the layers, and drops what was the old one's", {
  base <- iris_trunk(features = names(iris)[1:4])
  model <- add_layer(add_layer(base, "Dense", units = 2), "Dense", units = 1)
  expect_identical(predict(model, iris[1:3, 5:1]), predict(model, iris[1:3, 1:4]))
  expect_identical(predict(model, iris[1:3, ], outputs = "hidden"), predict(base, iris[1:3, ]))
  expect_identical(unique(dirname(names(model_variables(model))))[-1], c("dense", "dense_1"))
  expect_null(c(model$classes, model$compile, model$optimizer))
  before <- weight_of(base, "hidden/bias")
  assign_variable(get_variable(model_variables(model), "hidden/bias"), before + 1)
  expect_identical(weight_of(base, "hidden/bias"), before)
})

test_that("first weights are Keras's, and follow the seed", {
  lstm <- function() withr::with_seed(1, lone_layer(c(3, 50), "LSTM", units = 10))
  expect_identical(weight_of(lstm(), "it/kernel"), weight_of(lstm(), "it/kernel"))
  expect_equal(max(abs(weight_of(lstm(), "it/kernel"))), sqrt(6 / 90), tolerance = 0.01)
  expect_equal(tcrossprod(weight_of(lstm(), "it/recurrent_kernel")), diag(10), tolerance = 1e-5)
  expect_identical(c(weight_of(lstm(), "it/bias")), rep(c(0, 1, 0, 0), each = 10))
  expect_identical(dim(weight_of(lone_layer(c(3, 2), "GRU", units = 4), "it/bias")), c(2L, 12L))
  withr::local_seed(1)
  heads <- lone_layer(c(3, 40), "MultiHeadAttention", num_heads = 4, key_dim = 20)
  expect_equal(max(abs(weight_of(heads, "it/query/kernel"))), sqrt(6 / 120), tolerance = 0.01)
  he <- lone_layer(200, "Dense", units = 100, kernel_initializer = "he_normal")
  expect_equal(stats::sd(weight_of(he, "it/kernel")), 0.1, tolerance = 0.02)
  norm <- lone_layer(2, "BatchNormalization")
  expect_equal(c(predict(norm, rbind(1:2))), 1:2 / sqrt(1.001), tolerance = 1e-6)
  expect_identical(trained_names(norm), c("it/gamma", "it/beta"))
})

test_that("masks and penalties reach the layers after them", {
  words <- lone_layer(NA, "Embedding", input_dim = 4, output_dim = 2, mask_zero = TRUE)
  path <- write_model(add_layer(words, "Flatten"), withr::local_tempfile(fileext = ".keras"))
  read <- read_model(path, outputs = "it")
  for (base in list(words, read)) {
    model <- add_layer(base, "GlobalAveragePooling1D")
    expect_equal(c(predict(model, rbind(c(2, 0, 0)))), weight_of(words, "it/embeddings")[3, ])
  }
  model <- lone_layer(2, "ActivityRegularization", l1 = 0.5) |>
    add_layer("Dense", units = 1, kernel_initializer = "zeros")
  expect_equal(fit_history(fit(model, rbind(c(1, -3)), 0))$loss, 2)
})

test_that("mistakes are named, with the nearest right name", {
  x <- graph_input("x", c(NA, 4))
  refused <- function(code, text, class = "thaw_argument_error") {
    expect_error(code, text, class = class)
  }
  refused(add_layer(x, "dense", units = 1), "Did you mean `Dense`")
  refused(add_layer(x, "Dense", unit = 1), "Did you mean `units`")
  refused(add_layer(x, "Dense", 3), "without a name")
  refused(add_layer(x, "Dense"), "needs `units`")
  refused(add_layer(x, "Dense", units = 1.5), "`units` must be a whole number")
  refused(add_layer(x, "Dense", units = 1, activation = "sofmax"), "Did you mean `softmax`")
  refused(add_layer(x, "Dense", units = 1, kernel_initializer = "he_norml"), "`he_normal`")
  refused(add_layer(x, "Dense", units = 1, kernal_regularizer = "l2"), "`kernel_regularizer`")
  refused(add_layer(x, "Bidirectional", layer = list("LSTM", unit = 1)), "Did you mean `units`")
  refused(add_layer(x, "Flatten", data_format = "last"), "`data_format` must be one of")
  refused(add_layer(x, "Add"), "two or more")
  refused(add_layer(1, "Add"), "a model")
  refused(add_layer(iris_trunk(), "Dense", units = 1, name = "hidden"), "named `hidden`")
  refused(add_layer(x, "LSTM", units = 1), "3 axes", "thaw_shape_error")
  refused(lone_layer(NA, "Dense", units = 1), "does not follow", "thaw_shape_error")
})

test_that("a tuned model is written as .keras, and goes on from there", {
  x <- iris_matrix()
  model <- add_layer(set_trainable(iris_trunk(), FALSE), "Dense", units = 1)
  model <- fit(model, x, x[, 1], loss = "mae", optimizer = "nadam", metrics = "rmse")
  model <- unserialize(serialize(model, NULL))
  copy <- read_back(model)
  expect_identical(predict(copy, x), predict(model, x))
  expect_identical(trained_names(copy), c("dense/kernel", "dense/bias"))
  go_on <- function(model) predict(fit(model, x, x[, 1], shuffle = FALSE), x)
  expect_equal(go_on(copy), go_on(model), tolerance = 1e-6)
  expect_equal(thaw::evaluate(copy, x, x[, 1]), thaw::evaluate(model, x, x[, 1]))
  expect_equal(predict(read_back(model, ""), x), predict(model, x), tolerance = 1e-6)
  partly <- set_trainable(model, FALSE, "dense/bias")
  expect_error(read_back(partly), "whole layers", class = "thaw_error")
})

test_that("a copy of a Keras file keeps what is frozen", {
  for (name in c("nested2.h5", "nested3.keras")) {
    model <- read_model(keras_fixture(name))
    inner <- dirname(grep("/.*/", trained_names(model), value = TRUE)[[1]])
    model <- set_trainable(model, FALSE, paste0("^", inner, "/"))
    copy <- read_back(model, sub(".*[.]", ".", name))
    expect_identical(trained_names(copy), trained_names(model))
    expect_keras_answers(copy, sub("[.].*", "", name))
  }
})

test_that("what Keras 3 could not load is refused, with the forms that are possible", {
  others <- list(
    add_layer(iris_model(), "Dense", units = 1), lone_layer(2, "ThresholdedReLU"),
    build_model(list(y = add_layer(exp(graph_input("x", c(NA, 2))), "Dense", units = 1))),
    read_model(keras_fixture("time_major2.h5", "keras-layers"))
  )
  for (model in others) expect_error(read_back(model), "SavedModel", class = "thaw_argument_error")
  expect_error(read_back(others[[1]]), "another format", class = "thaw_argument_error")
  x <- iris_matrix()
  expect_equal(predict(read_back(others[[1]], ""), x), predict(others[[1]], x))
})

test_that("a Keras file's weights are restored by the order of the layers", {
  network <- function(names, units = 2) {
    x <- add_layer(graph_input("x", c(NA, 4)), "Dense", units = 4, name = names[[1]])
    build_model(list(y = add_layer(x, "Dense", units = units, name = names[[2]])))
  }
  source <- network(c("a", "b"))
  path <- write_model(source, withr::local_tempfile(fileext = ".keras"))
  model <- network(c("b", "a"))
  expect_identical(restore_variables(model, path)$status, rep("restored", 4))
  expect_identical(predict(model, diag(4)), predict(source, diag(4)))
  other <- network(c("a", "b"), units = 3)
  before <- predict(other, diag(4))
  expect_error(restore_variables(other, path), "b/kernel", class = "thaw_shape_error")
  expect_identical(predict(other, diag(4)), before)
  by_name <- restore_variables(other, path, rename = identity)
  expect_identical(by_name$status, rep(c("restored", "mismatch"), each = 2))

  for (files in list(c("nested2.keras", "apart2.h5"), c("nested3.h5", "apart3.weights.h5"))) {
    model <- read_model(keras_fixture(files[[1]]))
    for (variable in store_variables(model$store)) assign_variable(variable, 0 * as.array(variable))
    restore_variables(model, keras_fixture(files[[2]]))
    expect_keras_answers(model, sub("[.].*", "", files[[1]]))
  }
})

test_that("an .h5 file whose inner layers were frozen otherwise is refused until they are alike", {
  model <- read_model(keras_fixture("nested2.h5"))
  inner <- dirname(grep("/.*/", trained_names(model), value = TRUE)[[1]])
  frozen <- set_trainable(model, FALSE, paste0("^", inner, "/"))
  path <- write_model(doubled(frozen), withr::local_tempfile(fileext = ".h5"))
  expect_error(restore_variables(model, path), "set_trainable", class = "thaw_argument_error")
  expect_keras_answers(model, "nested2")
  alike <- set_trainable(model, FALSE, paste0("^", inner, "/"))
  restore_variables(alike, path)
  expect_identical(weights_of(alike), weights_of(read_model(path)))
})

test_that("an Equalization is written inside a Pipeline, where Keras can load it", {
  model <- lone_layer(c(4, 4, 1), "Equalization")
  copy <- read_back(model)
  expect_identical(written_layers(copy)[[2]]$class_name, "Pipeline")
  x <- array(seq(0, 60, 4), c(1, 4, 4, 1))
  expect_identical(predict(copy, x, training = TRUE), predict(model, x, training = TRUE))
})

test_that("an EinsumDense adds a bias where Keras 3 does, along the last axis if it fits there", {
  model <- lone_layer(
    c(2, 2), "EinsumDense", equation = "abc,cd->abd", output_shape = c(2, 2), bias_axes = "b",
    kernel_initializer = "zeros", bias_initializer = function(dtype, shape, ...) array(1:2, shape)
  )
  expect_equal(predict(model, array(0, c(1, 2, 2)))[1, , ], rbind(1:2, 1:2))
})

test_that("weights that a file freezes within a layer do not stop a copy", {
  paths <- c(
    keras_fixture("lora.h5", "keras-containers"),
    keras_fixture("feature_columns2.h5", "keras-preprocessing")
  )
  for (model in lapply(paths, read_model)) {
    expect_identical(trained_names(read_back(model, ".h5")), trained_names(model))
  }
})

test_that("a model with added layers names its origin, and what it can be written as", {
  base <- read_model(system.file("extdata", "iris.keras", package = "thaw"), outputs = "hidden")
  model <- base |>
    add_layer("Dropout", rate = 0.1) |>
    add_layer("Dense", units = 2)
  expect_output(print(model), paste(base$format, "with added layers\n"), fixed = TRUE)
  path <- withr::local_tempfile(fileext = ".h5")
  expect_error(write_model(model, path), "[.]keras", class = "thaw_argument_error")
  expect_error(add_layer(base), "`class` is missing", class = "thaw_argument_error")
})
