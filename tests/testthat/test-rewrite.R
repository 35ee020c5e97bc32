test_that("rewritten graphs give TensorFlow's answers", {
  expect_op_cases("rewrites")
})

test_that("the frameworks' recurrent layers and attention are fused", {
  kernels_of <- function(model, x) profile_model(model, x, runs = 1)$kernel
  cntk <- read_model(example_path("lstm.cntk"))
  expect_true("recurrence" %in% kernels_of(cntk, list(matrix(0.5, 4, 3))))

  x <- graph_input("x", c(NA, 5, 4))
  steps <- array(sin(1:40), c(2, 5, 4))
  for (cell in c("SimpleRNN", "LSTM", "GRU")) {
    y <- add_layer(add_layer(x, "Masking"), "Bidirectional", layer = list(cell, units = 3))
    expect_equal(sum(kernels_of(build_model(list(y = y)), steps) == "recurrence"), 1)
  }
  for (file in c("attention2.h5", "attention3.keras")) {
    case <- keras_layers_case(file)
    expect_true("attention" %in% kernels_of(read_model(case$path), one_or_several(case$x)))
  }
})
