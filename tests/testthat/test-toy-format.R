# A whole format, added as "Adding a format" in CONTRIBUTING.md describes. Its file is the line
# "TOY1", a line with a title, and a linear model: a row of weights for each input, then the bias.

toy_magic <- charToRaw("TOY1\n")

detect_toy <- function(bytes) if (identical(bytes[seq_along(toy_magic)], toy_magic)) TRUE

read_toy <- function(file, detected, options) {
  lines <- strsplit(rawToChar(file$bytes), "\n", fixed = TRUE)[[1]]
  rows <- suppressWarnings(lapply(strsplit(lines[-(1:2)], " ", fixed = TRUE), as.double))
  if (length(rows) < 2 || anyNA(unlist(rows)) || length(unique(lengths(rows))) != 1) {
    abort_thaw("format", "Its rows must be numbers, and all of one length.")
  }
  numbers <- do.call(rbind, rows)
  last <- nrow(numbers)
  store <- variable_store()
  weights <- get_variable(store, "weights", initializer = numbers[-last, , drop = FALSE])
  bias <- get_variable(store, "bias", initializer = numbers[last, ])
  product <- graph_op("MatMul", graph_input("x", c(NA, last - 1)), weights, .name = "product")
  model <- new_model(c("thaw_toy_model", "thaw_built_model"), "Toy", list(title = lines[[2]]))
  built_model(list(y = product + bias), model)
}

write_toy <- function(model, path) {
  check_model_path(path, "toy", "a toy model, such as model.toy")
  variables <- model_variables(model)
  numbers <- rbind(get_tensor(variables, "weights"), get_tensor(variables, "bias"))
  rows <- apply(numbers, 1, function(row) paste(sprintf("%.9g", row), collapse = " "))
  text <- paste0(c(model$private$title, rows), "\n", collapse = "")
  write_bytes(c(toy_magic, charToRaw(text)), path)
}

register_format("Toy", detect_toy, read_toy, extensions = "toy")
withr::defer(unregister_format("Toy"))
registerS3method("write_as_file", "thaw_toy_model", write_toy, asNamespace("thaw"))

local_toy_file <- function(rows = c("1 2", "3 4", "5 6", "0.5 -1"), frame = parent.frame()) {
  path <- file.path(withr::local_tempdir(.local_envir = frame), "model.toy")
  writeBin(charToRaw(paste0(c("TOY1", "A title", rows), "\n", collapse = "")), path)
  path
}

toy_weights <- rbind(c(1, 2), c(3, 4), c(5, 6))
toy_x <- rbind(c(1, 0, -1), c(2, 1, 0.5))
toy_y <- toy_x %*% toy_weights + rep(c(0.5, -1), each = 2)

test_that("a new format is read from a file, its folder or its bytes, and predicts", {
  path <- local_toy_file()
  for (source in list(path, dirname(path), readBin(path, "raw", 100))) {
    expect_equal(predict(read_model(source), toy_x), toy_y)
  }
  model <- read_model(path, features = c("a", "b", "c"))
  expect_equal(predict(model, data.frame(c = c(-1, 0.5), b = 0:1, a = 1:2)), toy_y)
  expect_output(print(model), "<thaw_model> Toy")
  expect_equal(sum(summary(model)$parameters), 8)
})

test_that("it can be cut, and share its weights", {
  path <- local_toy_file()
  expect_equal(predict(read_model(path, outputs = "product"), toy_x), toy_x %*% toy_weights)
  context <- import_context(list(bias = c(0, 0)))
  expect_equal(predict(read_model(path, context = context), toy_x), toy_x %*% toy_weights)
})

test_that("its errors name the file, and other formats read as before", {
  path <- local_toy_file(c("1 2", "3"))
  error <- expect_error(read_model(path), "all of one length", class = "thaw_format_error")
  expect_identical(error$path, path)
  expect_error(read_model(local_toy_file(), signature = "a"), "does not apply to a Toy model")
  expect_error(read_model(charToRaw("TOY2")), "Keras or Toy", class = "thaw_format_error")
  expect_identical(mtcars_model()$format, "TensorFlow SavedModel")
})

test_that("it is fitted, written in its own form, and read again", {
  path <- local_toy_file()
  target <- toy_y + 1
  fitted <- fit(read_model(path), toy_x, target, optimizer = "sgd", learning_rate = 0.1)
  # One step on the mean of four squared errors, each of which is -1.
  gradient <- matrix(-2 / 4, 2, 2)
  expected <- toy_y - 0.1 * (toy_x %*% t(toy_x) + 1) %*% gradient
  expect_equal(predict(fitted, toy_x), expected, tolerance = 1e-6)

  write_model(fitted, path)
  expect_identical(readLines(path, 2), c("TOY1", "A title"))
  expect_identical(list.files(dirname(path), all.files = TRUE, no.. = TRUE), "model.toy")
  expect_identical(predict(read_model(path), toy_x), predict(fitted, toy_x))
  expect_error(write_model(fitted, paste0(path, ".pb")), "model.toy", class = "thaw_argument_error")
})

test_that("it survives serialization without its file", {
  path <- local_toy_file()
  stored <- serialize(read_model(path), NULL)
  original <- readLines(path)
  unlink(path)
  model <- unserialize(stored)
  expect_equal(predict(model, toy_x), toy_y)
  write_model(model, path)
  expect_identical(readLines(path), original)
})

test_that("a format can't give a model a field of its own outside `private`", {
  expect_error(new_model("thaw_toy_model", "Toy", title = "A title"), "no field `title`")
  expect_error(new_model("thaw_toy_model", "Toy", classes = 1:2), "must be of type character")
})

test_that("a model of any format may be named like a checkpoint's state file", {
  examples <- system.file("extdata", c("iris.pb", "lstm.cntk"), package = "thaw")
  for (file in c(local_toy_file(), examples)) {
    path <- file.path(withr::local_tempdir(), "best_checkpoint")
    file.copy(file, path)
    expect_identical(model_outputs(read_model(path)), model_outputs(read_model(file)))
  }
})
