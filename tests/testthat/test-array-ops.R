test_that("reshaping, slicing, joining and indexing give TensorFlow's answers", {
  expect_op_cases("movement")
})

test_that("searches, and sparse and ragged values, give TensorFlow's answers", {
  expect_op_cases("searching")
})

test_that("resampling, colors and box suppression give TensorFlow's answers", {
  expect_op_cases("images")
})
