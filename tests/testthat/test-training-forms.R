roles_of <- function(model) vapply(store_variables(model_variables(model)), `[[`, "", "role")

wrapped <- function(model) {
  port <- model_inputs(model)
  port <- port[port$dtype != "bool", ]
  input <- graph_input(port$name[[1]], port$shape[[1]], port$dtype[[1]])
  build_model(apply_model(model, rlang::set_names(list(input), port$name[[1]])))
}

written <- function(model) read_model(write_model(model, withr::local_tempfile()))

is_noisy <- function(model, x) {
  y <- 0 * predict(model, x)
  loss <- function() fit_history(fit(model, x, y, "mse", learning_rate = 0, shuffle = FALSE))$loss
  sample <- function() predict(model, x, training = TRUE)
  expect_identical(predict(model, x), predict(model, x))
  loss() != loss() && !identical(sample(), sample())
}

test_that("a SavedModel from Keras 2 trains as Keras trains it", {
  names <- c("norm", "called", "penalties", "subclassed", "masked", "stateful", "own-signature")
  for (name in names) expect_trains_as(paste0("k2-", name))
})

test_that("its compile settings and constraints are the defaults", {
  expect_trains_as("k2-compiled", is_compiled = TRUE)
  expect_trains_as("k2-legacy-optimizer", is_compiled = TRUE)
})

test_that("a layer that is not trained normalizes by its averages, and keeps them", {
  expect_trains_as("k2-norm", run = "frozen", trainable = "conv|dense|batch_norm")
  expect_trains_as("k2-own-signature", run = "frozen", trainable = "first|head")
  model <- form_model("k2-norm")
  answers <- form_answers("k2-norm")
  tuned <- fit(model, answers$x[[1]], answers$y[[1]], batch_norm = "frozen")
  statistics <- names(which(roles_of(model) == "statistic"))
  values <- function(model) lapply(statistics, get_tensor, x = model_variables(model))
  expect_length(statistics, 6)
  expect_identical(values(tuned), values(model))
})

test_that("other objects train by their traces, and by what they list as trainable", {
  for (name in c("k3-export", "module-norm", "module-gradient")) expect_trains_as(name)
  expect_equal(c(table(roles_of(form_model("module-norm")))), c(statistic = 2, weight = 2))
  expect_equal(sum(roles_of(form_model("k2-stateful")) == "state"), 1)
})

test_that("a custom gradient that was not saved is named", {
  model <- form_model("module-unsaved-gradient")
  expect_equal(dim(predict(model, diag(3))), c(3, 2))
  expect_error(
    fit(model, diag(3), diag(3)[, 1:2]), "CustomGradient",
    class = "thaw_unsupported_error"
  )
})

test_that("a TensorFlow 1 graph's switch and updates are found, whatever their names", {
  for (name in paste0("tf1-", c("v1-fused", "v1-plain", "v1-averages", "v2-fused", "v2-plain"))) {
    expect_trains_as(name)
    expect_trains_as(name, run = "frozen", trainable = "^(w|head)$")
  }
})

test_that("it trains alike on its own loss, by its own gradients unless a layer is frozen", {
  for (name in paste0("tf1-", c("v1-fused", "v1-plain", "v2-fused", "v2-plain"))) {
    answers <- form_answers(name)
    losses <- function(...) {
      tuned <- fit(
        form_model(name), list(x = answers$x[[1]]), list(target = answers$y[[1]]), "total", "sgd",
        learning_rate = 0.05, epochs = 3, batch_size = 4, shuffle = FALSE, ...
      )
      fit_history(tuned)$loss
    }
    expect_equal(losses(), unlist(answers$runs$all$losses), tolerance = 1e-4)
    frozen <- losses(trainable = "^(w|head)$")
    expect_equal(frozen, unlist(answers$runs$frozen$losses), tolerance = 1e-4)
  }
})

test_that("a written model keeps its penalties, or says that it could not", {
  expect_trains_as("tf1-v1-fused", model = written(wrapped(form_model("tf1-v1-fused"))))
  weight <- get_variable(variable_store(), "w", initializer = 2, regularizer = regularize_l2(0.5))
  model <- build_model(list(y = graph_input("x", NA) * weight))
  expect_equal(fit_history(fit(written(model), c(1, 1), c(2, 2)))$loss, 2)
  weight$constraint <- abs
  expect_error(fit(written(model), 1, 2), "constraint of `w`", class = "thaw_unsupported_error")
  copy <- written(wrapped(form_model("k2-penalties")))
  expect_error(fit(copy, diag(3), diag(3)[, 1:2]), "loss terms", class = "thaw_unsupported_error")
})

test_that("a Keras model that is written as a SavedModel has the same losses by default", {
  files <- c("added_losses2.h5", "normalizations3.keras", "penalties3.keras", "step_losses3.keras")
  for (file in files) {
    case <- keras_training_case(file)
    model <- read_model(case$path)
    named <- function(x, ports) {
      if (!is.null(x)) rlang::set_names(if (is.list(x)) x else list(x), ports$name)
    }
    losses <- function(each) {
      x <- named(case$x, model_inputs(model))
      y <- named(case$y, model_outputs(model))
      fit_history(fit(each, x, y, epochs = 2, shuffle = FALSE))$loss
    }
    expect_equal(losses(written(model)), losses(model), tolerance = 1e-6, label = file)
  }
})

test_that("sampling neither uses nor moves the moments of the batch", {
  for (name in c("tf1-v1-averages", "tf1-v2-fused", "k2-norm")) {
    model <- form_model(name)
    x <- list(x = form_answers(name)$x[[1]])
    plain <- predict(model, x)
    expect_equal(predict(model, x, training = TRUE), plain, tolerance = 1e-6)
    expect_identical(predict(model, x), plain)
  }
})

test_that("a switch that is fed keeps its value, and only run_model() then moves the averages", {
  model <- form_model("tf1-v1-averages")
  x <- form_answers("tf1-v1-averages")$x[[1]]
  plain <- predict(model, list(x = x))
  expect_false(identical(predict(model, list(x = x, flag = TRUE)), plain))
  expect_identical(predict(model, list(x = x, flag = FALSE)), plain)
  expect_error(run_model(model, list(x = x)), "flag", class = "thaw_argument_error")
  run_model(model, list(x = x, flag = TRUE))
  expect_false(identical(predict(model, list(x = x)), plain))
})

test_that("a model trains alike when it is wrapped, stored or written", {
  for (name in c("k2-norm", "k2-penalties", "tf1-v1-fused")) {
    model <- form_model(name)
    expect_trains_as(name, model = wrapped(model))
    expect_trains_as(name, model = unserialize(serialize(model, NULL)))
  }
  expect_trains_as("k2-norm", model = written(form_model("k2-norm")))
  expect_trains_as("k2-norm", model = written(wrapped(form_model("k2-norm"))))
})

test_that("noise is on in training, however the model is wrapped, cut or written", {
  withr::local_seed(1)
  model <- form_model("k2-noise")
  x <- array(sin(1:48), c(8, 2, 3))
  expect_true(is_noisy(model, x))
  expect_true(is_noisy(wrapped(wrapped(model)), x))
  expect_true(is_noisy(written(wrapped(model)), x))
  expect_true(is_noisy(form_model("k2-noise", outputs = "d"), x))
  expect_true(is_noisy(form_model("k2-noise", outputs = "b"), x))
})

test_that("a batch normalization that was built in R trains alike once it is written", {
  weights <- lapply(list(g = c(1, 2), b = c(0, 1), m = c(0, 0), v = c(1, 1)), function(value) {
    new_variable("unnamed", "float32", 2, value)
  })
  for (statistic in weights[c("m", "v")]) set_role(statistic, "statistic", weights[c("g", "b")])
  input <- graph_input("x", c(NA, 2))
  moments <- tracked_moments(weights$m, weights$v, 0.5, function() {
    lapply(moments_along(input, 1), graph_op, op = "Reshape", 2L)
  })
  y <- standardize(input, moments, 0.01, as_value(weights$g), as_value(weights$b))
  model <- build_model(list(y = y))
  x <- cbind(1:4, c(2, 0, 0, 2))
  # Half way from 0 and 1 to the batch's moments.
  wanted <- t((t(x) - c(1.25, 0.5)) / sqrt(c(1.125, 1) + 0.01) * c(1, 2) + c(0, 1))
  for (each in list(model, written(model))) {
    expect_equal(predict(fit(each, x, x, learning_rate = 0), x), wanted, tolerance = 1e-6)
    frozen <- fit(each, x, x, learning_rate = 0, batch_norm = "frozen")
    expect_equal(predict(frozen, x), predict(model, x))
  }
})

test_that("a converter that the training form would lose stops the fit", {
  local_converter("tanh", ~ Tanh(.), function(node, context) node$inputs[[1]])
  answers <- form_answers("k2-own-signature")
  expect_error(
    fit(form_model("k2-own-signature"), answers$x[[1]], answers$y[[1]]), "was replaced",
    class = "thaw_unsupported_error"
  )
})
