test_that("a graph value knows its name, dtype and shape", {
  x <- graph_input("x", c(NA, 4), "float64")
  y <- graph_op("MatMul", x, matrix(1, 2, 4), transpose_b = TRUE, .name = "product")
  expect_equal(list(x$name, x$dtype, x$shape), list("x", "float64", c(NA, 4)))
  expect_equal(list(y$name, y$dtype, dim(y)), list("product", "float64", c(NA, 2)))
  expect_null(tanh(graph_input("any", NULL))$shape)
  expect_output(print(y), "<thaw_value> product (MatMul): float64 (NA, 2)", fixed = TRUE)
})

test_that("a mistake is reported where it is made", {
  x <- graph_input("x", c(NA, 4))
  expect_error(graph_op("MatMul", x, diag(3)), class = "thaw_shape_error")
  expect_error(x + graph_input("n", 4, "int32"), class = "thaw_dtype_error")
  expect_error(graph_op("Matmul", x, x), "MatMul", class = "thaw_unsupported_error")
  expect_error(graph_op("MatMul", x), class = "thaw_argument_error")
  expect_error(graph_op("Relu", mean), class = "thaw_argument_error")
  expect_error(graph_op("MatMul", x, x, transpose = TRUE), "transpose_a", class = "thaw_error")
  expect_error(graph_op("Pack", x, axis = 0.5), "axis", class = "thaw_error")
  expect_error(graph_op("Cast", x, DstT = "float"), class = "thaw_dtype_error")
  expect_error(graph_input("x", -2), class = "thaw_argument_error")
  expect_error(graph_input("", 2), class = "thaw_argument_error")
})

test_that("arrays take the dtype that the op wants", {
  x <- graph_input("x", c(NA, 2), "float64")
  joined <- graph_op("ConcatV2", list(x, matrix(1:2, 1)), 0)
  expect_equal(evaluate(joined, x = diag(2)), rbind(diag(2), 1:2))
  padded <- graph_op("PadV2", x, matrix(c(0, 1, 0, 0), 2), 0.1)
  expect_identical(evaluate(padded, x = diag(2)), cbind(0.1, diag(2)))
  expect_equal(graph_op("Range", 0, 3, 1)$dtype, "int32")
  expect_equal(graph_op("Range", 0, 1, 0.5)$dtype, "float32")
  expect_equal(graph_op("OneHot", c(0, 2), 3, 1, 0)$shape, c(2, 3))
  expect_equal(graph_op("Fill", 3, 1L)$dtype, "int32")
})

test_that("an op with several outputs gives a list", {
  x <- graph_input("x", c(NA, 4))
  halves <- graph_op("Split", 1, x, num_split = 2, .name = "halves")
  expect_equal(vapply(halves, function(half) half$name, ""), c("halves", "halves:1"))
  expect_equal(evaluate(halves[[2]], x = matrix(1:4, 1)), matrix(3:4, 1))
})

test_that("a merge can be made outside any branch", {
  x <- graph_input("x", c(NA, 4))
  expect_equal(graph_op("Merge", list(x, x))[[1]]$shape, c(NA, 4))
})

test_that("a list is refused where a tensor is needed", {
  expect_error(graph_op("Softmax", graph_op("OptionalNone")), class = "thaw_dtype_error")
})

test_that("sizes that are computed from a partly known shape are kept", {
  x <- graph_input("x", c(NA, 6))
  expect_equal(graph_op("Reshape", graph_input("flat", NA), graph_op("Shape", x))$shape, c(NA, 6))
})

test_that("an unknown size in an attribute is NA or -1", {
  x <- graph_input("x", NULL)
  expect_equal(graph_op("EnsureShape", x, shape = c(-1, NA, 3))$shape, c(NA, NA, 3))
})

test_that("graph values survive serialization", {
  y <- round_trip(2 * graph_input("x", 2))
  expect_equal(evaluate(y + 1, x = c(1, 2)), array(c(3, 5)))
})
