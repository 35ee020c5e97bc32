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

# tools/fixtures/traces.py made these models, and has TensorFlow's answers.
traces_model <- function(...) read_model(archived_fixture("traces", "model"), ...)

test_that("a method runs the trace that TensorFlow chooses, by shapes, types and defaults", {
  path <- archived_fixture("traces", "answers.json")
  for (call in jsonlite::read_json(path, simplifyVector = TRUE, simplifyDataFrame = FALSE)) {
    model <- traces_model(signature = call$method)
    result <- run_model(model, list(x = as.array(call$x)))
    expect_equal(result[[1]], as.array(call$y), tolerance = 1e-6)
  }
})

test_that("the choice of a trace is made for the whole input, and holds in a copy", {
  model <- traces_model()
  x <- matrix(1:6 + 0, 3)
  expect_equal(predict(model, x, batch_size = 2), 2 * x + 102)
  expect_equal(model_gradients(model, list(x = x), wrt = "x")$x, 0 * x + 2)
  expect_error(predict(model, matrix(0, 2, 4)), "saved only for", class = "thaw_error")
  write_model(model, path <- tempfile())
  expect_equal(predict(read_model(path), x[1, , drop = FALSE]), matrix(c(5, 11), 1))
})

test_that("a model with several traces can be fitted", {
  x <- matrix(1:8 / 8, 4)
  model <- fit(
    traces_model(), x, 3 * x + 102,
    epochs = 40, optimizer = "sgd", learning_rate = 0.5, verbose = FALSE
  )
  expect_equal(predict(model, x), 3 * x + 102, tolerance = 1e-4)
})

test_that("traces for other arguments are named as calls, and none is taken in silence", {
  x <- rbind(1:2, c(3, 5))
  expect_equal(c(predict(traces_model(signature = "pool(how='max')"), x)), c(2, 5))
  path <- archived_fixture("traces", "untraced")
  expect_error(read_model(path), "__call__(power=3)", fixed = TRUE, class = "thaw_argument_error")
  expect_equal(predict(read_model(path, signature = "__call__(power=2)"), x), x^2)
})

test_that("the type of the data chooses among traces for other dtypes, unless one is named", {
  model <- traces_model(signature = "size")
  for (turn in 1:2) {
    expect_equal(c(predict(model, c(-2, 3))), c(2, 3))
    expect_identical(c(predict(model, c(-2L, 3L))), c(98L, 103L))
    expect_identical(c(predict(model, data.frame(id = 1:2, x = c("a", "bcd")))), c(1L, 3L))
  }
  expect_equal(thaw::evaluate(model, c(-2, 3), c(2, 3))[["loss"]], 0)
  whole <- lazy_rows(300, function(rows) rows)
  expect_identical(c(predict(model, whole)), 100L + 1:300)
  expect_error(thaw::evaluate(model, whole, 1:300), "output of dtype int32")
  expect_identical(c(predict(traces_model(signature = "size(int32)"), c(-2, 3))), c(98L, 103L))
})
