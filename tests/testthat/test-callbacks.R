times <- function(factor) {
  force(factor)
  function(inputs, name, state) factor * inputs[[1]]
}

factor_of <- function(model) predict(model, diag(2))[[1]]

test_that("the registry gives back what it replaces, and keeps closures alive", {
  first <- times(2)
  expect_null(expect_invisible(register_udf_deserialize_callback("Custom", first)))
  expect_identical(register_udf_deserialize_callback("Custom", times(3)), first)
  gc()
  expect_true("Custom" %in% names(udf_callbacks()))
  model <- custom_model()
  register_udf_deserialize_callback("Custom", NULL)
  expect_equal(factor_of(model), 3)
  expect_equal(unsupported_ops(model), character())
  expect_error(factor_of(custom_model()), "register_udf", class = "thaw_unsupported_error")
  expect_error(register_udf_deserialize_callback("Custom", 1), class = "thaw_argument_error")
  expect_error(iris_model(callbacks = list(Custom = 1)), class = "thaw_argument_error")
})

test_that("a load's callbacks come before the registry's, and those before the generic", {
  method <- function(udf, inputs, name, state) 4 * inputs[[1]]
  registerS3method("udf_deserialize", "Shipped", method, envir = asNamespace("thaw"))
  expect_equal(factor_of(custom_model(op = "Shipped")), 4)
  local_callback("Shipped", times(3))
  expect_equal(factor_of(custom_model(op = "Shipped")), 3)
  expect_equal(factor_of(custom_model(times(2), "Shipped")), 2)
  expect_equal(factor_of(custom_model(times(5), "Relu")), 5)
  expect_equal(unsupported_ops(custom_model(op = "default")), "default")
})

test_that("a method is found from where the model is read", {
  assign("udf_deserialize.Nearby", function(udf, inputs, name, state) 6 * inputs[[1]])
  bytes <- charToRaw(paste(text_input("x", c(NA, 2)), text_node("y", "Nearby", "x")))
  expect_equal(factor_of(read_model(bytes)), 6)
})

test_that("a callback gets the node's attributes", {
  attrs <- text_attrs(
    n = "i: 3", big = "i: 5000000000", flag = "b: true", mix = "list { f: 0.5 f: 2 }",
    words = "list { s: 'a' s: 'b' }", bytes = "s: '\\377'", dtype = "type: DT_HALF",
    size = "shape { dim { size: -1 } dim { size: 2 } }", f = "func { name: 'g' }",
    table = "tensor { dtype: DT_INT32 tensor_shape { dim { size: 2 } } int_val: 7 }"
  )
  seen <- NULL
  custom_model(attrs = attrs, function(inputs, name, state) {
    seen <<- state
    inputs
  })
  expect_identical(seen, list(
    n = 3L, big = 5e9, flag = TRUE, mix = c(0.5, 2), words = c("a", "b"), bytes = as.raw(255),
    dtype = "float16", size = c(NA, 2L), f = "g", table = array(7L, 2)
  ))
})

test_that("callbacks run once for each node, in the file's order, with shapes", {
  seen <- character()
  local_callback("Twice", function(inputs, name, state) {
    seen <<- c(seen, paste(name, format_shape(inputs[[1]]$shape)))
    register_udf_deserialize_callback("Twice", NULL)
    expect_equal(factor_of(custom_model(times(7))), 7)
    graph_op("ConcatV2", inputs[[1]], inputs[[1]], 1)
  })
  model <- text_model(
    text_input("x", c(NA, 1)),
    text_node("a", "Twice", "x"), text_node("b", "Twice", "x"), text_node("unused", "Twice", "a"),
    text_node("y", "AddV2", c("b", "a")),
    "library { function { signature { name: 'f' input_arg { name: 'p' type: DT_FLOAT } }",
    "node_def { name: 'never' op: 'Twice' input: 'p' } } }",
    options = list(outputs = "y")
  )
  expect_equal(predict(round_trip(model), matrix(1)), matrix(2, 1, 2))
  expect_equal(seen, c("a (NA, 1)", "b (NA, 1)", "unused (NA, 2)", "never (...)"))
})

test_that("a callback's variables join the model", {
  gain <- get_variable(variable_store(), "gain", shape = integer(), initializer = 2)
  model <- custom_model(times(gain))
  assign_variable(gain, 6)
  expect_equal(factor_of(round_trip(model)), 6)
  expect_identical(model_context(model)[["gain"]]$weight, gain)
})

test_that("a callback that fails names its node, and leaks nothing", {
  failing <- function(inputs, name, state) stop("broken")
  error <- expect_error(custom_model(failing), "`Custom`, at node `y`", class = "thaw_udf_error")
  expect_equal(conditionMessage(error$parent), "broken")
  expect_error(custom_model(function(...) NULL), class = "thaw_udf_error")
  expect_error(custom_model(function(...) graph_input("z", 2)), class = "thaw_udf_error")
  expect_no_leak(try(custom_model(failing), silent = TRUE))
  expect_no_leak(tryCatch(custom_model(interrupt_r), interrupt = identity))
})

test_that("a model with closures works in a process where nothing is registered", {
  skip_if_not_installed("callr")
  read <- function(callback) {
    environment(callback) <- globalenv()
    read_model(example_path("scaled-tanh"), callbacks = list(ScaledTanh = callback))
  }
  in_r <- read(function(inputs, name, state) {
    thaw::user_function(inputs, function(x) state$alpha * tanh(state$beta * x))
  })
  in_c <- read(function(inputs, name, state) state$alpha * tanh(state$beta * inputs[[1]]))
  x <- matrix(1:2 / 3, 2, model_inputs(in_r)$shape[[1]][[2]])
  expect_close(predict(in_c, x), predict(in_r, x))
  elsewhere <- callr::r(function(model, x) thaw::run_model(model, list(x = x)), list(in_r, x))
  expect_equal(elsewhere[[1]], predict(in_r, x))
})

test_that("a node inside a loop gets its shapes too", {
  model <- frame_model(text_node("stepped", "Custom", "value"), callbacks = list(
    Custom = function(inputs, name, state) {
      expect_equal(inputs[[1]]$shape, c(NA, 2))
      user_function(inputs, function(x) 3 * x)
    }
  ))
  expect_equal(factor_of(model), 9)
})

test_that("a saved model holds nothing of the function that read it", {
  method <- function(udf, inputs, name, state) thaw::user_function(inputs, function(x) x)
  environment(method) <- globalenv()
  read <- function(ballast) {
    assign("udf_deserialize.Nearby", method)
    read_model(charToRaw(paste(text_input("x", length(ballast)), text_node("y", "Nearby", "x"))))
  }
  expect_lt(length(serialize(read(raw(1e7)), NULL)), 1e6)
})
