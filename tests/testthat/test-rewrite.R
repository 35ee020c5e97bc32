test_that("rewritten graphs give TensorFlow's answers", {
  expect_op_cases("rewrites")
})
