# Turkish has a decimal comma, and an "i" whose capital is not "I".
local_turkish <- function(categories, frame = parent.frame()) {
  set_locale <- function(category, name) suppressWarnings(Sys.setlocale(category, name))
  lapply(categories, function(category) {
    old <- Sys.getlocale(category)
    withr::defer(set_locale(category, old), frame)
    testthat::skip_if(set_locale(category, "tr_TR.UTF-8") == "", "There is no Turkish locale.")
  })
}

test_that("Keras files give their answers in Turkish", {
  local_turkish(c("LC_CTYPE", "LC_COLLATE"))
  for (case in c("convolutions3", "operations3", "pointwise3", "sequences3")) {
    expect_keras_answers(read_model(keras_fixture(paste0(case, ".keras"))), case)
  }
  expect_identical(file_extension("MODEL.INDEX"), "index")
})

test_that("a decimal comma in the C library is refused before a file is changed", {
  model <- iris_model()
  path <- write_model(model, withr::local_tempfile(fileext = ".pbtxt"))
  before <- read_bytes(path)
  local({
    local_turkish("LC_NUMERIC")
    expect_error(write_model(model, path), "LC_NUMERIC", class = "thaw_argument_error")
    expect_error(read_model(path), "LC_NUMERIC")
  })
  expect_identical(read_bytes(path), before)
})

test_that("R's option for a decimal comma changes no file and no answer", {
  as_text <- function() {
    read_bytes(write_model(iris_model(), withr::local_tempfile(fileext = ".pbtxt")))
  }
  expected <- as_text()
  withr::local_options(OutDec = ",")
  expect_identical(as_text(), expected)
  expect_keras_answers(read_model(keras_fixture("pointwise3.keras")), "pointwise3")
  expect_identical(expect_silent(format_count(12345)), "12,345")
})

test_that("a name's scope and leaf are not a path's", {
  names <- c("~", "c:0", "a\\b", "a/b/c:0")
  expect_identical(name_leaf(names), c("~", "c:0", "a\\b", "c:0"))
  expect_identical(name_scope(names), c("", "", "", "a/b"))
})
