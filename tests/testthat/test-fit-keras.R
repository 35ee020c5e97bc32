# Three epochs of the real Keras 2 and Keras 3, from tools/fixtures/keras_training.py.

keras_training_subjects <- c(
  convolutional = "batch normalization on a partly frozen base",
  recurrent = "a masked recurrent network with penalties",
  two_outputs = "two outputs with their own losses and weights",
  keyed_outputs = "outputs in a dictionary",
  losses = "every loss, with sample weights",
  step_losses = "losses along other axes",
  masked_losses = "masked losses, with a weight for each step",
  unreduced = "a loss that is not reduced",
  penalties = "every regularizer and constraint",
  normalizations = "every form of batch normalization",
  frozen_models = "layers inside frozen models",
  frozen_wrappers = "layers inside frozen wrappers",
  top_frozen = "a thawed layer in a frozen Sequential model"
)

for (name in names(keras_training_subjects)) {
  test_that(paste("fit() trains as Keras does:", keras_training_subjects[[name]]), {
    expect_keras_training(paste0(name, "2.h5"))
    expect_keras_training(paste0(name, "3.keras"))
  })
}

test_that("fit() trains as Keras 2 does: add_loss(), a radial constraint, its .keras files", {
  for (file in c("added_losses2.h5", "radial2.h5", "two_outputs2.keras")) {
    expect_keras_training(file)
  }
})

first_loss <- function(model, case, ...) {
  fit_history(fit(model, case$x, case$y, learning_rate = 0, shuffle = FALSE, ...))$loss
}

test_that("a custom loss or regularizer is refused by name, and can be supplied", {
  case <- keras_training_case("custom_rules3.keras")
  model <- read_model(case$path)
  expect_error(first_loss(model, case), "Mine>dice.*`loss`", class = "thaw_unsupported_error")
  expect_error(first_loss(model, case, loss = "mae"), "Cubic", class = "thaw_unsupported_error")
  cubic <- function(inputs, name, state) state$factor * sum(abs(inputs[[1]])^3)
  supplied <- read_model(case$path, callbacks = list(Cubic = cubic))
  tuned <- fit(supplied, case$x, case$y, "mae", epochs = 3, shuffle = FALSE)
  expect_equal(fit_history(tuned)$loss, case$losses, tolerance = 1e-5)
})

test_that("a loss whose settings cannot be honoured is refused, and the model still predicts", {
  read <- function(...) keras_loss(list(class_name = "Huber", config = list(...)), FALSE)
  expect_identical(read(delta = 2L, name = "h")$delta, 2)
  expect_match(read(delta = "wide")$found, "delta")
  expect_match(read(softness = 1)$found, "softness")
  expect_match(read(reduction = "median")$found, "reduction")
  expect_identical(keras_loss("dice", follows_keras2 = TRUE)$name, "unknown")

  model <- mtcars_model()
  for (config in list(list(loss = list("mse", "mae")), list(loss = 3), list(loss_weights = "a"))) {
    adopt_keras_compile(model, config, c(mpg = model$outputs$tensor), TRUE)
    expect_error(fit(model, mtcars, mtcars$mpg), "`loss`", class = "thaw_unsupported_error")
  }
})

test_that("a quantized layer with LoRA stops fit()", {
  path <- keras_fixture("int8.keras", "keras-containers")
  text <- local_keras_archive(list(path = path))$config
  model <- read_model(charToRaw(with_entry("head", '"lora_rank": 2')(text)), checkpoint = path)
  x <- matrix(0:3, 1)
  expect_error(fit(model, x, predict(model, x)), "`head`.*LoRA", class = "thaw_unsupported_error")
})

test_that("reset_states() leaves the statistics of a Keras model alone", {
  model <- read_model(keras_fixture("pointwise3.keras"))
  before <- weights_of(model)
  expect_identical(weights_of(reset_states(model)), before)
})

test_that("a model that is cut has only the penalties of the layers that are left", {
  case <- keras_training_case("recurrent3.keras")
  model <- read_model(case$path, outputs = "embedding")
  case$y <- predict(model, case$x)
  expect_equal(
    first_loss(model, case), 0.02 * sum(weights_of(model)[["embedding/embeddings"]]^2),
    tolerance = 1e-5
  )
})

test_that("a model inside another keeps its mask, penalties and constraints", {
  case <- keras_training_case("recurrent3.keras")
  model <- read_model(case$path)
  inputs <- stats::setNames(list(graph_input("x", c(NA, 5))), model_inputs(model)$name)
  inner <- build_model(apply_model(model, inputs))
  outer <- build_model(apply_model(inner, list(x = graph_input("x", c(NA, 5)))))
  loss <- "sparse_categorical_crossentropy"
  tuned <- fit(outer, case$x, case$y, loss, "rmsprop", 0.01, epochs = 3, shuffle = FALSE)
  expect_equal(fit_history(tuned)$loss, case$losses, tolerance = 1e-4)
  expect_length(predict(tuned, case$x), 40 * 5 * 3)
})

test_that("averages move only in fit(), and only in the layers that it trains", {
  case <- keras_training_case("normalizations2.h5")
  model <- read_model(case$path)
  before <- weights_of(model)
  moved <- function(model) {
    names <- names(before)[!mapply(identical, weights_of(model), before)]
    grep("moving_", names, value = TRUE)
  }
  predict(model, case$x)
  predict(model, case$x, training = TRUE)
  expect_length(moved(model), 0)
  expect_length(moved(fit(model, case$x, case$y, batch_norm = "frozen")), 0)
  expect_identical(
    moved(fit(model, case$x, case$y, trainable = "normalization_1/")),
    paste0("batch_normalization_1/moving_", c("mean", "variance"))
  )
  expect_error(fit(model, case$x, case$y, batch_norm = "off"), class = "thaw_argument_error")
})

test_that("early stopping gives back the best epoch's averages too", {
  case <- keras_training_case("convolutional3.keras")
  train <- function(...) fit(read_model(case$path), case$x, case$y, shuffle = FALSE, ...)
  stopped <- train(epochs = 30, validation_data = list(case$x, (case$y + 1) %% 3), patience = 2)
  best <- which.min(fit_history(stopped)$val_loss)
  expect_lt(best, 30)
  expect_identical(weights_of(stopped), weights_of(train(epochs = best)))
})

test_that("arguments come before the last fit's settings, and those before the file's", {
  case <- keras_training_case("two_outputs3.keras")
  model <- read_model(case$path)
  predicted <- predict(model, case$x)
  error <- abs(predicted$size - case$y[[1]])
  huber <- function(delta) mean(ifelse(error < delta, error^2 / 2, delta * (error - delta / 2)))
  entropy <- mean(log1p(exp(predicted$flag)) - predicted$flag * case$y[[2]])
  expect_loss <- function(wanted, model, ...) {
    expect_equal(first_loss(model, case, ...), wanted, tolerance = 1e-5)
  }
  expect_loss(0.5 * huber(1) + 2 * entropy, model)
  expect_loss(0.5 * huber(0.3) + 3 * entropy, model, delta = 0.3, loss_weights = c(flag = 3))
  expect_loss(0.5 * mean(error) + 2 * entropy, model, loss = list("mae", "bce"))

  last <- fit(model, case$x, case$y, list(size = "mae"), learning_rate = 0, loss_weights = 1)
  expect_loss(mean(error) + entropy, unserialize(serialize(last, NULL)))
  expect_loss(0.5 * huber(1) + 2 * entropy, model)
})

test_that("a written file has the last fit's losses", {
  for (file in c("two_outputs2.h5", "two_outputs3.keras", "keyed_outputs3.keras")) {
    case <- keras_training_case(file)
    tuned <- fit(read_model(case$path), case$x, case$y, "mae", loss_weights = c(2, 3))
    again <- read_model(write_model(tuned, file.path(local_folder(), file)))
    expect_identical(first_loss(again, case), first_loss(tuned, case))
  }
})

test_that("recurrent dropout drops other units for each gate", {
  cell <- function(class, ...) list(class = class, config = list(...))
  expect_identical(dropout_count(cell("LSTMCell", dropout = 0.5, implementation = 2)), 1)
  expect_identical(dropout_count(cell("GRUCell", recurrent_dropout = 0.5, implementation = 2)), 3)

  # Keras's mean loss over many draws. A mask that the gates shared would give another.
  for (file in c("dropouts2.h5", "dropouts3.keras")) {
    case <- keras_training_case(file)
    withr::local_seed(1)
    losses <- fit_history(fit(read_model(case$path), case$x, case$y, epochs = 2000))$loss
    standard_error <- sqrt(stats::var(losses) / 2000 + stats::var(case$losses) / 500)
    expect_lt(abs(mean(losses) - mean(case$losses)), 3 * standard_error)
  }
})

test_that("Keras 2's Nadam knows that the losses of several outputs make it trace twice", {
  is_traced_once <- function(file) {
    read_model(keras_fixture(file, "keras-training"))$optimizer$is_traced_once
  }
  expect_false(is_traced_once("two_outputs2.keras"))
  expect_true(is_traced_once("two_outputs2.h5"))
})
