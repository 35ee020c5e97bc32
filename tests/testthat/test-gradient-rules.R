op <- graph_op
scalar <- function(x) op("Reshape", x, array(integer(), 0))

test_that("functions of one operand agree with finite differences", {
  anywhere <- c(
    "Neg", "Abs", "Square", "Reciprocal", "Exp", "Expm1", "Log1p", "Sin", "Cos", "Tan", "Asin",
    "Acos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Atanh", "Relu", "Elu", "Selu", "Sigmoid",
    "Softplus", "Softsign", "Erf", "Erfc", "Erfinv", "BesselI0e", "BesselI1e", "LeakyRelu",
    "Softmax", "LogSoftmax"
  )
  for (name in anywhere) expect_gradients(function(x) op(name, x), 0.9 * numbers(2, 3))
  positive <- c(
    "Sqrt", "Rsqrt", "Log", "Acosh", "Lgamma", "Digamma", "Dawsn", "Expint", "FresnelCos",
    "FresnelSin", "Spence", paste0("Bessel", c("J0", "J1", "Y0", "Y1", "K0", "K1", "K0e", "K1e"))
  )
  for (name in positive) expect_gradients(function(x) op(name, x), numbers(4) + 2.5)
  expect_gradients(function(x) op("BesselJ1", x) + op("Spence", x + 1), 0)
  expect_gradients(function(x) op("Relu6", x), c(-1, 2, 7))
  expect_gradients(function(x) op("Ndtri", x), c(0.1, 0.7))
  expect_gradients(function(x) floor(x) + sign(x) + round(x) + x, c(0.3, -1.2))
})

test_that("functions of two operands sum over what was broadcast", {
  names <- c(
    "AddV2", "Sub", "Mul", "RealDiv", "Pow", "Maximum", "Minimum", "SquaredDifference", "Atan2",
    "FloorMod", "Mod", "DivNoNan", "Xlogy"
  )
  for (name in names) {
    expect_gradients(function(x, y) op(name, x, y), 3 * numbers(2, 1) + 4, numbers(3) + 3.5)
  }
  expect_gradients(function(x, y) op("SelectV2", x > 0, x, y), numbers(2, 3), numbers(3))
  expect_gradients(function(x) op("ReluGrad", x, x - 0.2), numbers(5))
  for (name in c("Igamma", "Igammac", "Polygamma", "Zeta")) {
    expect_gradients(function(x) op(name, 2, x), c(0.5, 3))
  }
  expect_gradients(function(x) op("Betainc", c(2, 3), c(1.5, 4), x), c(0.2, 0.6))
})

test_that("reductions and running totals agree, zeros included", {
  for (name in c("Sum", "Mean", "Prod", "Max", "Min")) {
    expect_gradients(function(x) op(name, x, c(0L, 2L)), numbers(2, 3, 2))
    expect_gradients(function(x) op(name, x, 1L, keep_dims = TRUE), numbers(2, 3))
  }
  with_zeros <- rbind(c(2, 0, 3, 4), c(0, 5, 0, 2), 1:4)
  expect_gradients(function(x) op("Prod", x, 1L), with_zeros)
  for (name in c("Cumsum", "Cumprod", "CumulativeLogsumexp")) {
    expect_gradients(function(x) op(name, x, 1L), with_zeros)
    backward <- function(x) exp(op(name, x, 1L, exclusive = TRUE, reverse = TRUE) / 9)
    expect_gradients(backward, with_zeros)
  }
  expect_gradients(function(x, y) op("Range", scalar(x), 3, scalar(y)), 0.1, 0.8)
})

test_that("isotonic regression agrees at any rank, and where sizes are not known", {
  fitted <- function(x) op("IsotonicRegression", x, output_dtype = "float64")[[1]]
  expect_gradients(fitted, c(3, 1, 2, 4, -1))
  expect_gradients(fitted, numbers(2, 2, 5))
  expect_gradients(fitted, numbers(2, 5), shapes = list(c(NA, NA)))
})

test_that("the ops that move elements agree", {
  x <- numbers(2, 3, 2)
  expect_gradients(function(x) op("Transpose", op("Reshape", x, c(3L, 2L, 2L)), c(1L, 2L, 0L)), x)
  expect_gradients(function(x) op("BroadcastTo", x, c(2L, 2L, 3L)), numbers(2, 1))
  expect_gradients(function(x) op("Tile", x, c(2L, 1L, 3L)), x)
  expect_gradients(function(x, y) op("ConcatV2", x, y, x, 1L), x, numbers(2, 1, 2))
  expect_gradients(function(x) op("Split", 1L, x, num_split = 3L)[[2]], x)
  widths <- rbind(c(1L, 0L), c(2L, 1L))
  expect_gradients(function(x, y) op("PadV2", x, widths, scalar(y)), numbers(2, 3), 0.5)
  for (mode in c("REFLECT", "SYMMETRIC")) {
    expect_gradients(function(x) op("MirrorPad", x, widths, mode = mode), numbers(2, 3))
  }
})

test_that("slices, gathers and scatters agree", {
  x <- numbers(4, 3)
  slice <- function(x, begin) op("StridedSlice", x, c(begin, 2L), c(4L, 0L), c(2L, -1L))
  expect_gradients(function(x) slice(x, 0L) * slice(x, 1L) + sum(x), x)
  update <- function(x, y) op("TensorStridedSliceUpdate", x, c(1L, 0L), c(3L, 2L), c(1L, 1L), y)
  expect_gradients(update, x, numbers(2, 2))
  for (axis in 0:1) expect_gradients(function(x) op("GatherV2", x, c(2L, 0L, 2L), axis), x)
  expect_gradients(function(x) op("GatherNd", x, rbind(c(1L, 2L), c(3L, 0L))), x)
  expect_gradients(function(x) op("TopKV2", x, 2L)[[1]], x)
  for (name in paste0("TensorScatter", c("Update", "Add", "Sub", "Max", "Min"))) {
    expect_gradients(function(x, y) op(name, x, matrix(c(3L, 1L)), y), x, numbers(2, 3))
  }
  expect_gradients(function(x) op("UnsortedSegmentProd", x, c(0L, 0L, 1L, 1L), 2L), c(0, 2, 3, 4))
  expect_gradients(function(x, y) op("OneHot", c(0L, 2L), 3L, scalar(x), scalar(y)), 2, 3)
})

test_that("products, convolution, pooling and resizing agree", {
  for (left in c(FALSE, TRUE)) {
    for (right in c(FALSE, TRUE)) {
      product <- function(x, y) op("BatchMatMulV2", x, y, adj_x = left, adj_y = right)
      expect_gradients(product, numbers(2, 3, 3), numbers(3, 3))
      expect_gradients(product, numbers(2, 2), numbers(3, 2, 2))
    }
  }
  image <- numbers(1, 4, 3, 2)
  kernel <- numbers(2, 2, 2, 2)
  pooled <- numbers(1, 2, 3, 2)
  slide <- function(name, ...) op(name, ..., strides = c(1L, 2L, 1L, 1L), padding = "SAME")
  pool <- function(name, ...) slide(name, ..., ksize = c(1L, 2L, 2L, 1L))
  expect_gradients(function(x, k) slide("Conv2D", x, k), image, kernel)
  expect_gradients(function(x, k) slide("DepthwiseConv2dNative", x, k), image, kernel)
  expect_gradients(function(k, y) slide("Conv2DBackpropInput", dim(image), k, y), kernel, pooled)
  expect_gradients(function(x, y) slide("Conv2DBackpropFilter", x, dim(kernel), y), image, pooled)
  for (name in c("MaxPool", "AvgPool")) expect_gradients(function(x) pool(name, x), image)
  expect_gradients(function(y) pool("AvgPoolGrad", dim(image), y), pooled)
  expect_gradients(function(x, y) pool("MaxPoolGrad", x, y, y), image, pooled)
  expect_gradients(function(x, y) pool("MaxPoolGradGrad", x, pool("MaxPool", x), y), image, image^2)
  expect_gradients(function(x) op("ResizeNearestNeighbor", x, c(5L, 2L)), image)
})

test_that("matrix factors and solutions agree", {
  square <- numbers(3, 3) + diag(3:5)
  gram <- function(x) op("MatMul", x, x, transpose_a = TRUE)
  expect_gradients(function(x) op("Cholesky", gram(x)), square)
  expect_gradients(function(x) op("MatrixDeterminant", x), square)
  expect_gradients(function(x) op("LogMatrixDeterminant", x)[[2]], square)
  expect_gradients(function(x, y) op("MatrixSolve", x, y), square, numbers(3, 2))
  for (lower in c(FALSE, TRUE)) {
    solve <- function(x, y) op("MatrixTriangularSolve", x, y, lower = lower)
    expect_gradients(solve, square, numbers(3, 2))
  }
  for (i in 1:2) {
    expect_gradients(function(x) op("Qr", x)[[i]], numbers(4, 3))
    expect_gradients(function(x) op("SelfAdjointEigV2", x)[[i]]^2, square)
  }
  for (i in 1:3) {
    expect_gradients(function(x) op("Svd", x)[[i]]^2, numbers(4, 2))
    expect_gradients(function(x) op("Svd", x)[[i]]^2, numbers(2, 3))
  }
})

test_that("complex numbers and Fourier transforms agree", {
  join <- function(x, y) op("Complex", x, y, Tout = "complex128")
  real <- function(name, z, ...) op(name, z, ..., Tout = "float64")
  parts <- function(z) real("Real", z) + 2 * real("Imag", z) + real("ComplexAbs", z)
  x <- numbers(5)
  expect_gradients(function(x, y) parts(exp(join(x, y)) / op("Conj", join(y, x))), x, rev(x))
  for (name in c("FFT", "IFFT")) {
    expect_gradients(function(x, y) parts(op(name, join(x, y))), x, x^2)
  }
  for (length in list(array(4L), array(7L))) {
    expect_gradients(function(x) parts(op("RFFT", x, length, Tcomplex = "complex128")), x)
    expect_gradients(function(x, y) op("IRFFT", join(x, y), length, Treal = "float64"), x, x^2)
  }
})

test_that("branches and loops agree, inside one another too", {
  branch <- function(x, y) graph_if(sum(x) > 0, function() x * exp(y), function() sin(x))
  expect_gradients(branch, c(1, 2), c(0.5, 0.2))
  expect_gradients(branch, c(1, -2), c(0.5, 0.2))

  recur <- function(x, start, weight, ...) {
    graph_scan(x, start, ..., step = function(state, x) {
      state <- tanh(state * weight + x)
      list(state = state, output = state * start)
    })
  }
  x <- numbers(4, 2)
  expect_gradients(function(x, y, z) recur(x, y, z)$output, x, c(0.1, 0.2), c(0.5, -1))
  expect_gradients(function(x, y) recur(x, y, y, reverse = TRUE)$state, x, c(0.1, 0.2))
  nested <- function(x, start) {
    graph_scan(x, start, function(state, x) {
      inner <- recur(x, state, start)
      list(state = branch(inner$state, state), output = inner$output)
    })$output
  }
  expect_gradients(nested, numbers(3, 2, 2), c(0.4, -0.3))
})

test_that("lists agree", {
  as_list <- function(x) op("TensorListFromTensor", x, array(-1L))
  item <- function(list, i) op("TensorListGetItem", list, i, array(-1L), element_dtype = "float64")
  stack <- function(list) op("TensorListStack", list, array(-1L), element_dtype = "float64")
  changed <- function(x, y) {
    list <- as_list(x)
    shorter <- op("TensorListResize", op("TensorListSetItem", list, 0L, y), 2L)
    stack(op("TensorListPushBack", shorter, item(list, 0L))) * stack(list) + item(list, 2L)
  }
  expect_gradients(changed, numbers(3, 2), c(2, 3))
  join <- function(x) op("TensorListConcat", as_list(x), element_dtype = "float64")[[1]]
  expect_gradients(join, numbers(3, 2))
})

test_that("sizes and ranks that only the run tells are followed", {
  positives <- function(x) op("GatherNd", x, op("Where", x > 0))
  expect_gradients(function(x, y) positives(x) * positives(y), c(1, -1, 2), c(-2, 3))
  # The number of positive elements is the rank here, and an axis there.
  count <- function(x) sum(op("Cast", x > 0, DstT = "int32"))
  any_rank <- function(x) op("Reshape", x, op("Fill", op("Reshape", count(x), array(1L)), 2L))
  expect_gradients(function(x) op("Softmax", any_rank(x) * max(any_rank(x))), c(1, 2, -1, -2))
  expect_gradients(function(x) op("Cumsum", x^2, count(x)), matrix(c(1, -2, -3, -4), 2))
})

test_that("a user function's backward is used", {
  times <- function(x, y) {
    backward <- function(gradient, x, y) list(gradient[[1]] * y, gradient[[1]] * x + gradient[[2]])
    user_function(list(x, y), function(x, y) list(x * y, y), backward, outputs = list(x, y))[[1]]
  }
  expect_gradients(times, c(1, 2), c(3, 4))
  in_loop <- function(x, y) {
    graph_scan(x, y, function(state, x) list(state = times(state, x), output = state))$output
  }
  expect_gradients(in_loop, numbers(3, 2), c(3, 4))
})
