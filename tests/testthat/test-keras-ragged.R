# The cases are those of tools/fixtures/keras_ragged.py.

ragged_case <- function(file) {
  path <- keras_fixture(file, "keras-ragged")
  c(jsonlite::read_json(paste0(path, ".json"), simplifyVector = TRUE), model = read_model(path))
}

expect_ragged_case <- function(file, prepare = function(x) x[[1]]) {
  case <- ragged_case(file)
  x <- prepare(case$x)
  expect_equal(expect_silent(predict(case$model, x)), case$y, tolerance = 1e-5, label = file)
  tuned <- fit(case$model, x, 0 * case$y, epochs = 2, shuffle = FALSE)
  expect_equal(fit_history(tuned)$loss, case$losses, tolerance = 1e-5, label = file)
}

test_that("a ragged input takes a list of sequences, which stay ragged between layers", {
  expect_ragged_case("recurrent2.h5", function(x) lapply(x$ids, as.integer))
})

test_that("a ragged input is written only to its own kind of file", {
  case <- ragged_case("recurrent2.h5")
  stem <- file.path(withr::local_tempdir(), "model")
  write <- function(extension) write_model(case$model, paste0(stem, extension))
  expect_equal(predict(read_model(write(".h5")), list(1:3)), t(case$y[1, ]), tolerance = 1e-5)
  for (extension in c("", ".keras")) {
    expect_error(write(extension), "sequences", class = "thaw_unsupported_error")
  }
})

test_that("TextVectorization gives ragged rows", {
  for (file in c("text2.keras", "text3.keras")) expect_ragged_case(file)
})

test_that("SequenceFeatures takes lists of numbers, and padded categories", {
  padded <- function(x) list(size = x$size, word = t(sapply(x$word, function(x) c(x, "", "")[1:3])))
  for (file in c("columns2.h5", "columns2.keras")) expect_ragged_case(file, padded)
})

test_that("a layer that would mix up the rows of a ragged tensor is refused", {
  ragged <- layer_json("InputLayer", c('"batch_input_shape": [null, null]', '"ragged": true'))
  for (class in c("Flatten", "Softmax")) {
    expect_error(
      read_weightless_keras(ragged, layer_json(class), version = "2.4.0"), "ragged tensor",
      class = "thaw_unsupported_error"
    )
  }
})
