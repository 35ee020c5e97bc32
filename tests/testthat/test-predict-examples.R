# tools/fixtures/stateful_models.py made this model, which gives back what it parses.
example_parser <- function() read_model(test_path("fixtures", "examples"))

test_that("a data frame is encoded as examples", {
  frame <- data.frame(other = 1:2, tags = factor(c("b", "\u00e9")), age = c(2^40, -3))
  frame$point <- rbind(c(1, 2), c(3, 4))
  result <- predict(example_parser(), frame)
  expect_identical(c(result$age), frame$age)
  expect_identical(result$point, frame$point)
  expect_identical(c(result$tags), c("b", "\u00e9"))
})

test_that("a list column gives any number of values, and a default fills in", {
  frame <- data.frame(age = 1:3)
  frame$tags <- list(c("a", "b"), character(), factor("c"))
  result <- predict(example_parser(), frame)
  expect_identical(c(result$tags), c("ab", "", "c"))
  expect_identical(result$point, matrix(c(-1, -2), 3, 2, byrow = TRUE))
})

test_that("a row with NA gives NA, and no rows give none", {
  model <- example_parser()
  frame <- data.frame(age = c(1, NA, 3), tags = "a", row.names = c("x", "y", "z"))
  frame$point <- cbind(1, c(1, 2, NA))
  dense <- c("age", "point")
  expect_identical(c(predict(model, frame, outputs = dense)$age), c(x = 1, y = NA, z = NA))
  expect_identical(unname(c(predict(model, frame[2, ], outputs = dense)$age)), NA_real_)
  # The tags are padded to those of the longest row, and a record has no way to carry an NA.
  expect_error(predict(model, frame), "left out", class = "thaw_dtype_error")
  expect_identical(dim(predict(model, frame[0, ])$point), c(0L, 2L))
})

test_that("a column that is missing or unfit is named", {
  model <- example_parser()
  frame <- data.frame(age = 1, tags = "a")
  expect_error(predict(model, frame["age"]), "tags", class = "thaw_argument_error")
  expect_error(predict(model, transform(frame, age = 1.5)), "age", class = "thaw_dtype_error")
  expect_error(predict(model, transform(frame, tags = 1)), "tags", class = "thaw_dtype_error")
  expect_error(predict(model, transform(frame, point = 1)), "point", class = "thaw_shape_error")
  frame <- data.frame(age = 1:2)
  frame$tags <- list("a", 1)
  expect_error(predict(model, frame), "tags", class = "thaw_dtype_error")
})

test_that("text that is not an example is refused", {
  expect_error(predict(example_parser(), "age=1"), "tf.Example", class = "thaw_argument_error")
})

test_that("a feature that the outputs do not depend on may be absent or NA", {
  model <- example_parser()
  frame <- data.frame(tags = c("a", "b"))
  expect_identical(c(predict(model, frame, outputs = "tags")), c("a", "b"))
  expect_identical(c(predict(model, cbind(frame, age = NA), outputs = "tags")), c("a", "b"))
  expect_identical(c(predict(model, data.frame(age = 4), outputs = "age")), 4)
  expect_error(predict(model, frame, outputs = "age"), "age", class = "thaw_argument_error")
})
