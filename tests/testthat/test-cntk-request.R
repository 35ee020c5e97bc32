running_sum <- function(x, offset = 1, start = 0) {
  for (t in seq_len(nrow(x))) x[t, ] <- x[t, ] + 0.5 * (if (t > offset) x[t - offset, ] else start)
  x
}

reversed <- function(x) x[rev(seq_len(nrow(x))), , drop = FALSE]

ragged <- list(matrix(1:10 + 0, 5), matrix(c(4, 8), 1), matrix(0, 0, 2), matrix(6:1 + 0, 3))

test_that("recurrences run each way, from each sequence's own end", {
  for (offset in c(1, 2, 7)) {
    forward <- do.call(cntk_model, running_sum_parts("PastValue", offset, start = 2))
    expect_identical(predict(forward, ragged), lapply(ragged, running_sum, offset, 2))
    backward <- do.call(cntk_model, running_sum_parts("FutureValue", offset, start = 2))
    expected <- lapply(ragged, function(x) reversed(running_sum(reversed(x), offset, 2)))
    expect_identical(predict(backward, ragged), expected)
  }
})

test_that("sequences may be a list, one array or a plain batch", {
  model <- do.call(cntk_model, running_sum_parts())
  x <- array(1:12 + 0, c(2, 3, 2))
  expect_identical(predict(model, x), list(running_sum(x[1, , ]), running_sum(x[2, , ])))
  expect_identical(predict(model, x[, 1, ]), x[, 1, ])
  expect_identical(predict(model, c(3, 4)), matrix(c(3, 4), 1))
  expect_identical(predict(model, ragged, batch_size = 3), lapply(ragged, running_sum))
  expect_identical(predict(model, list(x = list())), list())
  expect_identical(predict(model, list(matrix(NA, 2, 2), ragged[[2]])), list(NA, ragged[[2]]))
  expect_error(predict(model, list(matrix(0, 2, 3))), "\\(NA, 2\\)", class = "thaw_shape_error")
  expect_error(predict(model, list(matrix("a", 2, 2))), class = "thaw_dtype_error")
})

test_that("a value inside a recurrence can be fetched, or cut at", {
  parts <- running_sum_parts()
  model <- do.call(cntk_model, parts)
  x <- ragged[1]
  expect_identical(predict(model, x, outputs = "kept"), list(running_sum(x[[1]]) - x[[1]]))
  expect_identical(run_model(model, list(before = x), "kept")$kept, list(x[[1]] / 2))
  expect_error(
    run_model(model, list(x = x, before = x)), "recurrence", class = "thaw_argument_error"
  )

  cut <- read_model(do.call(cntk_bytes, parts), inputs = "before")
  expect_identical(model_inputs(cut)$name, c("before", "x"))
  for (model in list(cut, unserialize(serialize(cut, NULL)))) {
    expect_identical(predict(model, list(x = x, before = x)), list(1.5 * x[[1]]))
  }
})

test_that("a cycle that cannot be run step by step is refused", {
  parts <- running_sum_parts()
  parts[[5]] <- cntk_function("before", "Tanh", ".y")
  expect_error(do.call(cntk_model, parts), "no PastValue", class = "thaw_format_error")
  parts <- running_sum_parts()
  parts[[6]] <- cntk_function("kept", "FutureValue", c(".before", "start"), offset = cntk_size(1))
  expect_error(do.call(cntk_model, parts), "both", class = "thaw_format_error")
})

test_that("inputs must agree on their batch and their sequences", {
  add <- function(time) {
    cntk_model(
      cntk_input("a", 1, axes = 2), cntk_input("b", 1, axes = 2, time = time),
      cntk_function("y", "Plus", c("a", "b"))
    )
  }
  for (model in list(add("time"), add("other"))) {
    expect_identical(run_model(model, list(a = list(1:2), b = list(3:4)))$y, list(matrix(c(4, 6))))
    expect_error(
      run_model(model, list(a = list(1:2, 3), b = list(1, 2:3))), "lengths", class = "thaw_error"
    )
    expect_error(run_model(model, list(a = list(1, 2), b = list(1))), class = "thaw_shape_error")
  }
})

test_that("a sparse input takes dense values, indices or a Matrix", {
  table <- matrix(1:8 + 0, 2)
  embed <- function(axes) {
    cntk_model(
      cntk_input("x", 4, axes, sparse = TRUE), cntk_parameter("table", table),
      cntk_function("y", "Times", c("table", "x"), outputRank = cntk_size(1))
    )
  }
  places <- c(4, 1, 4)
  expected <- t(table)[places, ]
  for (model in list(embed(1), embed(2))) {
    expect_identical(predict(model, diag(4)[places, ]), expected)
    expect_identical(predict(model, places), expected)
    expect_identical(predict(model, factor(places, 1:4)), expected)
    expect_identical(predict(model, c(0, 0, 0, 1)), expected[1, , drop = FALSE])
    expect_identical(predict(model, c(4, NA)), rbind(expected[1, ], NA))
    expect_error(predict(model, 0:2), "from 1 to 4", class = "thaw_argument_error")
  }
  expect_identical(predict(model, list(places, 2)), list(expected, matrix(c(3, 4), 1)))

  skip_if_not_installed("Matrix")
  x <- Matrix::sparseMatrix(1:3, places, x = 1)
  expect_identical(predict(model, x), expected)
  expect_identical(predict(model, list(x, 2 * x)), list(expected, 2 * expected))
})

test_that("a model with sequences goes inside another", {
  backward <- do.call(cntk_model, running_sum_parts("FutureValue"))
  batch <- array(sin(1:12), c(2, 3, 2))
  outer <- build_model(apply_model(backward, list(x = graph_input("x", c(NA, NA, 2)))))
  expect_close(predict(outer, batch)[2, , ], predict(backward, batch)[[2]])

  inside <- function(inputs, name, state) apply_model(backward, list(x = inputs[[1]]))
  wrapped <- cntk_model(
    cntk_input("a", 2, axes = 2), cntk_function("b", "Mine", "a"),
    options = list(callbacks = list(Mine = inside))
  )
  ragged <- list(batch[1, , ], batch[2, 1:2, ])
  expect_close(predict(wrapped, ragged), predict(backward, ragged))
})

test_that("a graph that sees the padding gets that of the whole input in every batch", {
  model <- cntk_model(
    cntk_input("x", 2, axes = 2),
    cntk_function(
      "y", "UnpackSequence", "x",
      sequenceUnpackPaddingValue = -1, sequenceUnpackSuppressMaskOutput = TRUE
    )
  )
  whole <- run_model(model, list(x = ragged))$y
  expect_identical(predict(model, ragged, batch_size = 1), whole)
  whole[1, , ] <- NA
  expect_identical(predict(model, replace(ragged, 1, list(ragged[[1]] + NA))), whole)
})
