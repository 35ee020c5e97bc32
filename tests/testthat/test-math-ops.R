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
