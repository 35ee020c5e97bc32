test_that("entries can be set, read and listed", {
  context <- import_context(list(a = diag(2), b = list(weight = 1:3, gradient = c(1, 2, 3))))
  expect_equal(names(context), c("a", "b"))
  expect_equal(has_tensor(context, c("a", "c")), c(TRUE, FALSE))
  expect_equal(context[["a"]]$weight$dtype, "float32")
  expect_equal(context[["a"]][-1], list(gradient = matrix(0, 2, 2), transpose = NULL))
  expect_equal(as.list(context)$b$gradient, array(c(1, 2, 3)))

  same <- put_tensor(context, "c", matrix(0, 2, 3), transpose = list(c(1, 2)))
  same[["b"]] <- context[["c"]]
  same[["a"]] <- NULL
  expect_identical(context[["b"]], context[["c"]])
  expect_equal(round_trip(context)[["b"]]$transpose, list(c(1, 2)))
  expect_length(context, 2)
  expect_output(print(context), "<thaw_context>: 2 tensors.*1 <> 2")
})

test_that("bad entries are refused", {
  context <- import_context(list(kernel = 1))
  expect_error(context[["kernal"]], "kernel", class = "thaw_argument_error")
  expect_error(context[["a"]] <- list(wieght = 1), class = "thaw_argument_error")
  expect_error(put_tensor(context, "a", mean), class = "thaw_argument_error")
  expect_error(put_tensor(context, "a", diag(2), gradient = 1), class = "thaw_shape_error")
  expect_error(put_tensor(context, "a", 1:2, transpose = list(1:2)), class = "thaw_argument_error")
  expect_error(assign_grads(context) <- data.frame(x = 1), class = "thaw_argument_error")
  expect_error(iris_model(context = list()), class = "thaw_argument_error")
  expect_equal(names(context), "kernel")
})

test_that("frozen models that are read with one context both change with a weight", {
  context <- import_context()
  models <- replicate(2, dense_model(options = list(context = context)))
  expect_identical(model_context(models[[1]]), context)
  for (model in models) expect_equal(predict(model, dense_input), dense_answer)
  assign_variable(context[["bias"]]$weight, dense_bias + 1)
  for (model in models) expect_equal(predict(model, dense_input), dense_answer + 1)

  models <- round_trip(models)
  put_tensor(model_context(models[[1]]), "bias", dense_bias + 2)
  expect_equal(predict(models[[2]], dense_input), dense_answer + 2)
})

test_that("an entry that is there beforehand replaces the file's constant", {
  context <- import_context(list(scale = 3))
  put_tensor(context, "kernel", t(dense_kernel), transpose = list(c(1, 2)))
  scaled <- c(text_const("scale", 2), text_node("z", "Mul", c("y", "scale")))
  model <- dense_model(scaled, options = list(context = context))
  expect_equal(predict(round_trip(model), dense_input), 3 * dense_answer)

  read_with <- function(...) dense_model(options = list(context = import_context(list(...))))
  expect_error(read_with(kernel = diag(3)), "kernel", class = "thaw_shape_error")
  expect_error(read_with(bias = 1:2), "bias", class = "thaw_dtype_error")
})

test_that("variables are shared too, under all of their names", {
  first <- mtcars_model()
  context <- model_context(first)
  key <- grep("bias", names(context), value = TRUE)[[1]]
  second <- mtcars_model(context = context)
  before <- predict(second, mtcars)
  put_tensor(context, key, as.array(context[[key]]$weight) + 1)
  expect_equal(predict(second, mtcars), predict(first, mtcars))
  expect_false(isTRUE(all.equal(predict(second, mtcars), before)))
  expect_identical(store_variables(second$store), store_variables(first$store))

  wrong <- put_tensor(import_context(), key, array(0, c(1, 1, 1)))
  expect_error(mtcars_model(context = wrong), class = "thaw_shape_error")
})

test_that("a load that fails adds nothing to the context", {
  context <- import_context()
  expect_error(mtcars_model(context = context, outputs = "nothing"), class = "thaw_argument_error")
  expect_length(context, 0)
})

test_that("a training graph says where its gradients are", {
  model <- text_model(
    text_variable("w"), text_variable("b", "VarHandleOp"), text_variable("m", "VarHandleOp"),
    text_const("rate", 0.1), text_const("dw", 1), text_const("db", 2),
    text_node("step_w", "ApplyGradientDescent", c("w", "rate", "dw")),
    text_node("step_b", "ResourceApplyMomentum", c("b", "m", "rate", "db", "rate"))
  )
  context <- model_context(model)
  expect_equal(assign_grads(context), data.frame(variable = c("w", "b"), gradient = c("dw", "db")))
  assign_grads(context) <- NULL
  expect_null(assign_grads(model_context(model)))
  expect_null(assign_grads(model_context(iris_model())))
})
