# What CNTK runs only on a GPU, or what no saved case covers, against its definition.

test_that("OptimizedRNNStack follows cuDNN's GRU", {
  weights <- sin(seq_len(3 * 2 * (3 + 2 + 2)))
  model <- cntk_model(
    cntk_input("x", 3, axes = 2), cntk_parameter("w", array(weights)),
    cntk_function(
      "y", "OptimizedRNNStack", c("x", "w"),
      hiddenSize = cntk_size(2), numLayers = cntk_size(1), bidirectional = FALSE,
      recurrentOp = "gru"
    )
  )
  gru <- function(x) {
    step <- function(h, t) {
      a <- x[t, ] %*% matrix(weights[1:18], 3) + weights[31:36]
      b <- h %*% matrix(weights[19:30], 2) + weights[37:42]
      gates <- stats::plogis(a[1:4] + b[1:4])
      (1 - gates[3:4]) * tanh(a[5:6] + gates[1:2] * b[5:6]) + gates[3:4] * h
    }
    do.call(rbind, Reduce(step, seq_len(nrow(x)), c(0, 0), accumulate = TRUE)[-1])
  }
  x <- list(matrix(cos(1:6), 2), matrix(cos(1:12), 4))
  expect_equal(predict(model, x), lapply(x, gru), tolerance = 1e-5)
})

test_that("a Crop with no offsets lines its operands up", {
  convolve <- function(uid, kernel, x, stride = 1, transpose = FALSE, pad = 0) {
    cntk_function(
      uid, "Convolution", c(kernel, x),
      strides = cntk_shape(stride, stride, 1), autoPadding = list(FALSE), transpose = transpose,
      lowerPad = cntk_shape(pad, pad, 0), upperPad = cntk_shape(pad, pad, 0)
    )
  }
  centre <- function(width, height) {
    kernel <- array(0, c(width, height, 1, 1))
    kernel[(width + 1) / 2, (height + 1) / 2, 1, 1] <- 1
    kernel
  }
  parts <- list(
    cntk_input("x", c(9, 7, 1)), cntk_constant("wide", centre(5, 3)),
    cntk_constant("square", centre(3, 3)),
    convolve("inner", "wide", "x"), cntk_function("negated", "Negate", ".inner"),
    cntk_function("skip", "Crop", c("x", ".negated")),
    convolve("down", "square", "x", stride = 2, pad = 1),
    convolve("up", "square", ".down", stride = 2, transpose = TRUE),
    cntk_function("restored", "Crop", c(".up", "x"))
  )
  x <- array(1:63 + 0, c(1, 1, 7, 9))
  got <- predict(do.call(cntk_model, parts), x, outputs = c("skip", "restored"))
  expect_identical(got$skip, x[, , 2:6, 3:7, drop = FALSE])
  expect_identical(got$restored, x * c(outer(1:7 %% 2, 1:9 %% 2)))
})

test_that("reductions over dynamic axes pass over the steps that are not there", {
  reduce <- function(name, axis) {
    model <- cntk_model(
      cntk_input("x", 1, axes = 2),
      cntk_function("y", "ReduceElements", "x", reductionOpName = name, axis = axis)
    )
    c(run_model(model, list(x = list(c(-1, -2, -6), -7)))$y)
  }
  time <- cntk_axis(2^31 - 1, "__operandSequenceAxis", TRUE)
  expect_identical(reduce("Mean", time), c(-3, -7))
  expect_identical(reduce("Max", time), c(-1, -7))
  expect_identical(reduce("Prod", time), c(-12, -7))
  expect_equal(reduce("LogSum", time), c(log(sum(exp(c(-1, -2, -6)))), -7), tolerance = 1e-6)
  expect_identical(reduce("Mean", cntk_axis(2^31 - 5)), -4)
})

test_that("Splice broadcasts over dynamic axes", {
  model <- cntk_model(
    cntk_input("x", 1, axes = 2), cntk_input("context", 1), cntk_constant("fixed", array(9)),
    cntk_function("y", "Splice", c("x", "context", "fixed"), axis = cntk_axis(0))
  )
  expect_identical(model_outputs(model)$shape, list(c(NA, NA, 3L)))
  got <- predict(model, list(x = list(1:2, 3), context = c(5, 6)))
  expect_identical(got, list(cbind(1:2, 5, 9), cbind(3, 6, 9)))
})

test_that("pooling covers a whole sample, or all but its channels", {
  pool <- function(...) {
    model <- cntk_model(
      cntk_input("x", c(-3, 2)),
      cntk_function(
        "y", "Pooling", "x", poolingType = cntk_size(1), poolingWindowShape = cntk_shape(...)
      )
    )
    predict(model, array(c(1, 2, 3, 6), c(1, 2, 2)))
  }
  expect_identical(pool(-2), array(c(2, 4), c(1, 2, 1)))
  expect_identical(pool(2, 2), array(3, c(1, 1, 1)))
})

test_that("float16 models run", {
  half <- function(variable) replace(variable, "data_type", list(cntk_size(4)))
  model <- cntk_model(
    half(cntk_input("x", 1)), cntk_constant("third", 1 / 3),
    cntk_function("y", "Plus", c("third", "x"))
  )
  expect_identical(model_outputs(model)$dtype, "float16")
  expect_identical(predict(model, matrix(1)), matrix(1365 / 1024))
})
