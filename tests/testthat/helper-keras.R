# Keras's files and answers, from tools/fixtures/keras_models.py.

keras_fixture <- function(name, archive = "keras") archived_fixture(archive, name)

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

# A case of tools/fixtures/keras_training.py: its `path`, its data, and what Keras made of them.
keras_training_case <- function(file, archive = "keras-training") {
  path <- keras_fixture(file, archive)
  case <- jsonlite::read_json(paste0(path, ".json"))
  arrays <- function(field) {
    lapply(case[[field]], function(x) array(as.double(unlist(x$values)), unlist(x$shape) %||% 1))
  }
  data <- function(field) if (length(case[[field]]) > 0) one_or_several(arrays(field))
  list(
    path = path, x = data("x"), y = data("y"), sample_weight = data("sample_weight"),
    weights = arrays("weights"), losses = unlist(case$losses), val_loss = case$val_loss
  )
}

expect_keras_training <- function(file, read = read_model) {
  case <- keras_training_case(file)
  tuned <- fit(
    read(case$path), case$x, case$y,
    epochs = 3, shuffle = FALSE, sample_weight = case$sample_weight,
    validation_data = list(case$x, case$y)
  )
  history <- fit_history(tuned)
  testthat::expect_equal(history$loss, case$losses, tolerance = 1e-5, label = file)
  testthat::expect_equal(history$val_loss[[3]], case$val_loss, tolerance = 1e-5, label = file)
  gaps <- mapply(function(x, y) max(abs(c(x) - c(y))), weights_of(tuned), case$weights)
  testthat::expect_lt(max(gaps), 5e-5, label = paste(file, names(which.max(gaps))))
  invisible(tuned)
}

# A case of tools/fixtures/keras_layers.py: its `path`, its data, and what Keras made of them.
keras_layers_case <- function(file) {
  path <- keras_fixture(file, "keras-layers")
  case <- jsonlite::read_json(paste0(path, ".json"))
  as_array <- function(x) array(as.double(unlist(x$values)), unlist(x$shape))
  arrays <- lapply(case[c("x", "y", "first", "second", "fitted")], lapply, as_array)
  c(list(path = path, losses = unlist(case$losses)), arrays)
}

expect_outputs <- function(got, wanted, tolerance, label) {
  if (!is.list(got)) got <- list(output = got)
  testthat::expect_length(got, length(wanted))
  for (i in seq_along(got)) {
    testthat::expect_equal(
      list(dim(got[[i]]), c(got[[i]])), list(dim(wanted[[i]]), c(wanted[[i]])),
      tolerance = tolerance, label = paste(label, names(got)[[i]])
    )
  }
}

expect_predicts_and_fits <- function(file, batch_size = 4, tolerance = 2e-5) {
  case <- keras_layers_case(file)
  model <- read_model(case$path)
  x <- case$x[[1]]
  expect_outputs(predict(model, x), case$first, tolerance, file)
  if (length(case$second) > 0) expect_outputs(predict(model, x), case$second, tolerance, file)
  y <- one_or_several(case$y)
  tuned <- fit(model, x, y, batch_size = batch_size, epochs = 2, shuffle = FALSE)
  testthat::expect_equal(fit_history(tuned)$loss, case$losses, tolerance = tolerance, label = file)
  expect_outputs(predict(tuned, x), case$fitted, 5 * tolerance, paste("fitted", file))
  invisible(tuned)
}

# A Keras 2 architecture, from the JSON of its layers.
sequential_json <- function(..., version = "2.4.0") {
  template <- '{"class_name": "Sequential", "keras_version": "%s", "config": {"layers": [%s]}}'
  charToRaw(sprintf(template, version, paste(c(...), collapse = ", ")))
}

layer_json <- function(class, entries = character(), name = tolower(class)) {
  entries <- paste(c(sprintf('"name": "%s"', name), entries), collapse = ", ")
  sprintf('{"class_name": "%s", "config": {%s}}', class, entries)
}

# A Sequential model with no weights, from the JSON of its layers.
read_weightless_keras <- function(..., version, half_pixel_centers = NULL) {
  read_model(
    sequential_json(..., version = version),
    checkpoint = keras_fixture("weightless.h5", "keras-layers"),
    half_pixel_centers = half_pixel_centers
  )
}

# The entries of the layers in the file of a Keras 3 model.
written_layers <- function(model) {
  parse_json_as_is(rawToChar(model$private$file$members$config.json))$config$layers
}
