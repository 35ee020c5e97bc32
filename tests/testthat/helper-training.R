# Compares model_gradients() with central differences, in float64. `f` takes a graph value for each
# array. Its result is weighted, so that every element's gradient is tested.
expect_gradients <- function(f, ..., shapes = NULL, tolerance = 1e-6) {
  inputs <- lapply(list(...), as.array)
  names(inputs) <- paste0("x", seq_along(inputs))
  values <- Map(graph_input, names(inputs), shapes %||% lapply(inputs, dim), "float64")
  y <- do.call(f, unname(values))
  model <- build_model(list(y = y))
  weights <- run_model(model, inputs[model_inputs(model)$name])$y
  weights[] <- cos(seq_along(weights))
  model <- build_model(list(y = sum(y * weights)))
  inputs <- inputs[model_inputs(model)$name]

  slope <- function(name, i, step = 1e-6) {
    at <- function(shift) {
      inputs[[name]][i] <- inputs[[name]][i] + shift
      run_model(model, inputs)$y
    }
    (at(step) - at(-step)) / (2 * step)
  }
  wanted <- lapply(rlang::set_names(names(inputs)), function(name) {
    array(vapply(seq_along(inputs[[name]]), slope, 0, name = name), dim(inputs[[name]]))
  })
  gradients <- model_gradients(model, inputs, wrt = names(inputs))
  testthat::expect_equal(gradients, wanted, tolerance = tolerance, label = deparse1(body(f)))
}

# Numbers between -1 and 1, which are all different and the same in every run.
numbers <- function(...) array(sin(seq_len(prod(...))^1.3 + sum(...)), c(...))

dense <- function(store, x, name, kernel, bias, ...) {
  kernel <- get_variable(store, paste0(name, "/kernel"), initializer = kernel, ...)
  bias <- get_variable(store, paste0(name, "/bias"), initializer = as.array(bias))
  graph_op("MatMul", x, kernel) + bias
}

# x times a weight that starts at 1.
scaling_model <- function(f = identity, shape = c(NA, 1), ...) {
  weight <- get_variable(variable_store(), "w", shape = 1, initializer = as.array(1), ...)
  build_model(list(y = f(graph_input("x", shape)) * weight))
}

weights_of <- function(model) {
  store <- model_variables(model)
  lapply(rlang::set_names(names(store)), get_tensor, x = store)
}

# The network of a case in tools/fixtures/training.py.
keras_network <- function(case, data) {
  store <- variable_store()
  x <- graph_input("x", c(NA, 4), if (case$x == "tokens") "int32" else "float32")
  if (case$x == "tokens") {
    rows <- graph_op("Gather", get_variable(store, "embedding", initializer = data$embedding), x)
    x <- graph_op("Mean", rows, 1L)
  }
  penalty <- if (case$is_regularized) regularize_l1_l2(0.01, 0.05)
  hidden <- tanh(dense(store, x, "hidden", data$w1, data$b1, regularizer = penalty))
  y <- dense(store, hidden, "last", data$w2, data$b2)
  build_model(list(y = switch(case$activation,
    linear = y,
    sigmoid = graph_op("Sigmoid", y),
    softmax = graph_op("Softmax", y),
    squashed = 0.4 * tanh(y) + 0.5
  )))
}
