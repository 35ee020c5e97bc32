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

test_that("a cross-entropy's gradient is the softmax less the labels, whatever they sum to", {
  logits <- rbind(c(1, 2, 0.5), c(-1, 0, 3))
  labels <- rbind(c(0, 0, 0), c(2, 0.5, 0))
  x <- graph_input("x", c(NA, 3))
  model <- build_model(list(loss = graph_op("SoftmaxCrossEntropyWithLogits", x, labels)[[1]]))
  gradient <- model_gradients(model, list(x = logits), of = "loss", wrt = "x")$x
  expect_equal(gradient, exp(logits) / rowSums(exp(logits)) - labels, tolerance = 1e-6)
})
