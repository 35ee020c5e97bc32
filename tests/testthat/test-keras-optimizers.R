# Keras's answers are from tools/fixtures/keras_optimizers.py. tools/frameworks/resume-training.py
# has the real Keras go on from the files that thaw writes.
optimizer_file <- function(name) archived_fixture("optimizers", name)

optimizer_answers <- function() {
  jsonlite::read_json(optimizer_file("answers.json"), simplifyVector = TRUE)
}

train_as_keras <- function(model, epochs = 2, ...) {
  keras <- optimizer_answers()
  fit(model, keras$tokens, keras$targets, batch_size = 2, epochs = epochs, shuffle = FALSE, ...)
}

all_weights <- function(model) unlist(weights_of(model), use.names = FALSE)

expect_same_weights <- function(model, wanted, label = NULL) {
  if (!is.numeric(wanted)) wanted <- all_weights(wanted)
  expect_lt(max(abs(all_weights(model) - wanted)), 2e-5, label = label)
}

# Opening a file takes most of the time, so CRAN gets every sixth.
some_on_cran <- function(names) {
  if (identical(Sys.getenv("NOT_CRAN"), "true")) names else names[seq(1, length(names), by = 6)]
}

rewritten <- function(model, extension) {
  path <- withr::local_tempfile(fileext = extension)
  write_model(model, path)
  read_model(path)
}

# A Keras 3 model with `from` replaced by `to` in its config.
edited_archive <- function(name, from, to) {
  folder <- withr::local_tempdir()
  zip::unzip(optimizer_file(name), exdir = folder)
  config <- file.path(folder, "config.json")
  writeLines(gsub(from, to, readLines(config, warn = FALSE), fixed = TRUE), config)
  read_model(folder)
}

test_that("each optimizer goes on from its file as Keras's does", {
  cases <- optimizer_answers()$cases
  for (name in some_on_cran(names(cases))) {
    tuned <- train_as_keras(read_model(optimizer_file(name)))
    expect_same_weights(tuned, cases[[name]]$weights, name)
    expect_equal(fit_history(tuned)$loss, cases[[name]]$losses, tolerance = 1e-4, label = name)
  }
})

test_that("a written file holds the new state", {
  cases <- optimizer_answers()$cases
  names <- c(
    "3-9-Nadam.keras", "3-13-Adafactor.keras", "3-CosineDecay.keras", "3-scaled.keras",
    "2-4-Adam.h5", "2-3-RMSprop.keras", "2-legacy-9-Nadam.h5"
  )
  for (name in some_on_cran(names)) {
    half <- train_as_keras(read_model(optimizer_file(name)), 1)
    resumed <- train_as_keras(rewritten(half, sub(".*[.]", ".", name)), 1)
    expect_same_weights(resumed, cases[[name]]$weights, name)
  }
})

test_that("a written file holds another optimizer, rate and loss, even if it had none", {
  for (name in c("3-uncompiled.keras", "2-uncompiled.h5", "2-legacy-4-Adam.h5", "3-4-Adam.keras")) {
    half <- train_as_keras(
      read_model(optimizer_file(name)), 1,
      loss = "huber", optimizer = "rmsprop", learning_rate = 0.02, momentum = 0.3, clipnorm = 1,
      trainable = "hidden"
    )
    resumed <- train_as_keras(rewritten(half, sub(".*[.]", ".", name)))
    expect_same_weights(resumed, train_as_keras(half), name)
  }
})

test_that("a file from before Keras 2.11 gets an optimizer that its Keras can read", {
  path <- withr::local_tempfile(fileext = ".h5")
  original <- raw_extents(list(file_bytes(optimizer_file("2-uncompiled.h5"))))
  write_bytes(edit_hdf5(original, set_hdf5_text("/", "keras_version", "2.2.4")), path)
  for (name in c("adam", "rmsprop")) {
    half <- train_as_keras(read_model(path), 1, optimizer = name, clipvalue = 1)
    again <- rewritten(half, ".h5")
    entry <- parse_keras_json(kept_keras_archive(again$private$file)$compile)$optimizer_config
    expect_identical(entry$config, list(clipvalue = 1, lr = 0.001))
    expect_identical(as.double(train_as_keras(again, 1)$optimizer$state$iterations), 6)
  }
})

test_that("an optimizer that the file's Keras lacks is refused", {
  tuned <- train_as_keras(read_model(optimizer_file("2-4-Adam.h5")), optimizer = "lamb")
  expect_error(rewritten(tuned, ".h5"), "lamb", class = "thaw_unsupported_error")
  again <- rewritten(train_as_keras(tuned, 0, optimizer = "adam"), ".h5")
  expect_same_weights(again, tuned)
  expect_identical(again$optimizer$name, "adam")
})

test_that("an optimizer by name starts afresh, with Keras's defaults", {
  model <- read_model(optimizer_file("3-4-Adam.keras"))
  blank <- read_model(optimizer_file("3-uncompiled.keras"))
  weights <- weights_of(model)
  Map(assign_variable, store_variables(model_variables(blank)), weights)
  named <- train_as_keras(model, optimizer = "adam")
  expect_same_weights(named, train_as_keras(blank, learning_rate = 0.001))
  expect_identical(as.double(named$optimizer$state$iterations), 6)
})

test_that("a learning rate or a setting replaces only itself", {
  model <- read_model(optimizer_file("3-CosineDecay.keras"))
  optimizer <- train_as_keras(model, 1, learning_rate = 0.2, nesterov = TRUE)$optimizer
  expect_identical(optimizer$rate, 0.2)
  expect_identical(optimizer$settings[1:2], list(momentum = 0.5, nesterov = TRUE))
  expect_identical(as.double(optimizer$state$iterations), 6)
})

test_that("state that does not fit the optimizer is left out, as Keras leaves it", {
  model <- edited_archive("3-4-Adam.keras", '"amsgrad": false', '"amsgrad": true')
  expect_identical(as.double(train_as_keras(model, 1)$optimizer$state$iterations), 3)
})

test_that("what thaw lacks is refused by name, with the argument that replaces it", {
  refuses <- function(model, pattern, ...) {
    expect_error(train_as_keras(model), pattern, class = "thaw_unsupported_error")
    expect_s3_class(train_as_keras(model, ...), "thaw_model")
  }
  adam <- function(from, to) edited_archive("3-4-Adam.keras", from, to)
  refuses(adam('"Adam"', '"MultiOptimizer"'), "MultiOptimizer.*`optimizer`", optimizer = "sgd")
  refuses(adam('"keras.optimizers"', '"mine"'), "Adam.*`optimizer`", optimizer = "sgd")
  refuses(adam('"amsgrad"', '"warp"'), "warp", optimizer = "sgd")
  refuses(adam('"beta_1": 0.9', '"beta_1": "high"'), "beta_1", optimizer = "sgd")
  custom <- edited_archive("3-CosineDecay.keras", '"CosineDecay"', '"WarmUp"')
  refuses(custom, "WarmUp.*`learning_rate`", learning_rate = 0.1)
})

test_that("JSON keeps its text when an object is taken apart", {
  text <- '{"a": {"b": [1.0, 2]}, "caf\u00e9": "x, \\"}: \u00e9", "n": NaN}'
  expect_identical(json_object(json_members(text)), text)
  expect_named(json_members(text), c("a", "caf\u00e9", "n"))
  expect_identical(json_members("null"), list())
})
