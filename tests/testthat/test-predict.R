test_that("a frozen graph and a SavedModel give TensorFlow's answers", {
  expect_equal(predict(iris_model(), iris_matrix()), tensorflow_answer("iris"), tolerance = 1e-5)
  mpg <- unname(predict(mtcars_model(), mtcars))
  expect_equal(mpg, tensorflow_answer("mtcars"), tolerance = 1e-5)
})

test_that("one example keeps the batch axis in its result", {
  model <- iris_model()
  expect_equal(predict(model, iris_matrix()[1, ]), predict(model, iris_matrix()[1, , drop = FALSE]))
  expect_equal(dim(predict(model, iris_matrix()[1, ])), c(1, 3))
})

test_that("nothing is reshaped because the lengths match", {
  model <- iris_model()
  expect_error(predict(model, 1:8), class = "thaw_shape_error")
  expect_error(predict(model, matrix(1:8, 4, 2)), class = "thaw_shape_error")
  expect_error(predict(model, matrix(NA_real_, 4, 2)), class = "thaw_shape_error")
})

test_that("a data frame's columns go to inputs by name", {
  model <- mtcars_model()
  expect_identical(predict(model, mtcars[c("hp", "wt")]), predict(model, mtcars))
  expect_error(predict(model, data.frame(wt = 1, HP = 100)), class = "thaw_argument_error")
})

test_that("a single matrix input takes the columns in order, and refuses a factor", {
  model <- iris_model()
  expect_identical(predict(model, iris[1:4]), predict(model, iris_matrix()))
  expect_error(predict(model, iris), class = "thaw_argument_error")
  expect_error(predict(model, iris[1:3]), class = "thaw_shape_error")
})

test_that("features are matched by name", {
  model <- iris_model(features = names(iris)[1:4])
  expected <- predict(model, iris_matrix())
  expect_identical(predict(model, rev(iris)), expected)
  expect_identical(predict(model, as.matrix(iris[4:1])), expected)
  expect_equal(predict(model, unlist(iris[1, 4:1])), expected[1, , drop = FALSE], tolerance = 1e-6)
  expect_error(predict(model, iris[-1]), class = "thaw_argument_error")
  expect_error(iris_model(features = c("a", "b")), class = "thaw_shape_error")
  expect_error(mtcars_model(features = c("a", "b")), class = "thaw_argument_error")
})

test_that("an unnamed list follows Keras's order, or is refused", {
  model <- mtcars_model()
  expect_identical(predict(model, list(2.5, 100)), predict(model, list(hp = 100, wt = 2.5)))
  difference <- text_node("y", "Sub", c("a", "b"))
  unordered <- text_model(text_input("a", NA), text_input("b", NA), difference)
  expect_error(predict(unordered, list(1, 2)), class = "thaw_argument_error")
})

test_that("a row with NA gives NA and leaves the others alone", {
  x <- iris_matrix()[1:5, ]
  expected <- tensorflow_answer("iris")[1:5, ]
  x[2, 3] <- NA
  x[4, 1] <- NaN
  expected[c(2, 4), ] <- NA
  expect_equal(predict(iris_model(), x), expected, tolerance = 1e-5)
  expect_equal(predict(iris_model(), x[2, ]), matrix(NA_real_, 1, 3))

  counts <- text_model(text_input("n", NA, "DT_INT32"), text_node("y", "Neg", "n"))
  expect_identical(predict(counts, c(1, NA, 3)), array(c(-1L, NA, -3L)))
})

test_that("row names are kept, and no rows give no rows", {
  expect_identical(rownames(predict(mtcars_model(), mtcars)), rownames(mtcars))
  expect_null(rownames(predict(iris_model(), iris[1:4])))
  expect_identical(rownames(predict(iris_model(), iris[c(7, 9), 1:4])), c("7", "9"))
  expect_identical(predict(iris_model(), iris[0, 1:4]), matrix(0, 0, 3))
  expect_length(predict(iris_model(), iris[0, 1:4], type = "class"), 0)
})

test_that("classes are a factor", {
  best <- max.col(tensorflow_answer("iris"))
  expect_identical(predict(iris_model(), iris[1:4], type = "class"), factor(best - 1))
  named <- iris_model(classes = levels(iris$Species))
  expect_identical(predict(named, iris[1:4], type = "class"), factor(levels(iris$Species)[best]))
  expect_true(is.na(predict(named, c(1, NA, 1, 1), type = "class")))
  expect_error(predict(iris_model(classes = 1:2), 1:4, type = "class"), class = "thaw_shape_error")

  one_unit <- text_model(text_input("x", c(NA, 1)), text_node("p", "Sigmoid", "x"))
  expect_identical(predict(one_unit, c(-1, 0, 1), type = "class"), factor(c(0, 0, 1)))
  numbers <- text_model(text_input("x", NA, "DT_INT64"), text_node("id", "Identity", "x"))
  expect_identical(predict(numbers, c(2, 0), type = "class"), factor(c(2, 0), 0:2))
})

test_that("batches give the same rows", {
  model <- iris_model()
  both <- predict(model, iris_matrix(), outputs = c("features", "species"), batch_size = 7)
  expect_named(both, c("features", "species"))
  expect_equal(both$species, tensorflow_answer("iris"), tolerance = 1e-5)

  fixed <- text_model(text_input("x", c(2, 2)), text_node("y", "Neg", "x"))
  expect_equal(predict(fixed, matrix(1:10, 5)), -matrix(1:10, 5))
  one_example <- text_model(text_input("x", 3), text_node("y", "Softmax", "x"))
  expect_error(predict(one_example, 1:6), class = "thaw_shape_error")
  total <- text_model(text_input("x", NA), text_node("y", "L2Loss", "x"))
  expect_equal(predict(total, 1:4, batch_size = 3), 15)
})

test_that("arguments are checked", {
  model <- iris_model()
  expect_error(predict(model, iris[1:4], new_data = 1), class = "thaw_argument_error")
  expect_error(predict(model), class = "thaw_argument_error")
  expect_error(predict(model, NULL), class = "thaw_argument_error")
  expect_error(predict(model, 1:4, type = "probs"), class = "thaw_argument_error")
  expect_error(predict(model, 1:4, batch_size = 0), class = "thaw_argument_error")
  expect_error(predict(model, letters[1:4]), class = "thaw_dtype_error")
})

test_that("an output that has a batch's size by chance is not taken for its rows", {
  model <- build_model(list(y = graph_op("Sum", graph_input("x", c(NA, 3)), 0L)))
  x <- matrix(1:18, 6)
  expect_equal(c(predict(model, x, batch_size = 3)), colSums(x))
  expect_equal(is.na(c(predict(model, replace(x[1:4, ], 2, NA)))), c(TRUE, FALSE, FALSE))
})

test_that("a data frame feeds a matrix named as one of its columns, a vector and a scalar", {
  doubling <- function(shape) build_model(list(y = 2 * graph_input("x", shape)))
  expect_equal(predict(doubling(c(NA, 2)), data.frame(x = 1:2, y = 3:4)), matrix(2 * 1:4, 2))
  expect_equal(c(predict(doubling(NA), data.frame(a = 1:3))), c(2, 4, 6))
  expect_equal(predict(doubling(integer()), data.frame(x = 4)), 8)
})

test_that("last axes of size one are added", {
  doubling <- function(shape) build_model(list(y = 2 * graph_input("x", shape)))
  window <- doubling(c(NA, 3, 1))
  expect_identical(predict(window, matrix(1:6, 2)), array(2 * 1:6, c(2, 3, 1)))
  expect_identical(predict(window, as.data.frame(matrix(1:6, 2))), array(2 * 1:6, c(2, 3, 1)))
  expect_identical(predict(window, matrix(1:3)), array(2 * 1:3, c(1, 3, 1)))
  expect_identical(predict(window, 1:3), array(2 * 1:3, c(1, 3, 1)))
  grey <- doubling(c(NA, 2, 2, 1))
  expect_identical(dim(predict(grey, array(0, c(5, 2, 2)))), c(5L, 2L, 2L, 1L))
  expect_identical(dim(predict(grey, diag(2))), c(1L, 2L, 2L, 1L))
  expect_error(predict(doubling(c(NA, 3, 2)), matrix(1:6, 2)), class = "thaw_shape_error")
})

test_that("dates and times are refused by name", {
  day <- as.Date("2020-01-01")
  for (when in list(day, as.POSIXct(day), as.POSIXlt(day), day - day)) {
    expect_error(predict(mtcars_model(), list(wt = when, hp = 1)), "`wt` holds dates")
  }
  expect_error(predict(mtcars_model(), data.frame(wt = 1, hp = day)), "`hp` holds dates")
  expect_error(predict(iris_model(), data.frame(iris[1:3], day)), "`day` holds dates")
})

test_that("columns of every type arrive with their values", {
  echo <- function(dtype, shape = NA) {
    build_model(list(y = graph_op("Identity", graph_input("x", shape, dtype))))
  }
  mixed <- data.frame(a = c(TRUE, NA, FALSE), b = 1:3, c = c(0.5, 1.5, 2.5))
  expected <- rbind(c(1, 1, 0.5), NA, c(0, 3, 2.5))
  expect_identical(predict(echo("float32", c(NA, 3)), mixed, batch_size = 1), expected)
  texts <- data.frame(a = c("p", "q"), b = factor(c("r", NA)))
  expect_identical(predict(echo("string", c(NA, 2)), texts), rbind(c("p", "r"), NA))
  numbers <- c(1i, NA_complex_, 2)
  expect_identical(c(predict(echo("complex64"), numbers, batch_size = 1)), numbers)
  expect_identical(c(predict(echo("string"), charToRaw("one"))), "one")
  bytes <- array(as.raw(1:4), c(2, 2))
  expect_identical(predict(echo("uint8", c(NA, 2)), bytes, batch_size = 1), matrix(1:4, 2))
  skip_if_not_installed("bit64")
  wide <- data.frame(id = bit64::as.integer64(c(-1, NA, 2^40)))
  expect_identical(c(predict(echo("int64"), wide, batch_size = 1)), c(-1, NA, 2^40))
})
