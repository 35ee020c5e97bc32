# tools/fixtures/edges.py has TensorFlow's answers.

test_that("integers with an empty axis keep a number of rows that only the run tells", {
  expect_op_cases("edges", "^Empty")
})

test_that("windows that overhang, or that skip cells, are placed as in TensorFlow", {
  expect_op_cases("edges", "^(Extract|Dilation)")
})

test_that("single pixels and numbers that are not finite are resized as in TensorFlow", {
  expect_op_cases("edges", "^Resize")
})

test_that("ties, half steps and extreme numbers go as in TensorFlow", {
  expect_op_cases("edges", "^(NonMax|FakeQuant|MaxPool|Softmax)")
})

test_that("patterns are RE2's, and odd text is treated as in TensorFlow", {
  expect_op_cases("edges", "^(StaticRegex|String|Unicode|ReduceJoin)")
})
