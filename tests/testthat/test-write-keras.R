local_unzipped_iris <- function(frame = parent.frame()) {
  for (package in c("jsonlite", "zip")) skip_if_not_installed(package)
  folder <- withr::local_tempdir(.local_envir = frame)
  zip::unzip(example_path("iris.keras"), exdir = folder)
  folder
}

expect_same_model <- function(copy, model, x = iris_matrix()) {
  expect_s3_class(copy, "thaw_keras_model")
  expect_identical(predict(copy, x), predict(model, x))
}

test_that("an unzipped archive is written in place, or zipped with all that it holds", {
  folder <- local_unzipped_iris()
  write_bytes(charToRaw("a\nb"), file.path(folder, "assets", "layers", "my words.txt"))
  files <- all_files(folder)
  model <- doubled(read_model(folder))
  expect_same_model(read_model(write_model(model, folder)), model)
  expect_identical(all_files(folder), files)

  archive <- write_model(model, withr::local_tempfile(fileext = ".KERAS"))
  expect_same_model(read_model(archive), model)
  again <- write_model(read_model(archive), withr::local_tempfile(fileext = ".keras"))
  expect_setequal(zip::zip_list(again)$filename, files)
})

test_that("an unzipped archive is not replaced by another architecture", {
  folder <- local_unzipped_iris()
  before <- folder_contents(folder)
  other <- read_model(keras_fixture("nested3.keras"))
  expect_error(write_model(other, folder), "config.json", class = "thaw_file_error")
  expect_identical(folder_contents(folder), before)
})

test_that("a .keras model gives its weights alone, but no .h5 model", {
  folder <- local_unzipped_iris()
  for (source in c(folder, example_path("iris.keras"))) {
    model <- doubled(read_model(source))
    weights <- write_model(model, withr::local_tempfile(fileext = ".weights.h5"))
    expect_same_model(read_model(file.path(folder, "config.json"), checkpoint = weights), model)
    path <- withr::local_tempfile(fileext = ".h5")
    expect_error(write_model(model, path), ".keras", class = "thaw_argument_error")
    expect_false(file.exists(path))
  }
})

test_that("a file with no extension is written in place as what it is", {
  local_unzipped_iris()
  path <- file.path(local_folder(best = file_bytes(example_path("iris.keras"))), "best")
  model <- doubled(read_model(path))
  expect_same_model(read_model(write_model(model, path)), model)
})

test_that("a model whose architecture came apart is written with it, or as weights alone", {
  json <- keras_fixture("apart2.json")
  model <- doubled(read_model(json, checkpoint = keras_fixture("apart2.h5")))
  x <- array(0.5, c(1, model_inputs(model)$shape[[1]][-1]))
  whole <- write_model(model, withr::local_tempfile(fileext = ".h5"))
  expect_same_model(read_model(whole), model, x)
  expect_same_model(read_model(json, checkpoint = whole), model, x)

  weights <- file.path(local_folder(w.h5 = file_bytes(keras_fixture("apart2.h5"))), "w.h5")
  expect_same_model(read_model(json, checkpoint = write_model(model, weights)), model, x)
  expect_error(read_model(weights), "no architecture", class = "thaw_format_error")
})
