test_that("another package can supply an op from C", {
  skip_on_cran() # It needs a compiler.
  library <- withr::local_tempdir()
  source <- withr::local_tempdir()
  file.copy(test_path("fixtures", "thawcube"), source, recursive = TRUE, copy.mode = FALSE)
  withr::with_envvar(c(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep), R_TESTS = ""), {
    utils::install.packages(
      file.path(source, "thawcube"), library,
      repos = NULL, type = "source", quiet = TRUE, INSTALL_opts = c("--no-test-load", "--no-docs")
    )
  })
  do.call(loadNamespace, list("thawcube", lib.loc = library))
  expect_true(all(c("Cube", "RowSums") %in% names(udf_callbacks())))

  x <- matrix(1:4, 2)
  cube <- round_trip(custom_model(op = "Cube", attrs = text_attrs(scale = "f: 2")))
  expect_equal(predict(cube, x), 2 * x^3)
  expect_equal(model_gradients(cube, list(x = x), of = "y", wrt = "x")$x, 6 * x^2)
  sums <- custom_model(op = "RowSums")
  expect_equal(model_outputs(sums)$shape, list(NA_integer_))
  expect_equal(run_model(sums, list(x = x))$y, array(c(4, 6)))
  expect_equal(predict(custom_model(function(inputs, ...) inputs, "Cube"), x), x)

  unscaled <- custom_model(op = "Cube")
  error <- expect_error(predict(unscaled, x), "Cube", class = "thaw_udf_error")
  expect_equal(conditionMessage(error$parent), "Cube needs a scale.")
  expect_match(rlang::call_name(error$call), "^predict")
  expect_no_leak(try(predict(unscaled, x), silent = TRUE))

  unloadNamespace("thawcube")
  expect_error(predict(cube, x), "Load the package", class = "thaw_unsupported_error")
})
