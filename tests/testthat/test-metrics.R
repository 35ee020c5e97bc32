# Histories of the real Keras 2 and Keras 3, from tools/fixtures/keras_metrics.py.

# helper-graphs.R has another function of this name.
evaluate <- thaw::evaluate

metrics_case <- function(file) {
  case <- keras_training_case(file, "keras-metrics")
  c(case, list(keras = jsonlite::read_json(paste0(case$path, ".json"), simplifyVector = TRUE)))
}

fit_case <- function(case, ..., model = read_model(case$path)) {
  suppressMessages(classes = "thaw_metrics_message", fit(
    model, case$x, case$y, ...,
    epochs = 2, shuffle = FALSE, sample_weight = case$sample_weight,
    validation_data = list(case$x, case$y)
  ))
}

# Keras also lists each output's loss, the learning rate, and one metric that thaw lacks.
expect_history <- function(model, wanted) {
  wanted <- wanted[!grepl("(flag|hot|kind|size|logit)_loss|iou|^lr|learning_rate", names(wanted))]
  history <- as.list(fit_history(model))[-1]
  testthat::expect_setequal(names(history), names(wanted))
  testthat::expect_equal(history[names(wanted)], lapply(wanted, as.double), tolerance = 2e-5)
}

steered_files <- c("steered2.h5", "steered3.keras")

test_that("a file's metrics are Keras's, with weights, masks and several outputs", {
  for (file in c("every_metric2.h5", "every_metric3.keras", "masked2.h5", "masked3.keras")) {
    case <- metrics_case(file)
    tuned <- fit_case(case)
    expect_history(tuned, case$keras$history)
    last <- unlist(fit_history(tuned)[2, ])
    measured <- evaluate(tuned, case$x, case$y)
    expect_equal(unname(measured), unname(last[startsWith(names(last), "val_")]))
  }
})

test_that("metrics that are asked for by name are Keras's, and stay for the next fit", {
  case <- metrics_case("every_metric3.keras")
  names(case$y) <- c("flag", "hot", "kind", "size", "logit")
  asked <- list(
    flag = c("accuracy", "auc", "precision"), size = c("mae", "rmse"), logit = "auc",
    kind = "accuracy"
  )
  tuned <- fit_case(case, metrics = asked)
  names <- c(
    "loss", "flag_accuracy", "flag_auc", "flag_precision", "kind_accuracy", "size_mae", "size_rmse",
    "logit_auc"
  )
  expect_history(tuned, case$keras$history[c(names, paste0("val_", names))])
  expect_named(evaluate(tuned, case$x, case$y), names)
  expect_named(evaluate(tuned, case$x, case$y, metrics = character()), "loss")
  for (extension in c(".keras", "")) {
    path <- withr::local_tempfile(fileext = extension)
    copy <- read_model(write_model(tuned, path))
    expect_equal(evaluate(copy, case$x, case$y), evaluate(tuned, case$x, case$y), tolerance = 1e-5)
  }
})

test_that("a Keras 2 file is given the accuracy that is meant, under its output's name", {
  case <- metrics_case("every_metric2.h5")
  tuned <- fit_case(case, metrics = list(flag = "accuracy", kind = "accuracy"))
  copy <- read_model(write_model(tuned, withr::local_tempfile(fileext = ".h5")))
  expect_equal(evaluate(copy, case$x, case$y), evaluate(tuned, case$x, case$y))
  written <- unlist(unname(copy$compile$metrics), recursive = FALSE)
  expect_identical(field_of(written, "kind"), c("binary_accuracy", "sparse_categorical_accuracy"))
  expect_identical(field_of(written, "name"), c("flag_accuracy", "kind_accuracy"))
  tuned <- fit_case(case, metrics = list(kind = c("accuracy", "recall")))
  expect_length(unlist(keras_metric_entries(tuned$compile)$metrics, recursive = FALSE), 1)
})

test_that("class weights, a rate by epoch, clipping and freezing train as in Keras", {
  for (file in steered_files) {
    case <- metrics_case(file)
    expect_history(fit_case(case, class_weight = c("2" = 0.5, "0" = 3)), case$keras$class_weight)
    tuned <- fit_case(case, learning_rate = function(epoch) 0.5 / epoch^2)
    expect_history(tuned, case$keras$by_epoch)
    expect_identical(tuned$optimizer$rate, 0.125)
    expect_losses <- function(name, ...) {
      tuned <- fit_case(case, learning_rate = 0.5, metrics = character(), ...)
      expect_history(tuned, case$keras[[name]][c("loss", "val_loss")])
    }
    expect_losses("clipnorm", clipnorm = 0.05)
    expect_losses("clipvalue", clipvalue = 0.05)
    expect_losses("global_clipnorm", global_clipnorm = 0.05)
    expect_losses("frozen", model = set_trainable(read_model(case$path), FALSE, "first|norm"))
  }
})

test_that("a file's metric that thaw lacks is left out with a message", {
  case <- metrics_case("steered3.keras")
  model <- read_model(case$path)
  expect_message(measured <- evaluate(model, case$x, case$y), "iou", class = "thaw_metrics_message")
  expect_named(measured, c("loss", "accuracy", "weighted_accuracy"))
})

iris_classifier <- function() read_model(system.file("extdata", "iris.pb", package = "thaw"))

test_that("a metric may be an R function, and does not depend on the batches", {
  model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
  errors <- c(predict(model, mtcars)) - mtcars$mpg
  metrics <- list(
    "rmse",
    near = function(y_true, y_pred) abs(y_true - y_pred) < 2,
    bias = function(y_true, y_pred) mean(y_pred - y_true)
  )
  wanted <- c(
    loss = mean(errors^2), rmse = sqrt(mean(errors^2)), near = mean(abs(errors) < 2),
    bias = mean(errors)
  )
  measure <- function(metrics) evaluate(model, mtcars, mtcars$mpg, NULL, metrics, batch_size = 5)
  expect_equal(measure(metrics), wanted, tolerance = 1e-5)
  expect_error(measure(list(odd = function(y_true, y_pred) 1:3)), "odd", class = "thaw_udf_error")
  expect_error(measure(list(function(y_true, y_pred) 1)), "named functions")
  expect_error(measure("acuracy"), "Did you mean `accuracy`", class = "thaw_argument_error")
})

test_that("the rows that fill a fixed batch are not measured", {
  filled <- scaling_model(shape = c(4, 1))
  expect_equal(evaluate(filled, matrix(1:5), 0 * 1:5, metrics = "mae")[["mae"]], 3)
})

test_that("accuracy and class weights go by a factor's labels", {
  model <- fit(iris_classifier(), iris[1:4], iris$Species, epochs = 0)
  right <- mean(predict(model, iris[1:4], type = "class") == iris$Species)
  expect_equal(evaluate(model, iris[1:4], iris$Species, metrics = "accuracy")[["accuracy"]], right)
  loss <- function(...) fit_history(fit(model, iris[1:4], iris$Species, shuffle = FALSE, ...))$loss
  by_row <- loss(sample_weight = c(1, 1, 4)[iris$Species])
  expect_equal(loss(class_weight = c(virginica = 4)), by_row)
  expect_equal(
    loss(class_weight = c(virginica = 4), loss = "categorical_crossentropy"), by_row,
    tolerance = 1e-5
  )
  expect_error(loss(class_weight = c(rose = 4)), "rose", class = "thaw_argument_error")
})

test_that("on_epoch gets each epoch's model and history, and can stop the training", {
  seen <- list()
  train <- function(...) {
    fit(scaling_model(), matrix(1), 0, "mse", "sgd", 0.25, metrics = "mae", ...)
  }
  tuned <- train(epochs = 5, on_epoch = function(model, history) {
    seen[[nrow(history)]] <<- model
    nrow(history) < 3
  })
  expect_equal(fit_history(tuned)$mae, 0.5^(0:2))
  expect_equal(vapply(seen, function(model) c(predict(model, 1)), 0), 0.5^(1:3))
  expect_identical(fit_history(seen[[3]]), fit_history(tuned))
  withr::local_pdf(NULL)
  expect_silent(plot(fit_history(tuned)))
  expect_identical(graphics::par("mfrow"), c(1L, 1L))
})

test_that("an on_epoch with too few arguments is refused", {
  train <- function(on_epoch) fit(scaling_model(), matrix(1), 0, on_epoch = on_epoch)
  expect_error(train(function(history) TRUE), "two arguments", class = "thaw_argument_error")
  expect_no_error(train(function(...) TRUE))
})

test_that("the history's legend is above the curves, and panels are named as columns", {
  history <- new_history(list(c(1, 2), c(3, 4)), c("loss", "val_loss"))
  path <- withr::local_tempfile()
  for (log in c("", "y")) {
    top <- withr::with_pdf(path, compress = FALSE, useKerning = FALSE, {
      plot(history, log = log)
      graphics::grconvertY(1, "npc", "device")
    })
    texts <- grep(" Tj$", readLines(path, warn = FALSE), value = TRUE, useBytes = TRUE)
    legend <- grep("(Training)", texts, fixed = TRUE, value = TRUE)
    expect_gt(as.double(sub(".* ([0-9.]+) Tm .*", "\\1", legend)), top)
    expect_true(any(endsWith(texts, "(loss) Tj")))
  }
})

test_that("the progress bar shows each measure beside its validation", {
  status <- epoch_status(2, c(loss = 0.51234, accuracy = 0.9), c(loss = 0.6, accuracy = 0.85))
  expect_identical(status, "epoch 2, loss 0.512 (val 0.6), accuracy 0.9 (val 0.85)")
})

# Freezing -----------------------------------------------------------------------------------------

test_that("fit() never trains a frozen weight, and says so if it is asked to", {
  model <- iris_classifier()
  frozen <- set_trainable(model, FALSE, "^logits/")
  expect_true(get_variable(model_variables(model), "logits/bias")$trainable)
  train <- function(model, ...) fit(model, iris[1:4], iris$Species, ...)
  expect_message(tuned <- train(frozen, trainable = "bias"), "logits/bias")
  is_same <- mapply(identical, weights_of(tuned), weights_of(model))
  biases <- grep("bias", names(is_same), value = TRUE)
  expect_identical(names(which(!is_same)), setdiff(biases, "logits/bias"))
  expect_error(train(frozen, trainable = "logits"), "set_trainable", class = "thaw_argument_error")
  expect_error(train(set_trainable(model, FALSE)), "set_trainable", class = "thaw_argument_error")
  expect_error(set_trainable(model, TRUE, "nothing"), "matches no", class = "thaw_argument_error")
})

expect_keeps_frozen <- function(model, extension) {
  path <- withr::local_tempfile(fileext = extension, .local_envir = parent.frame())
  copy <- read_model(write_model(model, path))
  trained <- function(model) unname(weights_of(model)[names(trainable_variables(model))])
  testthat::expect_setequal(trained(copy), trained(model))
  copy
}

test_that("write_model() keeps what is frozen in a Keras file", {
  for (file in steered_files) {
    case <- metrics_case(file)
    extension <- paste0(".", tools::file_ext(file))
    tuned <- fit_case(case, optimizer = "adam")
    frozen <- set_trainable(tuned, FALSE, "first|norm")
    copy <- expect_keeps_frozen(frozen, extension)
    expect_equal(weights_of(copy), weights_of(tuned))
    resumed <- function(model) weights_of(fit_case(case, model = model))
    expect_equal(resumed(copy), resumed(frozen))
    expect_keeps_frozen(set_trainable(copy, TRUE), extension)
    expect_keeps_frozen(set_trainable(copy, FALSE), extension)
    expect_keeps_frozen(frozen, "")
  }
})

test_that("write_model() keeps what is frozen in a SavedModel", {
  built <- write_model(read_model(metrics_case("steered3.keras")$path), withr::local_tempfile())
  for (path in c(system.file("extdata", "mtcars", package = "thaw"), built)) {
    model <- read_model(path)
    copy <- expect_keeps_frozen(set_trainable(model, FALSE, "kernel"), "")
    expect_lt(length(trainable_variables(copy)), length(trainable_variables(model)))
    expect_identical(copy$compile, model$compile)
    expect_keeps_frozen(set_trainable(copy, TRUE), "")
  }
})
