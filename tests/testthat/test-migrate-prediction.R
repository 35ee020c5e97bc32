stored_models <- function() {
  readRDS(test_path("fixtures", "stored-form", "prediction-1.rds"))
}

test_that("a stored model keeps its features and classes", {
  model <- stored_models()$named
  expected <- `colnames<-`(tensorflow_answer("iris"), levels(iris$Species))
  expect_equal(predict(model, rev(iris), type = "prob"), expected, tolerance = 1e-5)
  expect_output(print(stored_models()$named), "Features: Sepal.Length")
})

test_that("a unit that was fitted to an unrecorded loss has classes only if the graph tells", {
  models <- stored_models()
  expected <- factor(c("no", "yes"))
  expect_identical(predict(models$sigmoid, c(-1, 0.25), type = "class"), expected)
  expect_identical(c(predict(models$linear, c(-1, 0.25))), c(-1, 0.25))
  expect_error(predict(models$linear, 0.25, type = "class"), "loss", class = "thaw_argument_error")
  refitted <- fit(models$linear, c(-1, 1), expected, loss = "binary_crossentropy", epochs = 0)
  expect_identical(predict(refitted, c(-1, 0.25), type = "class"), expected)
})
