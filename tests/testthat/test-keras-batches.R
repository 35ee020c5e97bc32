pooled_text <- function(mask_zero) {
  path <- keras_fixture("text2.keras", "keras-ragged")
  text <- local_keras_archive(list(path = path))$config
  text <- sub('"ragged": true', '"ragged": false', text, fixed = TRUE)
  text <- sub('"mask_zero": false', paste0('"mask_zero": ', mask_zero), text, fixed = TRUE)
  text <- gsub("GlobalMaxPooling1D", "GlobalAveragePooling1D", text, fixed = TRUE)
  read_model(charToRaw(text), checkpoint = path)
}

texts <- c(rep("a", 32), "a b b b")

test_that("texts are padded to the longest of all rows, as in Keras's model(x)", {
  model <- pooled_text("false")
  whole <- predict(model, texts)
  expect_identical(whole, run_model(model, list(text = texts))[[1]])
  expect_gt(max(abs(predict(model, texts[1:32]) - whole[1:32, ])), 1e-3)
})

test_that("padding that a mask hides changes no row", {
  model <- pooled_text("true")
  expect_equal(predict(model, texts)[1:32, ], predict(model, texts[1:32]))
})
