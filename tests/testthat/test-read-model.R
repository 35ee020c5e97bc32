test_that("a model prints its ends and its size", {
  expect_snapshot({
    mtcars_model()
    iris_model()
  })
  expect_identical(model_inputs(mtcars_model())$name, c("wt", "hp"))
  expect_identical(model_outputs(iris_model())$shape, list(c(NA, 3L)))
})

test_that("a model is found from its folder, its file or its bytes", {
  expected <- predict(mtcars_model(), mtcars)
  folder <- file.path(withr::local_tempdir(), "my {model}")
  dir.create(folder)
  file.copy(example_path("mtcars"), folder, recursive = TRUE, copy.mode = FALSE)
  for (path in file.path(folder, c("", "mtcars/", "mtcars/saved_model.pb"))) {
    expect_identical(predict(read_model(path), mtcars), expected)
  }
  bytes <- readBin(example_path("iris.pb"), "raw", 1e6)
  expect_identical(predict(read_model(bytes), 1:4), predict(iris_model(), 1:4))
})

test_that("inputs and outputs cut the graph", {
  body <- iris_model(outputs = "features")
  head <- iris_model(inputs = "features")
  expect_identical(model_inputs(head)$name, "features")
  expect_identical(model_inputs(head)$shape, list(c(NA, 8L)))
  expect_equal(predict(head, predict(body, iris[1:4])), tensorflow_answer("iris"), tolerance = 1e-5)
  expect_error(iris_model(outputs = "nothing"), class = "thaw_argument_error")
  expect_error(mtcars_model(signature = "none"), "serving_default", class = "thaw_argument_error")
})

test_that("a first prediction loads neither rlang nor cli", {
  skip_if_not_installed("callr")
  loaded <- callr::r(function(path) {
    stats::predict(thaw::read_model(path), list(wt = 3, hp = 100))
    loadedNamespaces()
  }, list(example_path("mtcars")))
  expect_length(intersect(loaded, c("rlang", "cli")), 0)
})

test_that("a foreign file is named for what it is", {
  read_content <- function(...) {
    path <- withr::local_tempfile(fileext = ".pb")
    writeBin(c(...), path)
    error <- expect_error(read_model(path), class = "thaw_format_error")
    expect_identical(error$path, path)
    conditionMessage(error)
  }
  expect_match(read_content(raw()), "empty")
  expect_match(read_content(charToRaw("version https://git-lfs.github.com/spec/v1\n")), "Git LFS")
  expect_match(read_content(as.raw(c(28, 0, 0, 0)), charToRaw("TFL3")), "TensorFlow Lite")
  expect_match(read_content(as.raw(c(8, 7, 0x12, 7)), charToRaw("pytorch")), "ONNX")
  expect_match(read_content(charToRaw("<!DOCTYPE html>")), "web page")
  expect_match(read_content(readBin(example_path("iris.pb"), "raw", 500)), "Can't read")
  expect_match(read_content(charToRaw("node {\n name: 'x'\n op 3")), "line 3", ignore.case = TRUE)
  expect_match(read_content(charToRaw(text_node("y", "Neg", "x"))), "`x`")
})

test_that("missing parts are named", {
  folder <- withr::local_tempdir()
  expect_error(read_model(file.path(folder, "absent")), class = "thaw_file_error")
  expect_error(read_model(folder), "no model", class = "thaw_file_error")
  file.copy(example_path("mtcars", "saved_model.pb"), folder)
  expect_error(read_model(folder), "variables", class = "thaw_file_error")
  expect_error(read_model(folder, checkpoint = example_path("checkpoint")), class = "thaw_error")
  joined <- read_model(folder, checkpoint = example_path("mtcars"))
  expect_identical(predict(joined, mtcars), predict(mtcars_model(), mtcars))
  expect_error(read_model(example_path("checkpoint")), "no graph", class = "thaw_format_error")
})

test_that("a model is rebuilt after serialization, with its present weights", {
  model <- mtcars_model()
  assign_variable(get_variable(model_variables(model), "mpg/bias"), 100)
  copy <- unserialize(serialize(model, NULL))
  expect_identical(predict(copy, mtcars), predict(model, mtcars))
})
