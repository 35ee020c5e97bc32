test_that("elementwise operators and activations give TensorFlow's answers", {
  expect_op_cases("elementwise")
})

test_that("reductions, running totals, ranges and segments give TensorFlow's answers", {
  expect_op_cases("reductions")
})

test_that("linear algebra gives TensorFlow's answers", {
  expect_op_cases("linear-algebra")
})

test_that("Fourier transforms and sound features give TensorFlow's answers", {
  expect_op_cases("signals")
})

test_that("quantization gives TensorFlow's answers", {
  expect_op_cases("quantization")
})

test_that("seeded random operators give TensorFlow's numbers", {
  expect_op_cases("random")
})

binary_model <- function(op, first = "DT_FLOAT", second = first) {
  text_model(
    text_input("x", NULL, first), text_input("y", NULL, second), text_node("z", op, c("x", "y"))
  )
}

test_that("broadcasts and reductions that are split between threads agree with R", {
  withr::local_options(thaw.threads = 2)
  x <- array(as.double(seq_len(301 * 67 * 13) %% 17), c(301, 67, 13))
  subtract <- binary_model("Sub")
  total <- binary_model("Sum", second = "DT_INT32")
  for (kept in list(1, 2, 3, c(1, 2), c(1, 3), c(2, 3))) {
    sums <- apply(x, kept, sum)
    expect_equal(c(run_model(total, list(x = x, y = setdiff(1:3, kept) - 1L))$z), c(sums))
    y <- array(sums, replace(dim(x), -kept, 1))
    expect_identical(run_model(subtract, list(x = x, y = y))$z, sweep(x, kept, sums))
  }
})

test_that("long float32 sums keep their precision", {
  x <- matrix(0.1, 2^19, 2)
  sums <- run_model(binary_model("Sum", second = "DT_INT32"), list(x = x, y = 0L))$z
  expect_equal(c(sums), colSums(x), tolerance = 1e-6)
})

test_that("integer division by zero names its node, and the one overflow wraps", {
  for (op in c("Div", "FloorDiv", "Mod", "FloorMod")) {
    model <- binary_model(op, "DT_INT64")
    error <- expect_error(run_model(model, list(x = 1, y = 0)), class = "thaw_argument_error")
    expect_identical(error$node, "z")
    z <- run_model(model, list(x = -2^63, y = -1), int64 = "character")$z
    expect_identical(z, if (endsWith(op, "Div")) "-9223372036854775808" else "0")
  }
})

test_that("a range that is too long is refused", {
  model <- text_model(text_input("x", integer()), text_input("y", integer()),
    text_node("z", "Range", c("y", "x", "y")))
  expect_error(run_model(model, list(x = 1e30, y = 1)), class = "thaw_limit_error")
})
