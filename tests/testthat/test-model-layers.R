# Keras's answers are from tools/fixtures/layers.py.
layers_model <- function(name, ...) read_model(archived_fixture("layers", name), ...)

layers_answers <- function() {
  answers <- jsonlite::read_json(archived_fixture("layers", "answers.json"), simplifyVector = TRUE)
  as_arrays <- function(x) {
    if (!is.list(x)) x else if (is.null(x$shape)) lapply(x, as_arrays) else array(x$values, x$shape)
  }
  as_arrays(answers)
}

expect_layers_as_shown <- function(model, inputs, depth = 1) {
  layers <- summary(model, depth = depth)
  expect_false(anyDuplicated(layers$layer) > 0)
  values <- run_model(model, inputs, layers$layer)
  sizes <- lapply(unname(values), function(x) dim(if (is.list(x)) x[[1]] else x))
  shown <- lapply(strsplit(gsub("[() ]|NA,? ?", "", layers$shape), ","), as.integer)
  expect_identical(Map(utils::tail, sizes, lengths(shown)), shown)
}

test_that("a layer inside a SavedModel's functions gives Keras's values", {
  keras <- layers_answers()
  model <- layers_model("cam2")
  wanted <- keras$cam2$values[c("conv", "pool", "mean")]
  inputs <- list(image = keras$images)
  expect_equal(run_model(model, inputs, names(wanted)), wanted, tolerance = 1e-5)
  expect_equal(predict(model, keras$images, outputs = "pool"), wanted$pool, tolerance = 1e-5)
  cut <- unserialize(serialize(layers_model("cam2", outputs = "conv"), NULL))
  expect_equal(predict(cut, keras$images), wanted$conv, tolerance = 1e-5)
  expect_identical(summary(cut)$layer, c("image", "conv"))
  expect_error(layers_model("cam2", inputs = "pool"), "pool", class = "thaw_unsupported_error")
  expect_error(run_model(model, inputs, "pol"), "`pool`", class = "thaw_argument_error")
})

test_that("every layer of a summary can be fetched, and has the shape that is shown", {
  images <- list(image = layers_answers()$images)
  for (name in c("cam2", "cam3", "cam3.keras")) {
    for (depth in 1:2) expect_layers_as_shown(layers_model(name), images, depth)
  }
  expect_layers_as_shown(iris_model(), list(measurements = iris_matrix()))
  expect_layers_as_shown(read_model(example_path("lstm.cntk")), list(x = list(matrix(0.5, 4, 3))))
})

test_that("a scope whose name is another node's goes by its last node", {
  x <- graph_op("Neg", graph_input("x", c(NA, 2)), .name = "block")
  x <- graph_op("Exp", x, .name = "block/Exp")
  model <- build_model(list(y = graph_op("Tanh", x, .name = "last")))
  expect_identical(summary(model)$layer, c("x", "block/Exp", "last"))
})

test_that("a layer has the file's order of axes, even if the next one needs another", {
  x <- graph_input("x", c(NA, 2, 4, 6))
  for (name in c("first", "second")) {
    x <- graph_op(
      "AvgPool", x, ksize = c(1, 1, 2, 2), strides = c(1, 1, 2, 2), padding = "SAME",
      data_format = "NCHW", .name = name
    )
  }
  model <- build_model(list(y = x))
  expect_identical(summary(model)$shape[[2]], "(NA, 2, 2, 3)")
  gradient <- model_gradients(model, list(x = array(1, c(1, 2, 4, 6))), wrt = "first")$first
  expect_equal(gradient, array(rep(c(0.25, 0.5), c(8, 4)), c(1, 2, 2, 3)))
})

test_that("a plot has each layer once, with branches side by side", {
  model <- layers_model("tabular")
  boxes <- collapse_layers(model_layers(model), 36)
  expect_identical(boxes$layer, summary(model)$layer)
  expect_length(grep("concatenate", boxes$layer), 1)
  layout <- plot_layout(boxes$inputs)
  expect_identical(tabulate(layout$y), c(3L, 3L, 1L, 1L))
  expect_gte(min(stats::dist(cbind(layout$x, layout$y))), 1 - 1e-9)
})

test_that("a SavedModel's outputs come in Keras's order", {
  keras <- layers_answers()
  for (name in c("heads2", "heads3")) {
    expect_equal(unname(unlist(predict(layers_model(name), matrix(1)))), keras[[name]])
  }
})

test_that("a stored model's outputs take Keras's order, unless the user chose them", {
  stored <- function(name) {
    model <- readRDS(test_path("fixtures", "stored-form", "outputs-1.rds"))[[name]]
    model_outputs(model)$name
  }
  expect_identical(stored("whole"), c("price", "demand", "risk"))
  expect_identical(stored("chosen"), c("demand", "price", "risk"))
})

test_that("the gradient of a class at an inner layer is Keras's", {
  keras <- layers_answers()
  inputs <- list(image = keras$images)
  gradients <- function(model, wrt, class = 3) model_gradients(model, inputs, NULL, wrt, class)
  wanted <- keras$cam2$gradients
  expect_equal(gradients(layers_model("cam2.h5"), names(wanted)), wanted, tolerance = 1e-4)
  # Outside of training, Keras 3's dropout has no tensor of its own.
  wanted <- keras$cam3$gradients[c("conv", "pool", "mean")]
  model <- layers_model("cam3.keras", classes = letters[1:4])
  expect_equal(gradients(model, names(wanted), "c"), wanted, tolerance = 1e-4)
  expect_equal(gradients(layers_model("cam3"), "conv_1", "2")[[1]], wanted$conv, tolerance = 1e-4)
  wanted <- keras$cam2$gradients[c("mean", "conv", "pool")]
  mixed <- gradients(layers_model("cam2"), c("conv/bias", names(wanted), "image"))
  expect_equal(mixed[names(wanted)], wanted, tolerance = 1e-4)
  expect_identical(dim(mixed$image), dim(keras$images))
})

test_that("the gradient at a sequence comes as sequences", {
  model <- read_model(example_path("lstm.cntk"))
  inputs <- list(x = list(matrix(0.5, 4, 3), matrix(0.2, 2, 3)))
  layer <- summary(model)$layer[[4]]
  gradients <- model_gradients(model, inputs, wrt = layer, class = 1)
  fed <- c(inputs, run_model(model, inputs, layer))
  expect_equal(gradients, model_gradients(model, fed, wrt = layer, class = 1), tolerance = 1e-6)
})

test_that("a softmax needs a class, and one that it has", {
  model <- iris_model(classes = levels(iris$Species))
  refuses <- function(class, pattern) {
    expect_error(
      model_gradients(model, list(measurements = iris_matrix()), class = class), pattern,
      class = "thaw_argument_error"
    )
  }
  refuses(NULL, "softmax")
  refuses("rose", "setosa")
  refuses(4, "no class")
  refuses(0, "from 1")
  refuses(1:2, "a label")
  inputs <- list(measurements = iris_matrix())
  expect_error(model_gradients(model, inputs, "species", "hidden"), class = "thaw_argument_error")
  expect_lt(max(abs(model_gradients(model, inputs, "species", "logits/bias")[[1]])), 1e-5)
})

test_that("one unit scores the second of two classes", {
  model <- scaling_model(function(x) graph_op("Sigmoid", x))
  slope <- function(class) c(model_gradients(model, list(x = matrix(0)), "y", "x", class)$x)
  expect_equal(c(slope("0"), slope("1"), slope(1), slope(NULL)), c(-0.25, 0.25, 0.25, 0.25))
})
