rewritten <- function(model, name = "model", ...) {
  path <- file.path(withr::local_tempdir(), name)
  write_model(model, path)
  read_model(path, ...)
}

scale_variable <- function(model, name, factor) {
  store <- model_variables(model)
  assign_variable(get_variable(store, name), factor * get_tensor(store, name))
}

test_that("a SavedModel is written with its present weights", {
  model <- mtcars_model()
  for (name in c("mpg/kernel", "mpg/bias")) scale_variable(model, name, 2)
  copy <- rewritten(model)
  expect_equal(unname(predict(copy, mtcars)), 2 * tensorflow_answer("mtcars"), tolerance = 1e-5)
  expect_identical(names(model_variables(copy)), names(model_variables(model)))
})

test_that("an unchanged graph is written byte for byte", {
  path <- withr::local_tempfile()
  write_model(mtcars_model(), path)
  graph_of <- function(folder) read_bytes(file.path(folder, "saved_model.pb"))
  expect_identical(graph_of(path), graph_of(example_path("mtcars")))
  expect_identical(read_checkpoint(path), read_checkpoint(example_path("mtcars")))
})

test_that("a frozen graph gets its new constants, as binary or as text", {
  model <- iris_model()
  for (name in c("logits/kernel", "logits/bias")) scale_variable(model, name, 0)
  for (name in c("graph.pb", "graph.pbtxt")) {
    copy <- rewritten(model, name)
    expect_equal(predict(copy, 1:4), matrix(1 / 3, 1, 3), tolerance = 1e-6)
    expect_identical(copy$private$is_text, name == "graph.pbtxt")
    expect_identical(
      get_tensor(model_variables(copy), "hidden/kernel"),
      get_tensor(model_variables(model), "hidden/kernel")
    )
  }
})

test_that("what a converter built is written, and its transposes are undone", {
  register_converter("doubled", ~ MatMul(., Const), function(node, context) {
    kernel <- get_or_set_tensor(context, node$inputs[[2]], transpose = list(c(1, 2)))$weight
    2 * graph_op("MatMul", node$inputs[[1]], kernel, transpose_b = TRUE)
  })
  model <- iris_model()
  register_converter("doubled", NULL)
  copy <- rewritten(model)
  expect_equal(predict(copy, iris[1:4]), predict(model, iris[1:4]), tolerance = 1e-6)
  kernel <- function(model) run_model(model, outputs = "hidden/kernel")
  expect_identical(kernel(copy), kernel(iris_model()))
})

test_that("a built model becomes a SavedModel, with its loops and branches", {
  store <- variable_store()
  x <- graph_input("a name: odd", c(NA, 2))
  decay <- get_variable(store, "decay", initializer = array(c(0.5, 2)))
  running <- graph_scan(x, array(0, 2), function(state, row) {
    state <- graph_if(sum(row) > 0, function() state * decay + row, function() -state)
    list(state = state, output = state)
  })
  copy <- rewritten(build_model(list(y = running$output)))
  expect_identical(model_inputs(copy)$name, "a name: odd")
  expect_identical(names(model_variables(copy)), "decay")
  expected <- rbind(c(2, 4), c(2, 9), c(-2, -9))
  expect_equal(run_model(copy, list(`a name: odd` = rbind(c(2, 4), 1, -1)))$y, expected)
})

test_that("models inside a built one are written with it", {
  x <- graph_input("x", c(NA, 4))
  cars <- apply_model(mtcars_model(), list(wt = graph_input("wt", c(NA, 1)), hp = matrix(100)))
  model <- build_model(list(
    flowers = apply_model(iris_model(), list(measurements = x))$species,
    mpg = cars$mpg
  ))
  copy <- rewritten(model)
  flowers <- run_model(copy, list(x = iris_matrix()), "flowers")$flowers
  expect_equal(flowers, tensorflow_answer("iris"), tolerance = 1e-5)
  mpg <- run_model(copy, list(wt = matrix(3)), "mpg")$mpg
  expect_equal(mpg, predict(mtcars_model(), list(3, 100)))
})

test_that("tables are written, in their own model and inside another", {
  words <- list(word = c("red", "none"))
  model <- read_model(test_path("fixtures", "tables"))
  run_model(model, words)
  copy <- run_model(rewritten(model), words)
  expect_identical(c(copy$price), c(0.5, 0))
  expect_identical(c(copy$count), c(12, 2))

  prices <- apply_model(model, list(word = graph_input("word", NA, "string")), "price")
  expect_identical(c(run_model(rewritten(build_model(prices)), words)$price), c(0.5, 0))
})

test_that("a user function becomes a custom op with its state", {
  x <- graph_input("x", NA)
  saved <- list(by = 3, tags = c("a", "b"))
  y <- user_function(x, function(x) 3 * x, op_name = "Times", state = saved)
  times <- function(inputs, name, state) {
    expect_equal(state[c("by", "tags")], saved)
    inputs[[1]] * state$by
  }
  copy <- rewritten(build_model(list(y = y)), callbacks = list(Times = times))
  expect_equal(predict(copy, 1:2), array(c(3, 6)))

  nested <- user_function(x, identity, state = list(config = list(a = 1)))
  expect_error(rewritten(build_model(list(y = nested))), "config", class = "thaw_unsupported_error")
})

test_that("a write replaces only a model, and one that fails leaves it", {
  folder <- withr::local_tempdir()
  writeLines("mine", file.path(folder, "notes.txt"))
  expect_error(write_model(mtcars_model(), folder), class = "thaw_file_error")
  expect_error(write_model(iris_model(), folder), class = "thaw_file_error")

  path <- file.path(folder, "model")
  write_model(mtcars_model(), path)
  file.copy(file.path(folder, "notes.txt"), path)
  write_model(read_model(path), paste0(path, "/"))
  expect_identical(readLines(file.path(path, "notes.txt")), "mine")

  unset <- build_model(list(y = graph_input("x", NA) + new_variable("unset", "float32", 1)))
  expect_error(write_model(unset, path), class = "thaw_error")
  expect_identical(predict(read_model(path), mtcars), predict(mtcars_model(), mtcars))
  expect_setequal(dir(folder, all.files = TRUE, no.. = TRUE), c("model", "notes.txt"))
})
