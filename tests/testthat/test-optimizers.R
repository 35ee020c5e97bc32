test_that("TensorFlow's Apply ops change their variables as it does", {
  expect_op_cases("optimizers")
})

test_that("20 steps of each optimizer and loss give Keras's losses", {
  skip_if_not_installed("jsonlite")
  path <- test_path("fixtures", "keras-losses.json")
  keras <- jsonlite::read_json(path, simplifyVector = TRUE, simplifyDataFrame = FALSE)
  data <- keras$data
  for (case in keras$cases) {
    tuned <- rlang::exec(
      fit, keras_network(case, data), data[[case$x]], data[[case$y]], !!!case$arguments,
      epochs = 20, sample_weight = if (case$is_weighted) data$sample_weight
    )
    gap <- max(abs(fit_history(tuned)$loss - case$losses))
    expect_lt(gap, 1e-4, label = toString(c(case$x, case$activation, case$arguments)))
  }
})

test_that("float64 weights follow the same formula as float32 ones", {
  train <- function(dtype) {
    weight <- get_variable(variable_store(), "w", dtype, initializer = numbers(11))
    model <- build_model(list(y = graph_input("x", c(NA, 11), dtype) * weight))
    weights_of(fit(model, numbers(3, 11), numbers(3, 11)^2, learning_rate = 0.1, epochs = 5))
  }
  expect_equal(train("float32"), train("float64"), tolerance = 1e-5)
})

test_that("a lazy optimizer leaves the rows that a batch does not look up", {
  table <- get_variable(variable_store(), "table", initializer = matrix(1, 3, 1))
  model <- build_model(list(y = graph_op("Gather", table, graph_input("x", NA, "int32"))))
  train <- function(...) {
    tuned <- fit(model, 0:1, c(0, 0), "mse", "sgd", 0.1, batch_size = 1, shuffle = FALSE, ...)
    as.vector(weights_of(tuned)$table)
  }
  expect_equal(train(momentum = 0.5), c(0.7, 0.8, 1), tolerance = 1e-6)
  expect_equal(train(momentum = 0.5, lazy = TRUE), c(0.8, 0.8, 1), tolerance = 1e-6)
})

test_that("settings are checked", {
  refuses <- function(...) {
    expect_error(fit(scaling_model(), 1, 1, ...), class = "thaw_argument_error")
  }
  refuses(optimizer = "newton")
  refuses(optimizer = "adam", momentum = 0.9)
  refuses(optimizer = "sgd", momentum = 1)
  refuses(learning_rate = -1)
  refuses(epoks = 2)
})
