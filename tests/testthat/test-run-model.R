test_that("any node can be fed or fetched, with or without its output number", {
  model <- iris_model()
  x <- iris_matrix()
  all <- run_model(model, list(`measurements:0` = x), c("features:0", "species"))
  expect_named(all, c("features:0", "species"))
  expect_identical(run_model(model, list(features = all[[1]])), all["species"])
  expect_error(run_model(model, list(measurements = x), "spieces"), class = "thaw_argument_error")
  expect_error(run_model(model, list(measurement = x)), class = "thaw_argument_error")
  expect_error(run_model(model, list(measurements = x), "species:1"), class = "thaw_argument_error")
})

test_that("only what the outputs need is run or must be fed", {
  model <- text_model(
    text_input("a", NA), text_input("b", NA), text_node("minus", "Neg", "a"),
    text_node("one", "Mystery", "a"), text_node("two", "Enigma", c("one", "b"))
  )
  expect_equal(run_model(model, list(a = 1:2), "minus")$minus, array(c(-1, -2)))
  expect_identical(unsupported_ops(model), c("Enigma", "Mystery"))
  expect_error(run_model(model, list(a = 1, b = 2), "two"), class = "thaw_unsupported_error")
  expect_error(run_model(model, list(b = 1), "minus"), "`a`", class = "thaw_argument_error")
})

test_that("an attribute that is not honoured is refused by name", {
  odd <- text_node("y", "Neg", "x", "attr { key: 'twice' value { b: true } }")
  model <- text_model(text_input("x", NA), odd)
  expect_error(run_model(model, list(x = 1)), "twice", class = "thaw_unsupported_error")
})

test_that("an axis that only the run knows still works", {
  model <- text_model(
    text_input("x", c(NA, NA)), text_input("axis", integer(), "DT_INT32"),
    text_node("sum", "Sum", c("x", "axis")), text_node("y", "Neg", "sum")
  )
  x <- matrix(1:6, 2)
  expect_equal(run_model(model, list(x = x, axis = 0))$y, array(-colSums(x)))
  expect_equal(run_model(model, list(x = x, axis = 1))$y, array(-rowSums(x)))
  expect_error(run_model(model, list(x = x, axis = 2)), "`sum`", class = "thaw_shape_error")
})

test_that("a cycle is an error, and a deep chain is not", {
  ring <- text_model(text_node("a", "Neg", "b"), text_node("b", "Neg", "a"))
  expect_error(run_model(ring, outputs = "a"), class = "thaw_format_error")
  links <- sprintf("node { name: 'n%d' op: 'Neg' input: 'n%d' }", 1:50000, 0:49999)
  expect_equal(predict(text_model(text_input("n0", NA), links), 3), array(3))
})

test_that("more shapes than a model keeps plans for all give the right answer", {
  model <- iris_model()
  expected <- tensorflow_answer("iris")
  for (rows in c(2:30, 2:4)) {
    expect_equal(predict(model, iris_matrix()[1:rows, ]), expected[1:rows, ], tolerance = 1e-5)
  }
})

test_that("assigning a variable changes the next prediction", {
  model <- mtcars_model()
  before <- predict(model, mtcars)
  store <- model_variables(model)
  for (name in c("mpg/kernel", "mpg/bias")) {
    assign_variable(get_variable(store, name), 2 * get_tensor(store, name))
  }
  expect_equal(predict(model, mtcars), 2 * before)
})

test_that("the number of threads does not change the answer", {
  x <- iris_matrix()[rep(1:150, 200), ]
  one <- withr::with_options(list(thaw.threads = 1), predict(iris_model(), x))
  expect_equal(withr::with_options(list(thaw.threads = 2), predict(iris_model(), x)), one)
  withr::local_options(thaw.threads = "many")
  expect_error(predict(iris_model(), x), class = "thaw_argument_error")
})
