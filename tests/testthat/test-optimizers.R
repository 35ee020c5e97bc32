test_that("TensorFlow's Apply ops change their variables as it does", {
  expect_op_cases("optimizers")
})

test_that("20 steps of each optimizer and loss give Keras's losses", {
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

test_that("steps that are put off leave a large embedding as steps in turn do", {
  # Any other use of the whole table makes every row take each step in turn.
  train <- function(is_in_turn, ..., width = 11, constraint = NULL) {
    values <- array(numbers(997), c(ceiling(2^20 / width), width))
    table <- get_variable(variable_store(), "table", initializer = values)
    table$constraint <- constraint
    look_up <- function(name) graph_op("Gather", table, graph_input(name, c(NA, 2), "int32"))
    y <- graph_op("Sum", look_up("a") * look_up("b"), 1:2)
    if (is_in_turn) y <- y + 0 * sum(graph_op("StopGradient", table))
    withr::local_seed(1)
    x <- list(a = matrix(sample(0:79, 142, TRUE), 71), b = matrix(sample(0:9, 142, TRUE), 71))
    tuned <- fit(build_model(list(y = y)), x, numbers(71), ..., batch_size = 2, epochs = 2)
    state <- lapply(optimizer_variables(tuned$optimizer), as.array)
    list(fit_history(tuned), weights_of(tuned), unname(state))
  }
  expect_same <- function(...) expect_true(identical(train(FALSE, ...), train(TRUE, ...)))
  expect_same(optimizer = "adam", validation_split = 0.05)
  expect_same(optimizer = "adam", width = 1, learning_rate = function(epoch) 0.1 / epoch)
  expect_same(optimizer = "adam", use_ema = TRUE)
  expect_same(optimizer = "adam", constraint = function(x) x * 0.99)
  expect_same(optimizer = "adamw", weight_decay = 0.1)
  expect_same(optimizer = "rmsprop")
  expect_same(optimizer = "sgd", momentum = 0.9, nesterov = TRUE)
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
  refuses(clipnorm = 1, clipvalue = 1)
  refuses(optimizer = "lamb", lazy = TRUE)
  refuses(optimizer = "muon", exclude_layers = "(")
  refuses(gradient_accumulation_steps = 1.5)
})

test_that("each optimizer treats float64 weights, and rows that are looked up, as any others", {
  rows <- c(0, 2, 1)
  train <- function(name, dtype, is_looked_up) {
    table <- get_variable(variable_store(), "table", dtype, initializer = numbers(4, 2))
    x <- graph_input("x", NA, "int32")
    one_hot <- graph_op("Cast", graph_op("OneHot", x, 4L, 1, 0), DstT = dtype)
    y <- if (is_looked_up) graph_op("Gather", table, x) else graph_op("MatMul", one_hot, table)
    weights_of(fit(
      build_model(list(y = y)), rows, numbers(3, 2), "mse", name, 0.05,
      epochs = 2, batch_size = 2, shuffle = FALSE, weight_decay = 0.1
    ))
  }
  for (name in names(optimizer_kinds)) {
    dense <- train(name, "float32", FALSE)
    expect_equal(train(name, "float32", TRUE), dense, tolerance = 1e-5, label = name)
    expect_equal(train(name, "float64", TRUE), dense, tolerance = 1e-4, label = name)
  }
})

test_that("the last fit's optimizer goes on, with its settings and its state", {
  train <- function(model, ...) fit(model, matrix(1:3), c(3, 5, 4), shuffle = FALSE, ...)
  start <- function(epochs) {
    train(scaling_model(), optimizer = "nadam", learning_rate = 0.1, beta_1 = 0.5, epochs = epochs)
  }
  expect_equal(weights_of(train(round_trip(start(1)))), weights_of(start(2)))
})

test_that("a model of stored form 1 keeps its optimizer's moments", {
  for (case in readRDS(test_path("fixtures", "stored-form", "optimizers-1.rds"))) {
    resumed <- do.call(fit, c(list(case$model), case$arguments))
    expect_equal(weights_of(resumed)$w, case$weights, tolerance = 1e-6)
  }
})
