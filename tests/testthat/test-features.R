# y is the sum of ab * (1, 10), of 100 * c, and of 1000 * the length of the text.
three_inputs <- function(features) {
  ab <- graph_input("ab", c(NA, 2))
  third <- graph_input("c", c(NA, 1))
  size <- graph_op("StringLength", graph_input("text", NA, "string"))
  sums <- graph_op("Sum", ab * matrix(c(1, 10), 1), 1L) + graph_op("Sum", 100 * third, 1L)
  model <- build_model(list(y = sums + 1000 * graph_op("Cast", size, DstT = "float32")))
  model$features <- as_features(features, model)
  model
}

test_that("each of several inputs finds its columns, in any form of data", {
  model <- three_inputs(list(text = "review", ab = c("a", "b")))
  frame <- data.frame(review = factor(c("x", "xy")), c = 3:4, other = NA, b = c(2, 0), a = 1)
  expected <- array(c(1321, 2401))
  expect_identical(predict(model, frame), expected)
  expect_identical(predict(model, as.list(frame)), expected)
  expect_identical(predict(model, as.list(frame[2, ])), array(2401))
  expect_identical(predict(model, list(ab = frame, c = 3:4, text = frame)), expected)
  expect_identical(predict(model, list(as.matrix(frame[4:5]), 3:4, c("x", "xy"))), expected)
  expect_identical(predict(model, list(ab = list(b = 2, a = 1), c = 3, text = "x")), array(1321))
  nested <- frame[1:2]
  nested$ab <- as.matrix(frame[4:5])
  expect_identical(predict(model, nested), expected)

  expect_error(predict(model, frame[-5]), "`a`", class = "thaw_argument_error")
  expect_error(predict(model, as.list(frame[-5])), "`a`", class = "thaw_argument_error")
  expect_error(predict(model, replace(as.list(frame), "a", 1)), class = "thaw_shape_error")
  expect_output(print(model), "Features of text: review\nFeatures of ab: a, b")
})

test_that("a matrix or a vector with names serves inputs that go by theirs", {
  model <- mtcars_model()
  expect_identical(predict(model, as.matrix(mtcars)), predict(model, mtcars))
  expect_identical(predict(model, unlist(mtcars[1, ])), unname(predict(model, mtcars[1, ])))
})

test_that("features are checked against the inputs", {
  expect_error(three_inputs(list(other = "a")), class = "thaw_argument_error")
  expect_error(three_inputs(list(text = c("a", "b"))), class = "thaw_shape_error")
  expect_error(mtcars_model(features = list(wt = 1)), class = "thaw_argument_error")
  expect_identical(three_inputs(list(c("a", "b"), "z", "t"))$features$c, "z")
})

test_that("columns may lie on a later axis, or before one of size one", {
  with_features <- function(shape) {
    model <- build_model(list(y = -graph_input("x", shape)))
    copy_model(model, list(features = as_features(c("a", "b"), model)))
  }
  steps <- array(1:12, c(2, 3, 2), list(NULL, NULL, c("b", "a")))
  expect_equal(predict(with_features(c(NA, 3, 2)), steps), -unname(steps[, , 2:1]))
  expect_equal(c(predict(with_features(c(NA, 2, 1)), data.frame(b = 1, a = 2))), c(-2, -1))
})

test_that("a model learns only names that tell its columns apart", {
  learned <- function(x, model = iris_model()) {
    learn_features(model, x)
    model$features
  }
  expected <- list(measurements = names(iris)[1:4])
  expect_identical(learned(iris[1:4]), expected)
  expect_identical(learned(list(measurements = as.matrix(iris[1:4]))), expected)
  expect_identical(learned(iris[4:1], iris_model(features = names(iris)[1:4])), expected)
  expect_null(learned(iris_matrix()))
  expect_null(learned(cbind(a = 1, 2, 3, 4)))
  expect_null(learned(mtcars, mtcars_model()))
})

test_that("print() shows features and classes", {
  model <- iris_model(features = names(iris)[1:4], classes = levels(iris$Species))
  expect_output(print(model), "Features: Sepal.Length, .*\nClasses: setosa, versicolor, virginica")
})

test_that("run_model() and model_gradients() take named columns by name too", {
  model <- iris_model(features = names(iris)[1:4])
  x <- as.matrix(iris[c(1, 71), 1:4])
  shuffled <- cbind(other = 9, x[, c(4, 2, 1, 3)])
  run <- function(x) run_model(model, list(measurements = x))
  for (again in 1:2) expect_identical(run(shuffled), run(x))
  expect_error(run(x[, 1:3]), "Petal.Width", class = "thaw_argument_error")

  slopes <- function(x) {
    model_gradients(model, list(measurements = x), wrt = "measurements", class = 2)[[1]]
  }
  expect_identical(slopes(shuffled), cbind(0, slopes(x)[, c(4, 2, 1, 3)]))
})

test_that("64-bit integers may stand beside other numbers", {
  skip_if_not_installed("bit64")
  model <- iris_model(features = names(iris)[1:4])
  plain <- transform(iris[c(1, 71, 2), ], Sepal.Width = c(3, 2, NA))
  wide <- plain
  wide$Sepal.Width <- bit64::as.integer64(plain$Sepal.Width)
  expect_identical(predict(model, wide), predict(model, plain))
})
