test_that("predict()'s arguments", {
  flowers <- iris_model()
  expect_messages(
    predict(flowers),
    predict(flowers, new_data = iris),
    predict(flowers, iris, "class"),
    predict(flowers, iris[1:4], type = "probs"),
    predict(flowers, iris[1:4], verbose = 2),
    predict(flowers, iris[1:4], outputs = "probabilities"),
    predict(flowers, iris[1:4], training = TRUE),
    predict(flowers, iris[1:4], outputs = c("features", "species"), type = "class"),
    predict(iris_model(classes = 1:2), 1:4, type = "class"),
    predict(text_model(text_node("nothing", "NoOp")), 1),
    predict(build_model(list(y = 1)), 1)
  )
})

test_that("data that do not fit", {
  flowers <- iris_model()
  cars <- mtcars_model()
  difference <- text_node("y", "Sub", c("a", "b"))
  unordered <- text_model(text_input("a", NA), text_input("b", NA), difference)
  expect_messages(
    predict(flowers, iris),
    predict(flowers, iris[1:3]),
    predict(flowers, matrix(NA, 4, 2)),
    predict(flowers, as.matrix(iris)),
    predict(flowers, as.list(iris[1:4])),
    predict(flowers, list(1, 2, 3, 4)),
    predict(flowers, Species ~ .),
    predict(cars, unname(as.matrix(mtcars))),
    predict(cars, data.frame(wt = 1, hp = Sys.Date())),
    predict(cars, data.frame(wt = 1, HP = 100)),
    predict(cars, cbind(mtcars, mtcars["wt"])),
    predict(cars, list(wt = 1)),
    predict(cars, list(wt = 1:2, hp = 1:3)),
    predict(unordered, list(1, 2)),
    augment(cars),
    augment(cars, as.matrix(mtcars)),
    augment(build_model(list(y = sum(graph_input("x", NA)))), data.frame(x = 1:2))
  )
})

test_that("rows and classes that cannot be had", {
  x <- graph_input("x", c(4, 1))
  counts <- graph_input("counts", NA, "int32")
  expect_messages(
    predict(text_model(text_input("x", c(4, 1)), text_node("y", "L2Loss", "x")), 1:3),
    predict(mtcars_model(), mtcars, type = "class"),
    predict(build_model(list(y = abs(x))), 1:4, type = "class"),
    predict(build_model(list(y = -counts)), 1:4, type = "prob"),
    mtcars_model(features = c("a", "b"))
  )
})

test_that("the features of a tf.Example", {
  features <- list(name = "a", dtype = "float32", size = 2, has_default = FALSE, is_used = TRUE)
  encode_examples <- function(frame, features) example_encoder(frame, features, "x")(frame)
  mixed <- data.frame(a = I(list(1, "b")))
  expect_messages(
    encode_examples(data.frame(a = 1), features),
    encode_examples(mixed, features),
    encode_examples(data.frame(b = 1), replace(features, "has_default", TRUE))
  )
})

test_that("the columns that Spark gets", {
  expect_messages(
    check_names_free("pred", c("wt", "Pred")),
    spark_columns(list(.pred = list(diag(2)))),
    check_spark_types(spark_layout(day = "date")),
    parse_rows('[{"1": [1]}, {"1": [1, 2]}]', spark_layout(x = "[double", form = "array")),
    spark_fit(iris_model(), iris, "Species", shuffle = FALSE),
    spark_fit(iris_model(), iris, "Species", y = 1)
  )
})

test_that("runs that fail", {
  flowers <- iris_model()
  picker <- build_model(list(y = graph_op("GatherV2", c(1, 2), graph_input("i", NA, "int32"), 0)))
  filler <- build_model(list(y = graph_op("Fill", graph_input("sizes", 2, "int32"), 1)))
  odd <- text_node("y", "Neg", "x", text_attrs(twice = "b: true"))
  expect_messages(
    run_model(flowers, iris_matrix()),
    run_model(flowers),
    run_model(picker, list(i = 2.5)),
    run_model(picker, list(i = 5)),
    run_model(filler, list(sizes = c(1e6, 1e6))),
    run_model(text_model(text_input("x", NA), odd), list(x = 1)),
    run_model(text_model(text_node("a", "Neg", "b"), text_node("b", "Neg", "a")), outputs = "a"),
    run_model(text_model(text_variable("v"), text_node("y", "Neg", "v"))),
    predict(custom_model(), 1:2),
    withr::with_options(list(thaw.threads = "many"), predict(flowers, 1:4))
  )
})

test_that("fit()'s arguments", {
  cars <- mtcars_model()
  mpg <- mtcars$mpg
  expect_messages(
    fit(cars),
    fit(cars, mtcars),
    fit(cars, mpg ~ wt + hp, data = mtcars),
    fit(cars, mtcars, mpg, lr = 0.1),
    fit(cars, mtcars, mpg, validation = 0.1),
    fit(cars, mtcars, mpg, optimizer = "newton"),
    fit(cars, mtcars, mpg, beta_1 = 1),
    fit(cars, mtcars, mpg, loss = "rmse"),
    fit(cars, mtcars, mpg, loss = function(y_true, y_pred) stop("Oops.")),
    fit(cars, mtcars, mpg, trainable = "head"),
    fit(cars, mtcars, mpg, optimizer = "sgd", learning_rate = 1e30, epochs = 3),
    fit(build_model(list(y = -graph_input("x", NA))), 1, 1),
    plot(fit_history(cars))
  )
})

test_that("data that fit() cannot use", {
  cars <- mtcars_model()
  flowers <- iris_model()
  x <- iris[1:4]
  sparse <- "sparse_categorical_crossentropy"
  expect_messages(
    fit(cars, mtcars["wt"], mtcars$mpg),
    fit(cars, list(wt = 1), 1),
    fit(cars, mtcars, mtcars$mpg, validation_data = list(iris, 1)),
    fit(cars, mtcars, mtcars$mpg[1:3]),
    fit(cars, mtcars, mtcars),
    fit(cars, mtcars, replace(mtcars$mpg, 1, NA)),
    fit(flowers, x, as.integer(iris$Species), sparse),
    fit(flowers, x, factor(iris$Species == "setosa"), sparse),
    fit(flowers, x, iris$Species, sparse, validation_data = list(x[1, ], "rose")),
    fit(iris_model(outputs = c("features", "species")), x, iris$Species),
    fit(flowers, x, iris$Species, loss = "logits/BiasAdd")
  )
})

test_that("gradients", {
  cars <- mtcars_model()
  inputs <- list(wt = matrix(1), hp = matrix(1))
  count <- get_variable(variable_store(), "count", "int32", integer())
  flowers <- iris_model()
  assign_grads(flowers$context) <- data.frame(variable = "hidden/kernl", gradient = "species")
  expect_messages(
    model_gradients(cars, inputs["wt"]),
    model_gradients(cars, inputs, wrt = "hiden/kernel"),
    model_gradients(build_model(list(y = count / 2)), wrt = "count"),
    fit(flowers, iris[1:4], loss = "species")
  )
})

test_that("CNTK models", {
  lstm <- read_model(example_path("lstm.cntk"))
  series <- function(uid, ...) cntk_input(uid, 2, axes = 2, ...)
  plus <- cntk_function("y", "Plus", c("a", "b"))
  pair <- cntk_model(series("a"), series("b"), plus)
  words <- cntk_model(cntk_input("a", 2, sparse = TRUE), cntk_function("y", "Negate", "a"))
  twins <- cntk_model(series("a", name = "x"), series("b", name = "x"), plus)
  running <- do.call(cntk_model, running_sum_parts())
  step <- matrix(1, 1, 2)
  expect_messages(
    read_model(as.raw(c(0x42, 0, 0x43, 0, 0x4e, 0, 0, 0))),
    read_model(file_bytes(example_path("lstm.cntk"))[1:900]),
    read_model(example_path("lstm.cntk"), signature = "serve"),
    predict(lstm, matrix(1, 3, 4)),
    predict(lstm, list(letters)),
    predict(words, 3),
    run_model(twins, list(x = step)),
    run_model(pair, list(a = list(step), b = list(step, step))),
    run_model(pair, list(a = list(step), b = list(rbind(step, step)))),
    run_model(running, list(x = list(step), kept = list(step))),
    fit(running, list(step), list(rbind(step, step))),
    fit(running, list(step, step), list(step, cbind(step, step))),
    cntk_model(series("a"), cntk_function("y", "Mine", "a"), options = list(
      callbacks = list(Mine = function(inputs, name, state) rep(inputs, 65))
    ))
  )
})
