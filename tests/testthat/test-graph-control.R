running_sum <- function(x, ...) {
  graph_scan(x, ..., step = function(state, x) list(state = state + x, output = state + x))
}

test_that("a scan carries state and stacks outputs, in either direction", {
  x <- graph_input("x", c(2, NA))
  value <- matrix(1:6, 2)
  forward <- running_sum(x, c(0, 0), axis = 2)
  expect_equal(forward$output$shape, c(2, NA))
  expect_equal(evaluate(forward$output, x = value), t(apply(value, 1, cumsum)))
  expect_equal(evaluate(forward$state, x = value), array(rowSums(value)))
  backward <- running_sum(x, c(0, 0), axis = 2, reverse = TRUE)
  expect_equal(evaluate(backward$output, x = value), t(apply(value[, 3:1], 1, cumsum))[, 3:1])
  expect_equal(evaluate(forward$output, x = matrix(0, 2, 0)), matrix(0, 2, 0))
})

test_that("a step may take lists, and use values and variables from around it", {
  x <- graph_input("x", c(NA, 3, 2))
  gain <- graph_input("gain", integer())
  w <- get_variable(variable_store(), "w", shape = c(2, 2), initializer = matrix(c(1, 2, 0, 1), 2))
  zeros <- 0 * graph_op("Sum", x, 1)
  result <- graph_scan(list(a = x, b = -x), list(h = zeros, n = 0L), axis = 2, function(state, x) {
    h <- gain * graph_op("MatMul", state$h, w) + x$a
    list(state = list(n = state$n + 1L, h = h), output = list(h = h, b = x$b))
  })
  expect_equal(result$output$h$shape, c(NA, 3, 2))
  model <- round_trip(build_model(c(result$state, b = result$output$b)))
  value <- array(1:12, c(2, 3, 2))
  h <- Reduce(function(h, t) 0.5 * h %*% as.array(w) + value[, t, ], 1:3, matrix(0, 2, 2))
  expect_equal(run_model(model, list(x = value, gain = 0.5)), list(h = h, n = 3L, b = -value))
})

test_that("loops and branches nest", {
  x <- graph_input("x", c(NA, NA))
  total <- graph_scan(x, 0, function(state, row) {
    inner <- graph_scan(row, state, function(state, item) {
      list(state = graph_if(item > 0, function() state + item, function() state))
    })
    list(state = inner$state)
  })
  expect_null(total$output)
  expect_equal(evaluate(total$state, x = matrix(c(1, -2, 3, -4, 5, 6), 2)), 15)
})

test_that("only the branch that is taken runs", {
  x <- graph_input("x", 2)
  y <- graph_if(sum(x) > 0, function() list(a = x, b = 1), function() {
    list(a = user_function(x, function(x) stop("taken")), b = 2)
  })
  expect_equal(run_model(build_model(y), list(x = c(1, 2))), list(a = array(c(1, 2)), b = 1))
  expect_error(evaluate(y$a, x = c(-1, -2)), class = "thaw_udf_error")
})

test_that("loops and branches that do not fit together are refused", {
  x <- graph_input("x", c(3, 2))
  expect_error(running_sum(x, c(0, 0), axis = 3), class = "thaw_shape_error")
  expect_error(running_sum(x, 0), "next state", class = "thaw_shape_error")
  expect_error(running_sum(list(x, diag(2)), 0), "one size", class = "thaw_shape_error")
  expect_error(graph_scan(x, 0, function(state, x) state), class = "thaw_argument_error")
  expect_error(graph_scan(x, 0, function(state, x) list(output = x)), class = "thaw_argument_error")
  expect_error(graph_if(x > 0, function() x, function() x), class = "thaw_shape_error")
  expect_error(graph_if(TRUE, function() x, function() 1L), class = "thaw_dtype_error")

  escaped <- NULL
  graph_scan(x, NULL, function(state, x) list(output = escaped <<- x))
  expect_error(build_model(list(y = escaped)), "loop", class = "thaw_argument_error")
})
