test_that("fused cells and greedy decoding give TensorFlow's answers", {
  expect_op_cases("sequences", "^(GRU|LSTM|Block|CTC)")
})

test_that("ragged rows are mapped over and crossed as in TensorFlow", {
  expect_op_cases("sequences", "^Ragged")
})

test_that("sparse rows and dilations give TensorFlow's answers", {
  expect_op_cases("sequences", "^(Sparse|Dilation)")
})

test_that("a variant that holds no ragged value is refused", {
  values <- graph_op(
    "RaggedTensorFromVariant", graph_input("x", 1, "variant"),
    input_ragged_rank = 0, output_ragged_rank = 1, Tvalues = "float32"
  )[[2]]
  model <- build_model(list(y = values))
  for (bytes in list(raw(), as.raw(rep(255, 64)), as.raw(c(21, rep(0, 7), 2, rep(0, 7))))) {
    expect_error(run_model(model, list(x = array(list(bytes)))), class = "thaw_argument_error")
  }
})
