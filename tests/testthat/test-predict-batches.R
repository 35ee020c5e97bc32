# Adds the sum of each batch to a variable, and gives the rows plus the new total.
running_total <- function(shape) {
  model <- text_model(
    text_input("x", shape), text_constant("zero", 0), integers_node("axes", 0),
    text_node("total", "VariableV2", attrs = "attr { key: 'dtype' value { type: DT_FLOAT } }"),
    text_node("start", "Assign", c("total", "zero")), text_node("sum", "Sum", c("x", "axes")),
    text_node("added", "AssignAdd", c("total", "sum")), text_node("y", "Add", c("x", "added")),
    options = list(outputs = "y")
  )
  run_model(model, targets = "start")
  model
}

test_that("independent rows run in bounded memory beside a constant, with a progress bar", {
  weight <- matrix(1, 1, 4096)
  wide <- graph_op("Softmax", graph_op("MatMul", graph_input("x", c(NA, 1)), weight))
  model <- build_model(list(y = graph_op("Sum", wide, 1L), total = sum(as_value(weight))))
  # The usual handler draws only when cli's timer happens to tick.
  withr::local_options(cli.progress_handlers_only = "logger", thaw.max_memory = 1e8)
  expect_output(result <- predict(model, matrix(1:10000), verbose = 1), "created")
  expect_equal(result, list(y = array(1, 10000), total = 4096), tolerance = 1e-4)
})

test_that("a constant output is whole, whatever the rows hold", {
  x <- graph_input("x", c(NA, 2))
  model <- build_model(list(y = -x, eye = as_value(diag(2))))
  for (rows in list(rbind(a = 1:2, b = NA), matrix(NA, 2, 2), matrix(0, 0, 2))) {
    expect_equal(predict(model, rows), list(y = rows * -1, eye = diag(2)))
  }
  expect_error(augment(model, data.frame(a = 1:2, b = 1:2)), "eye", class = "thaw_shape_error")
})

test_that("rows that depend on each other run once, and carry an NA", {
  x <- graph_input("x", c(NA, 1))
  model <- build_model(list(sums = graph_op("Cumsum", x, 0L), best = graph_op("ArgMax", x, 1L)))
  result <- predict(model, c(1, 2, NA, 4), batch_size = 1)
  expect_identical(c(result$sums)[1:2], c(1, 3))
  expect_identical(is.na(c(result$sums)), c(FALSE, FALSE, TRUE, TRUE))
  expect_identical(c(result$best), c(0, 0, NA, 0))

  filled <- build_model(list(y = graph_op("Fill", graph_input("sizes", NA, "int32"), 7)))
  expect_identical(predict(filled, integer()), 7)

  calls <- 0
  counted <- user_function(x, function(x) {
    calls <<- calls + 1
    x - mean(x)
  })
  expect_equal(c(predict(build_model(list(y = counted)), 1:99, batch_size = 2)), -49:49)
  expect_identical(calls, 1)
})

test_that("errors say why rows could not be split or left out", {
  counts <- build_model(list(y = graph_op("Cumsum", graph_input("n", NA, "int32"), 0L)))
  expect_error(predict(counts, c(1, NA)), "Cumsum", class = "thaw_dtype_error")
  x <- graph_input("x", c(NA, 1))
  pairs <- build_model(list(y = graph_op("MatMul", x, x, transpose_b = TRUE)))
  withr::local_options(thaw.max_memory = 1e7)
  expect_error(predict(pairs, 1:5000, batch_size = 10), "MatMul", class = "thaw_limit_error")
})

test_that("a batch of fixed size is padded only if its rows are independent", {
  x <- graph_input("x", c(3, 1))
  expect_equal(c(predict(build_model(list(y = -x)), c(1, NA, 3, 4, 5))), -c(1, NA, 3, 4, 5))
  centred <- build_model(list(y = x - mean(x)))
  expect_equal(c(predict(centred, c(1, 2, 6))), c(-2, -1, 3))
  for (count in c(2, 6)) {
    expect_error(predict(centred, seq_len(count)), "batch of 3", class = "thaw_shape_error")
  }
  alone <- build_model(list(y = user_function(graph_input("x", c(1, 2)), function(x) x / sum(x))))
  expect_equal(predict(alone, rbind(c(1, 3), NA, c(1, 1))), rbind(c(1, 3) / 4, NA, 0.5))
})

test_that("state advances once for each row, and whole batches take turns", {
  free <- running_total(NA)
  expect_equal(c(predict(free, rep(1, 40), batch_size = 7)), rep(41, 40))
  fixed <- running_total(c(2, 1))
  expect_equal(c(predict(fixed, 1:4)), c(4, 5, 13, 14))
  expect_error(predict(fixed, 1:3), "whole number of batches", class = "thaw_shape_error")
  expect_equal(c(predict(fixed, c(0, 0))), c(10, 10))
})

test_that("reset_states() puts the state back, and print() tells of it", {
  model <- running_total(NA)
  expect_output(print(model), "State: 1 variable")
  predict(model, 1:3)
  expect_equal(c(predict(reset_states(model), 2)), 4)
  stateless <- mtcars_model()
  before <- predict(stateless, mtcars)
  expect_identical(predict(reset_states(stateless), mtcars), before)
  expect_false(any(grepl("State", utils::capture.output(print(stateless)))))
})

test_that("an output that a fixed batch size was folded into is not taken for a constant", {
  x <- graph_input("x", c(4, 1))
  places <- graph_op("Range", 0L, graph_op("GatherV2", graph_op("Shape", x), 0L, 0L), 1L)
  model <- build_model(list(y = x, places = places))
  expect_identical(c(predict(model, matrix(1, 4))$places), 0:3)
  expect_error(predict(model, matrix(1, 7)), "batch of 4", class = "thaw_shape_error")
})
