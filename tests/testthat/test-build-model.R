linear_model <- function(value) {
  w <- get_variable(variable_store(), "w", shape = dim(value), initializer = value)
  build_model(list(y = graph_op("MatMul", graph_input("x", c(NA, nrow(value))), w)))
}

test_that("a built model uses the variables themselves", {
  model <- linear_model(dense_kernel)
  expect_equal(model_inputs(model)$shape, list(c(NA, 3)))
  expect_equal(predict(model, dense_input), dense_input %*% dense_kernel)
  assign_variable(model_context(model)[["w"]]$weight, 2 * dense_kernel)
  expect_equal(get_tensor(model_variables(model), "w"), 2 * dense_kernel)
  expect_equal(predict(round_trip(model), dense_input), 2 * dense_input %*% dense_kernel)
})

test_that("nodes can be fed and fetched by name, and an output may be named as an input", {
  b <- graph_input("b", 1)
  a <- graph_input("a", 1)
  total <- graph_op("AddV2", a, b, .name = "total")
  doubled <- 2 * total
  model <- build_model(list(a = doubled + 1))
  expect_equal(model_inputs(model)$name, c("b", "a"))
  expect_equal(run_model(model, list(a = 1, b = 2)), list(a = array(7)))
  expect_equal(run_model(model, list(total = 5), doubled$name)[[1]], array(10))
})

test_that("a graph may be deeper than R's stack", {
  y <- graph_input("x", 1)
  for (i in 1:5001) y <- -y
  expect_equal(evaluate(y, x = 1), array(-1))
})

test_that("outputs need names, and inputs different ones", {
  x <- graph_input("x", 1)
  expect_error(build_model(x), class = "thaw_argument_error")
  expect_error(build_model(list(x)), class = "thaw_argument_error")
  expect_error(build_model(list(y = x + graph_input("x", 1))), "`x`", class = "thaw_argument_error")
})

test_that("a model inside another shares its variables, through serialization too", {
  first <- linear_model(dense_kernel)
  second <- linear_model(diag(2))
  x <- graph_input("input", c(NA, 3))
  hidden <- apply_model(first, list(x = x))$y + apply_model(first, list(x = x))$y
  outer <- build_model(apply_model(second, list(x = hidden)))
  expect_equal(names(model_variables(outer)), c("w", "w_1"))

  both <- round_trip(list(first = first, outer = outer))
  assign_variable(model_context(both$first)[["w"]]$weight, 3 * dense_kernel)
  expect_equal(predict(both$outer, dense_input), 6 * dense_input %*% dense_kernel)
  expect_equal(predict(outer, dense_input), 2 * dense_input %*% dense_kernel)
})

test_that("a file's model can be cut and given a new head", {
  x <- graph_input("x", c(NA, 3))
  product <- apply_model(dense_model(), list(x = x), "product")$product
  expect_equal(product$shape, c(NA, 2))
  model <- build_model(list(y = product + 1))
  gc()
  expect_equal(predict(model, dense_input), dense_input %*% dense_kernel + 1)
  expect_true(has_tensor(model_variables(model), "kernel"))

  cars <- mtcars_model()
  port <- model_inputs(cars)
  inputs <- stats::setNames(Map(graph_input, port$name, port$shape, port$dtype), port$name)
  outer <- build_model(apply_model(cars, inputs))
  expect_equal(names(model_variables(outer)), names(model_variables(cars)))
  expect_equal(predict(outer, mtcars), predict(cars, mtcars))
})

test_that("apply_model() checks its inputs at once", {
  model <- dense_model()
  expect_error(apply_model(model, list(x = diag(2))), class = "thaw_shape_error")
  expect_error(apply_model(model, list(z = diag(3))), class = "thaw_argument_error")
  expect_error(apply_model(model, list()), "`x`", class = "thaw_argument_error")
  expect_error(apply_model(custom_model(), list(x = diag(2))), class = "thaw_unsupported_error")
})

test_that("a newer stored form is refused", {
  model <- linear_model(diag(2))
  model$fragment$version <- 2L
  expect_error(predict(round_trip(model), diag(2)), "newer", class = "thaw_unsupported_error")
})
