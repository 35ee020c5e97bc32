test_that("reshaping, slicing, joining and indexing give TensorFlow's answers", {
  expect_op_cases("movement")
})

test_that("searches, and sparse and ragged values, give TensorFlow's answers", {
  expect_op_cases("searching")
})

test_that("resampling, colors and box suppression give TensorFlow's answers", {
  expect_op_cases("images")
})

test_that("copies that are large enough to share between threads agree with R's", {
  x <- array(as.numeric(seq_len(3 * 37 * 45 * 41)), c(3, 37, 45, 41))
  apply_op <- function(op, ...) {
    operands <- list(...)
    dims <- lapply(operands, function(operand) dim(as.array(operand)))
    model <- text_model(
      text_input("x", rep(NA, 4)),
      unlist(Map(integers_node, names(operands), operands, dims)),
      text_node("y", op, c("x", names(operands)))
    )
    run_model(model, list(x = x), "y")$y
  }
  for (axes in list(c(1, 4, 2, 3), c(1, 3, 4, 2), c(1, 2, 4, 3), c(3, 4, 1, 2), c(4, 3, 1, 2))) {
    expect_identical(apply_op("Transpose", axes = axes - 1), aperm(x, axes))
  }
  expect_identical(apply_op("ReverseV2", axes = c(1, 3)), x[, 37:1, , 41:1])
  expect_identical(apply_op("Tile", times = c(1, 2, 1, 1)), x[, c(1:37, 1:37), , ])
  expect_identical(apply_op("GatherV2", picks = 44:0, axis = 2), x[, , 45:1, ])
  padded <- array(0, c(4, 39, 45, 81))
  padded[2:4, 1:37, , 41:81] <- x
  widths <- array(c(1, 0, 0, 2, 0, 0, 40, 0), c(4, 2)) # Stored row by row.
  expect_identical(apply_op("Pad", widths = widths), padded)
})
