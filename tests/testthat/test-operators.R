test_that("supported_ops() lists each operator once", {
  ops <- supported_ops()
  expect_named(ops, c("framework", "family", "op"))
  expect_identical(ops$op[duplicated(ops[c("framework", "op")])], character())
  tensorflow <- ops[ops$framework == "TensorFlow", ]
  expect_identical(tensorflow$family[tensorflow$op == "Cholesky"], "linear algebra")
  expect_true("PastValue" %in% ops$op[ops$framework == "CNTK"])
  expect_false(any(c("ReadFile", "RandomSample", "") %in% ops$op))
})
