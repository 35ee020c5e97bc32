# Keras's predict() takes 32 rows at a time. For these models, its answers for the first 32 of 33
# rows differ from those of one batch, unless a mask hides the padding.

pooled_text <- function(mask_zero) {
  path <- keras_fixture("text2.keras", "keras-ragged")
  text <- local_keras_archive(list(path = path))$config
  text <- sub('"ragged": true', '"ragged": false', text, fixed = TRUE)
  text <- sub('"mask_zero": false', paste0('"mask_zero": ', mask_zero), text, fixed = TRUE)
  text <- gsub("GlobalMaxPooling1D", "GlobalAveragePooling1D", text, fixed = TRUE)
  read_model(charToRaw(text), checkpoint = path)
}

test_that("predict() warns where Keras's batches would give other numbers", {
  model <- pooled_text("false")
  x <- c(rep("a", 32), "a b b b")
  whole <- run_model(model, list(text = x))[[1]]
  first <- expect_silent(predict(model, x[1:32]))
  expect_gt(max(abs(first - whole[1:32, ])), 1e-3)
  for (i in 1:2) expect_warning(y <- predict(model, x), "32 at a", class = "thaw_batch_warning")
  expect_identical(y, whole)
  expect_identical(expect_silent(predict(model, x, batch_size = 33)), whole)
  expect_warning(predict(model, x[1:3], batch_size = 2), class = "thaw_batch_warning")

  mel <- layer_json("MelSpectrogram", c('"batch_input_shape": [null, 8]', '"fft_length": 4'))
  model <- read_weightless_keras(mel, version = "3.15.0")
  expect_warning(predict(model, numbers(33, 8)), class = "thaw_batch_warning")
})

test_that("it does not warn of padding that a mask hides, nor of noise", {
  model <- pooled_text("true")
  x <- c(rep("a", 32), "a b b b")
  expect_equal(expect_silent(predict(model, x))[1:32, ], predict(model, x[1:32]))
  dropout <- layer_json("Dropout", c('"batch_input_shape": [null, 2]', '"rate": 0.5'))
  model <- read_weightless_keras(dropout, version = "2.4.0")
  expect_silent(predict(model, numbers(33, 2), training = TRUE))
})
