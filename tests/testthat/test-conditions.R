test_that("an error has its classes, its facts, and the user's own call", {
  error <- rlang::catch_cnd(run_model(iris_model(), list(measurements = 1:5)))
  expect_s3_class(error, "thaw_error")
  expect_identical(rlang::call_name(error$call), "run_model")

  error <- rlang::catch_cnd(fit(mtcars_model(), mtcars["wt"], mtcars$mpg))
  expect_identical(unclass(error)[c("arg", "columns")], list(arg = "x", columns = "hp"))
})

test_that("only names that are near are offered, and they stay text", {
  expect_null(nearest_names_hint("cyl", c("wt", "hp")))
  expect_match(nearest_names_hint("dense", c("x", "model/dense/BiasAdd")), "model/dense/BiasAdd")
  model <- build_model(list(`{stop()}` = -graph_input("x", NA)))
  expect_error(run_model(model, outputs = "{stop}"), "`{stop()}`", fixed = TRUE)
})
