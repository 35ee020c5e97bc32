both_generations <- function(...) paste0(rep(c(...), each = 2), 2:3, ".keras")

# An unzipped copy of a fixture, with one of its files changed by `edit(text)`.
edited_archive <- function(file, member, edit, frame = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = frame)
  utils::unzip(preprocessing_fixture(file), exdir = folder)
  path <- file.path(folder, member)
  writeBin(charToRaw(edit(rawToChar(read_bytes(path)))), path)
  folder
}

replacing <- function(old, new) function(text) gsub(old, new, text, fixed = TRUE, useBytes = TRUE)

classifier_vocabulary <- "assets/layers/text_vectorization/_lookup_layer/vocabulary.txt"

test_that("text is vectorized as in Keras", {
  for (file in both_generations("text", "open_text")) expect_preprocessing(file)
  for (file in c("given_text2.h5", "given_text3.h5")) expect_preprocessing(file)
})

test_that("lookups, hashes and bins are Keras's in every output mode", {
  for (file in both_generations("lookups", "big_integers", "encodings")) expect_preprocessing(file)
})

test_that("a FeatureSpace is read alone or inside a model", {
  for (file in both_generations("feature_space", "feature_model")) expect_preprocessing(file)
  expect_preprocessing("feature_dictionary3.keras")
})

test_that("images and sounds are prepared as in Keras", {
  for (file in both_generations("images", "images_of_any_size")) expect_preprocessing(file)
  expect_preprocessing("sounds3.keras")
})

test_that("models that take strings are trained as in Keras", {
  files <- c(
    both_generations("classifier"), "feature_model3.keras", "feature_columns2.h5",
    "feature_columns2.keras", "sequential_columns2.h5"
  )
  for (file in files) expect_preprocessing_fit(file)
})

test_that("a character vector or a data frame can be the data", {
  case <- preprocessing_case("classifier3.keras")
  got <- predict(read_model(case$path), c(case$inputs$x))
  expect_stored_outputs(got, case$outputs, "text")

  case <- preprocessing_case("sequential_columns2.h5")
  frame <- data.frame(lapply(case$inputs, c), other = 1, stringsAsFactors = TRUE)
  expect_stored_outputs(predict(read_model(case$path), frame), case$outputs, "frame")
})

test_that("rows are independent, unless they are padded to the longest", {
  verdicts <- function(file) {
    case <- preprocessing_case(file)
    model <- read_model(case$path)
    find_rows(model, as_model_inputs(model, case$inputs))$rows
  }
  for (file in c("lookups3.keras", "encodings2.keras", "feature_columns2.h5", "images3.keras")) {
    expect_setequal(verdicts(file), "independent")
  }
  expect_identical(verdicts("text3.keras"), replace(rep("independent", 9), 6, "mixed"))
})

test_that("vocabularies are serialized and written", {
  for (file in c("text3.keras", "big_integers2.keras", "feature_space3.keras")) {
    case <- preprocessing_case(file)
    model <- unserialize(serialize(read_model(case$path), NULL))
    for (path in file.path(withr::local_tempdir(), c(file, "saved"))) {
      write_model(model, path)
      got <- predict(read_model(path), case$inputs, outputs = model_outputs(model)$name)
      expect_stored_outputs(got, case$outputs, basename(path))
    }
  }
})

test_that("a vocabulary from Windows is read, and a damaged one is named", {
  edited <- function(edit) {
    read_model(edited_archive("classifier3.keras", classifier_vocabulary, edit))
  }
  expect_preprocessing("classifier3.keras", edited(replacing("\n", "\r\n")))
  expect_preprocessing("classifier3.keras", edited(function(text) paste0(text, "\n")))
  problems <- list(
    "line break" = replacing("dog", "d\nog"), "twice" = replacing("dog", "cat"),
    "UTF-8" = replacing("dog", rawToChar(as.raw(0xe9)))
  )
  for (problem in names(problems)) {
    expect_error(edited(problems[[problem]]), problem, class = "thaw_format_error")
  }
})

test_that("a file without its vocabulary runs only behind that layer", {
  model <- read_model(preprocessing_fixture("classifier3.h5"))
  expect_error(predict(model, "a cat"), "does not hold this layer's vocabulary")
  layer <- grep("^text_vectorization", names(model$layers), value = TRUE)
  expect_length(predict(model, stats::setNames(list(matrix(1:5, 1)), layer)), 1)
})

test_that("a value that a layer has no index for is an error", {
  case <- preprocessing_case("encodings2.keras")
  case$inputs$ids[[1]] <- 5
  expect_error(predict(read_model(case$path), case$inputs), "must be from 0 to 4")

  edit <- replacing('"num_oov_indices": 1', '"num_oov_indices": 0')
  model <- read_model(edited_archive("big_integers3.keras", "config.json", edit))
  given <- model_outputs(model)$name[[1]]
  expect_equal(c(predict(model, matrix("9007199254740993"), outputs = given)), 1)
  expect_error(predict(model, 3, outputs = given), "not in the vocabulary")
})

test_that("a callback supplies the function that standardizes or splits", {
  named <- function(old, name) {
    entry <- sprintf('{"class_name": "function", "config": "Custom>%s"}', name)
    edited_archive("classifier3.keras", "config.json", replacing(old, entry), parent.frame())
  }
  usual <- read_model(preprocessing_fixture("classifier3.keras"))

  path <- named('"lower_and_strip_punctuation"', "untag")
  expect_error(predict(read_model(path), "a"), "untag", class = "thaw_unsupported_error")
  untag <- function(inputs, name, state) {
    graph_op("StaticRegexReplace", inputs[[1]], pattern = "<[^>]*>", rewrite = " ")
  }
  model <- read_model(path, callbacks = list(untag = untag))
  expect_equal(predict(model, "the<br>cat"), predict(usual, "the cat"))

  twice <- function(inputs, name, state) graph_op("Pack", inputs[c(1, 1)], axis = 1)
  model <- read_model(named('"whitespace"', "twice"), callbacks = list(twice = twice))
  expect_equal(predict(model, c("cat", "", "dog")), predict(usual, c("cat cat", "", "dog dog")))
})

test_that("in a Keras 2 file, a class that only Keras 3 has is a custom one", {
  edit <- replacing('"RandomZoom"', '"RandomInvert"')
  model <- read_model(edited_archive("augmented_classifier2.keras", "config.json", edit))
  images <- array(0, c(1, 6, 7, 3))
  expect_error(predict(model, images), "RandomInvert", class = "thaw_unsupported_error")
})

test_that("a setting that is not honoured is refused by name", {
  refused <- function(file, old, new) {
    read_model(edited_archive(file, "config.json", replacing(old, new)))
  }
  expect_error(
    refused("feature_columns2.keras", "VocabularyList", "VocabularyFile"), "VocabularyFile",
    class = "thaw_unsupported_error"
  )
  expect_error(
    refused("encodings3.keras", '"num_tokens": 5', '"num_tokens": -1'), "`num_tokens`",
    class = "thaw_format_error"
  )
})
