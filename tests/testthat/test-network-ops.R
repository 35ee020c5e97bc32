test_that("products and einsums give TensorFlow's answers", {
  expect_op_cases("network", "MatMul|Einsum|Bias")
})

test_that("convolutions and their gradient ops give TensorFlow's answers", {
  expect_op_cases("network", "Conv")
})

test_that("poolings and their gradient ops give TensorFlow's answers", {
  expect_op_cases("network", "Pool")
})

test_that("normalizations and losses give TensorFlow's answers", {
  expect_op_cases("network", "BatchNorm|LRN|Softmax|L2Loss")
})
