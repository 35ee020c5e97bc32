# The cases are those of tools/fixtures/keras_layers.py.

in_both <- function(name) paste0(name, c("2.h5", "3.keras"))

keras_config_text <- function(path) {
  folder <- withr::local_tempdir()
  readLines(utils::unzip(path, "config.json", exdir = folder), warn = FALSE)
}

subjects <- list(
  "cells that a model calls itself" = in_both("cells"),
  "the wrappers of cells" = c("wrappers2.h5", "wrappers2.keras"),
  "renormalization and spectral normalization" = in_both("normalizations"),
  "norms of tiny vectors" = in_both("tiny"),
  "layers that keep or drop a mask" = in_both("masks"),
  "masked attention" = in_both("attention"),
  "masks that are numbers" = in_both("numeric_masks"),
  "the layers that only one generation has" = c("only_keras22.h5", "only_keras33.keras"),
  "a recurrent layer with time first" = "time_major2.h5",
  "a channels-first bias as long as the width" = "bias_by_width3.keras",
  "a reversible embedding" = "reversible3.keras"
)

for (subject in names(subjects)) {
  test_that(paste("predict() and fit() give Keras's answers for", subject), {
    for (file in subjects[[subject]]) expect_predicts_and_fits(file)
  })
}

test_that("stateful layers carry their states through predict() and fit()", {
  for (file in in_both("stateful")) expect_predicts_and_fits(file, batch_size = 2)
})

test_that("a stateful model can be reset and stored, and takes only whole batches", {
  case <- keras_layers_case("stateful3.keras")
  x <- case$x[[1]]
  model <- read_model(case$path)
  predict(model, x)
  expect_outputs(predict(unserialize(serialize(model, NULL)), x), case$second, 2e-5, "stored")
  expect_outputs(predict(reset_states(model), x), case$first, 2e-5, "reset")
  written <- write_model(model, withr::local_tempfile(fileext = ".keras"))
  expect_outputs(predict(read_model(written), x), case$first, 2e-5, "written")
  three <- function(x) take_rows(x, 1:3)
  expect_error(predict(model, three(x)), "batch", class = "thaw_shape_error")
  expect_error(fit(model, three(x), lapply(case$y, three)), "batch", class = "thaw_shape_error")
})

test_that("DropoutWrapper drops in prediction too, as in Keras", {
  case <- keras_layers_case("wrappers2.keras")
  text <- sub('"output_keep_prob": 1.0', '"output_keep_prob": 0.5', keras_config_text(case$path))
  read <- function(text) read_model(charToRaw(text), checkpoint = case$path)
  set.seed(1)
  expect_setequal(round(predict(read(text), case$x[[1]])[[1]] / case$first[[1]], 3), c(0, 2))
  text <- sub('"variational_recurrent": false', '"variational_recurrent": true', text)
  expect_error(read(text), "variational_recurrent", class = "thaw_unsupported_error")
})

test_that("half-width policies round where Keras rounds", {
  for (file in in_both("policies")) {
    case <- keras_layers_case(file)
    expect_outputs(predict(read_model(case$path), case$x[[1]]), case$first, 1e-6, file)
    # Gradients are not rounded, and bfloat16 has 8 bits.
    expect_predicts_and_fits(file, tolerance = 2^-8)
  }
})

test_that("a run needs only the layers between its inputs and its outputs", {
  for (file in in_both("unfinished")) {
    case <- keras_layers_case(file)
    model <- read_model(case$path)
    x <- case$x[[1]]
    error <- expect_error(predict(model, x), "SavedModel", class = "thaw_unsupported_error")
    expect_match(conditionMessage(error), "`pooled` and `pair`")
    code <- run_model(model, list(pooled = x[, 1, ]), outputs = "code")[[1]]
    head <- read_model(case$path, inputs = c("pair", "pair:1"))
    expect_outputs(predict(head, list(code, code)), case$first, 2e-5, file)
  }
})

test_that("bilinear upsampling goes by the file's version, or else by the argument", {
  upsample <- function(version, entries = NULL, ...) {
    input <- layer_json("InputLayer", c('"batch_input_shape": [null, 1, 2, 1]', entries))
    layer <- layer_json("UpSampling2D", '"size": [1, 2], "interpolation": "bilinear"')
    model <- read_weightless_keras(input, layer, version = version, ...)
    c(predict(model, array(0:1, c(1, 1, 2, 1))))
  }
  corners <- c(0, 0.5, 1, 1)
  centers <- c(0, 0.25, 0.75, 1)
  expect_equal(upsample("2.2.4"), corners)
  expect_equal(upsample("2.3.1"), corners)
  expect_equal(upsample("2.3.0-tf"), centers)
  expect_equal(upsample("2.13.1"), centers)
  expect_equal(upsample("2.2.4-tf", '"ragged": false'), centers)
  expect_error(upsample("2.2.4-tf"), "half_pixel_centers", class = "thaw_unsupported_error")
  expect_equal(upsample("2.2.4-tf", half_pixel_centers = FALSE), corners)
  expect_equal(upsample("2.2.4", half_pixel_centers = TRUE), centers)
})

test_that("a number may be stored as Keras 2.2 stores NumPy's", {
  entries <- c('"batch_input_shape": [null, 2]', '"max_value": {"type": "ndarray", "value": 6.0}')
  model <- read_weightless_keras(layer_json("ReLU", entries), version = "2.2.0")
  expect_equal(c(predict(model, c(-1, 7))), c(0, 6))
})

test_that("all that one layer lacks is listed", {
  case <- keras_layers_case("stateful3.keras")
  text <- keras_config_text(case$path)
  text <- gsub('"sigmoid"', '"gate"', gsub('"tanh"', '"squash"', text, fixed = TRUE), fixed = TRUE)
  expect_setequal(
    unsupported_ops(read_model(charToRaw(text), checkpoint = case$path)), c("gate", "squash")
  )
})

test_that("sizes in a config that do not fit the weights are an error", {
  path <- keras_layers_case("attention3.keras")$path
  text <- sub('"key_dim": 2', '"key_dim": 3', keras_config_text(path), fixed = TRUE)
  expect_error(
    read_model(charToRaw(text), checkpoint = path), "query/kernel", class = "thaw_format_error"
  )
})

test_that("a GRU whose config has no `reset_after` is from before that existed", {
  cell_of <- function(...) {
    json <- rawToChar(sequential_json(layer_json("GRU", c('"units": 2', ...))))
    keras_layer_tree(list(config = json))$children[[1]]$children$cell
  }
  expect_false(cell_of()$settings$reset_after)
  expect_true(cell_of('"reset_after": true')$settings$reset_after)
})
