convolution_model <- function(kernel) {
  x <- graph_input("x", c(NA, NA, NA, dim(kernel)[[3]]))
  build_model(list(y = graph_op("Conv2D", x, kernel, strides = rep(1L, 4), padding = "SAME")))
}

waves <- function(...) array(sin(seq_len(prod(...))), c(...))

test_that("a result does not depend on the number of threads, or on a fork", {
  model <- convolution_model(waves(3, 3, 32, 40))
  x <- waves(2, 30, 30, 32)
  withr::local_options(thaw.threads = 1)
  alone <- predict(model, x)
  withr::local_options(thaw.threads = 2)
  expect_identical(predict(model, x), alone)
  skip_on_os("windows")
  expect_identical(parallel::mccollect(parallel::mcparallel(predict(model, x)))[[1]], alone)
})

test_that("one long convolution can be interrupted, and the model still works", {
  model <- convolution_model(array(1, c(200, 200, 4, 16)))
  x <- array(1, c(1, 1500, 1500, 4))
  on.exit(setTimeLimit())
  expect_error(
    {
      setTimeLimit(elapsed = 0.5, transient = TRUE)
      predict(model, x)
    },
    gettext("reached elapsed time limit", domain = "R"),
    fixed = TRUE
  )
  setTimeLimit()
  expect_equal(predict(model, array(1, c(1, 2, 2, 4))), array(16, c(1, 2, 2, 16)))
})
