# Keras's files and answers, from tools/fixtures/keras_models.py.

keras_fixture <- local({
  folder <- tempfile("keras")
  function(name) {
    for (package in c("hdf5r", "jsonlite", "zip")) testthat::skip_if_not_installed(package)
    if (!dir.exists(folder)) {
      archive <- testthat::test_path("fixtures", "keras.tar.xz")
      utils::untar(archive, exdir = folder, tar = "internal")
    }
    file.path(folder, name)
  }
})

# The `inputs` and `outputs` of a case, as unnamed lists.
keras_answers <- function(case) {
  answers <- jsonlite::read_json(keras_fixture(paste0(case, ".json")))
  lapply(answers, lapply, function(x) array(as.double(unlist(x$values)), unlist(x$shape)))
}

expect_keras_answers <- function(model, case) {
  answers <- keras_answers(case)
  got <- run_model(model, stats::setNames(answers$inputs, model_inputs(model)$name))
  testthat::expect_length(got, length(answers$outputs))
  for (i in seq_along(got)) {
    testthat::expect_equal(
      got[[i]], answers$outputs[[i]], tolerance = 2e-5, label = names(got)[[i]]
    )
  }
}

# Reads the Keras 2 model `nested`, with its architecture changed by `edit(text)`.
read_edited_keras <- function(edit, ...) {
  text <- readLines(keras_fixture("apart2.json"), warn = FALSE)
  read_model(charToRaw(edit(text)), checkpoint = keras_fixture("apart2.h5"), ...)
}

with_entry <- function(layer, entry) {
  function(text) sub(sprintf('("name": "%s", "trainable")', layer), paste0(entry, ", \\1"), text)
}
