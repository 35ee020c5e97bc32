with_callbacks <- function(...) list(callbacks = list(...))

test_that("a callback gets the file's state as a list", {
  seen <- NULL
  note <- function(inputs, name, state) {
    seen <<- list(name = name, shape = inputs[[1]]$shape, state = state)
    inputs[[1]]
  }
  read_model(cntk_fixture("udf-every-state-type"), callbacks = list(EveryType = note))
  expect_identical(seen[c("name", "shape")], list(name = "y", shape = c(NA, 2L, 3L)))
  expected <- list(
    nothing = NULL, flag = TRUE, negative = -2L, big = 5 * 2^32, ratio = 0.3, empty_list = list(),
    label = "na\u00efve \u65e5\u672c", items = list(1.5, "two", list(3L, -4.25)),
    nested = list(inner = list(offset = -40.125))
  )
  expect_identical(seen$state[names(expected)], expected)
  expect_identical(dim(seen$state$weights), c(2L, 3L))
})

test_that("a native function is rebuilt like any other", {
  affine <- function(inputs, name, state) {
    state$slope * state$steps * inputs[[1]] + state$`repeat` * state$offset
  }
  model <- read_model(cntk_fixture("udf-native-state"), callbacks = list(NativeAffine = affine))
  run <- cntk_runs("udf-native-state")[[1]]
  expect_equal(run_model(model, run$inputs), run$outputs, tolerance = 1e-5)
})

test_that("with no callback, the file's class is tried, and then the function is unsupported", {
  bytes <- cntk_bytes(cntk_input("x", 1), cntk_function("y", "Scale", "x", factor = 3))
  expect_identical(unsupported_ops(read_model(bytes)), "Scale")
  expect_error(predict(read_model(bytes), 1), "register_udf", class = "thaw_unsupported_error")
  rlang::local_bindings(
    udf_deserialize.ScaleClass = function(udf, inputs, name, state) inputs[[1]] * state$factor,
    .env = globalenv()
  )
  expect_identical(predict(read_model(bytes), 2), matrix(6))
})

test_that("callbacks run once each in the file's order, and functions once for each step", {
  parts <- running_sum_parts()
  parts[[6]] <- cntk_function("kept", "Half", ".before")
  parts <- append(parts, list(cntk_function("outside", "Half", ".y")), after = 4)
  calls <- list()
  steps <- 0
  half <- function(inputs, name, state) {
    calls[[name]] <<- c(calls[[name]], inputs[[1]]$shape)
    forward <- function(x) {
      steps <<- steps + 1
      x / 2
    }
    user_function(inputs, forward, backward = function(gradient, x) gradient / 2)
  }
  model <- read_model(do.call(cntk_bytes, parts), callbacks = list(Half = half))
  expect_identical(calls, list(outside = c(NA, NA, 2L), kept = c(NA, NA, 2L)))
  expect_identical(predict(model, list(matrix(4, 3, 2))), list(matrix(c(4, 6, 7), 3, 2)))
  expect_identical(steps, 3)
  gradient <- model_gradients(model, list(x = list(matrix(4, 3, 2), matrix(4, 1, 2))), wrt = "x")
  expect_identical(gradient$x, list(matrix(c(1.75, 1.5, 1), 3, 2), matrix(1, 1, 2)))
})

test_that("a function gets padded sequences, and may give one value for each", {
  mean_of_steps <- function(inputs, name, state) {
    forward <- function(x) list(matrix(rowSums(x) / attr(x, "lengths")), x)
    user_function(inputs, forward, outputs = list(list(c(NA, 1), "float32"), inputs[[1]]))
  }
  model <- cntk_model(
    cntk_input("x", 1, axes = 2), cntk_constant("one", 1),
    cntk_function("more", "Plus", c("x", "one")),
    cntk_function("y", "Mean", ".more"),
    options = with_callbacks(Mean = mean_of_steps)
  )
  expected <- list(y_Output_0 = matrix(c(3, 6)), y_Output_1 = list(matrix(c(2, 3, 4)), matrix(6)))
  expect_identical(predict(model, list(1:3, 5)), expected)
  expect_identical(predict(unserialize(serialize(model, NULL)), list(1:3, 5)), expected)
})

test_that("a callback that gives too few outputs fails the load", {
  parts <- list(
    cntk_input("x", 1), cntk_function("f", "Two", "x"), cntk_function("y", "Tanh", "f_Output_1")
  )
  one <- function(inputs, name, state) inputs[[1]]
  expect_error(
    read_model(do.call(cntk_bytes, parts), callbacks = list(Two = one)), class = "thaw_udf_error"
  )
})

test_that("a callback supplies an operator that thaw lacks, and leaves the others alone", {
  double <- function(inputs, name, state) inputs[[1]] * state$times
  model <- cntk_model(
    cntk_input("x", 1), cntk_function("a", "Negate", "x"),
    cntk_function("y", "Unknown", ".a", times = 2L),
    options = with_callbacks("op 200" = double, Negate = double)
  )
  expect_identical(predict(model, 3), matrix(-6))
})

test_that("the state that a callback gives its function is written", {
  state_of <- function(path, change = identity) {
    seen <- NULL
    model <- read_model(path, callbacks = list(EveryType = function(inputs, name, state) {
      seen <<- state
      user_function(inputs, identity, state = change(state))
    }))
    list(model = model, state = seen)
  }
  change <- function(state) {
    replace(state, c("ratio", "precise", "added"), list(2, array(c(0.1, 0.2)), list("a", 1L)))
  }
  first <- state_of(cntk_fixture("udf-every-state-type"), change)
  path <- withr::local_tempfile()
  write_model(first$model, path)
  expect_identical(state_of(path)$state, change(first$state))

  bad <- state_of(path, function(state) list(f = identity))$model
  expect_error(write_model(bad, path), class = "thaw_argument_error")
  expect_identical(state_of(path)$state, change(first$state))
})
