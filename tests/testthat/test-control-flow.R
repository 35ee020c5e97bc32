test_that("branches, loops and lists of TensorFlow 2 give its answers", {
  expect_op_cases("control-flow", "^functions")
})

test_that("branches, loops and arrays of TensorFlow 1 give its answers", {
  expect_op_cases("control-flow", "^frames")
})

test_that("variables change in the order of control dependencies", {
  expect_op_cases("control-flow", "^state")
})

test_that("assignments and scatters give TensorFlow's answers", {
  expect_op_cases("control-flow", "Assign|Scatter")
})
