test_that("a value that does not fit is refused, and the old one stays", {
  variable <- new_variable("w", "int32", c(2, 2), diag(2))
  expect_error(assign_variable(variable, 1:4), class = "thaw_shape_error")
  expect_error(assign_variable(variable, diag(2) / 2), class = "thaw_dtype_error")
  expect_error(variable$name <- "other", class = "thaw_argument_error")
  expect_error(assign_variable(diag(2), diag(2)), class = "thaw_argument_error")
  expect_equal(as.array(variable), diag(2))
})

test_that("a variable with no value says so, also after it was saved", {
  variable <- unserialize(serialize(new_variable("w", "float32", c(NA, 2)), NULL))
  expect_output(print(variable), "w: float32 (NA, 2), no value", fixed = TRUE)
  expect_error(as.array(variable), class = "thaw_unavailable_error")
  expect_identical(as.array(assign_variable(variable, diag(2))), diag(2))
})

test_that("a clone goes its own way", {
  store <- variable_store(checkpoint_fixture("v2-slices"))
  original <- get_variable(store, "rows")
  original$trainable <- FALSE
  clone <- clone_variable(original)
  expect_false(clone$trainable)
  assign_variable(original, matrix(0, 100, 2))
  expect_equal(as.array(clone), row_major_count(100, 2))
})

test_that("the first stored form is read, and a newer or damaged one is refused", {
  form <- c(charToRaw("thaw"), as.raw(c(1, 4, 2, 10, 2, 10, 0xe5, 0xb0, 0x8a, 0xc7)))
  form <- c(form, charToRaw("123456789"))
  loaded <- function(bytes) {
    variable <- unserialize(serialize(new_variable("w", "uint8", 9), NULL))
    assign("state", bytes, envir = variable)
    as.array(variable)
  }
  expect_identical(new_variable("w", "uint8", 9, 49:57)$state, form)
  expect_identical(loaded(form), array(49:57))
  expect_error(loaded(replace(form, 5, as.raw(2))), "newer", class = "thaw_unsupported_error")
  expect_error(loaded(replace(form, 20, as.raw(0))), class = "thaw_format_error")
  expect_error(loaded(form[-20]), class = "thaw_format_error")
})

test_that("a variable has a dim, and becomes a matrix or numbers", {
  variable <- get_variable(variable_store(), "w", initializer = diag(2))
  expect_identical(dim(variable), c(2L, 2L))
  expect_identical(as.matrix(variable), diag(2))
  expect_identical(as.numeric(variable), c(1, 0, 0, 1))
})
