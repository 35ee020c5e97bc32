# tools/fixtures/methods.py made this model.
methods_model <- function(...) read_model(test_path("fixtures", "methods"), ...)

test_that("a SavedModel with no signature predicts with `__call__`, as traced for inference", {
  model <- methods_model()
  expect_identical(model_inputs(model)$name, "x")
  expect_equal(predict(model, c(3, 4)), matrix(c(113, 228), 1))
  expect_equal(predict(unserialize(serialize(model, NULL)), c(3, 4)), matrix(c(113, 228), 1))
})

test_that("its other methods are signatures, with their tables and their results' names", {
  result <- predict(methods_model(signature = "look_up"), c("b", "other"))
  expect_identical(lapply(result, c), list(code = c(2L, -1L), size = c(1L, 5L)))
})

test_that("it is written with those signatures", {
  path <- tempfile()
  write_model(methods_model(), path)
  expect_equal(predict(read_model(path), c(3, 4)), matrix(c(113, 228), 1))
})
