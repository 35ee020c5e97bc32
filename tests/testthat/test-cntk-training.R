# y = batch normalization of x * w, whose statistics are constants, as CNTK's layer has them.
normalizing_model <- function(memory, blend = 0, count = 10, shape = 2, axes = 1, spatial = FALSE) {
  normalization <- cntk_function(
    "y", "Plus", c(".h", "scale", "bias", "mean", "variance", "count"),
    spatial = spatial, epsilon = 0.01, normalizationTimeConstant = memory, blendTimeConstant = blend
  )
  normalization$op <- cntk_size(40)
  cntk_model(
    cntk_input("x", shape, axes), cntk_parameter("w", array(1, shape)),
    cntk_parameter("scale", array(c(1, 2))), cntk_parameter("bias", array(c(0, 1))),
    cntk_constant("mean", array(c(1, -1))), cntk_constant("variance", array(c(2, 3))),
    cntk_constant("count", count), cntk_function("h", "ElementTimes", c("x", "w")), normalization
  )
}

# One step by the formulas of CNTK's GPU kernels, for a matrix with a column for each channel.
cntk_step <- function(x, y, update, blend) {
  by_column <- function(v) matrix(v, nrow(x), 2, byrow = TRUE)
  variance <- apply(x, 2, stats::var)
  running_mean <- update * colMeans(x) + (1 - update) * c(1, -1)
  running_variance <- update * variance + (1 - update) * c(2, 3)
  inverse <- blend / sqrt(running_variance + 0.01) +
    (1 - blend) / sqrt(variance * (nrow(x) - 1) / nrow(x) + 0.01)
  normal <- (x - by_column(blend * running_mean + (1 - blend) * colMeans(x))) * by_column(inverse)
  error <- normal * by_column(c(1, 2)) + by_column(c(0, 1)) - y
  dy <- 2 * error / length(error)
  pooled <- normal * by_column(colMeans(dy * normal)) + by_column(colMeans(dy))
  dx <- by_column(c(1, 2) * inverse) * (dy - (1 - blend) * pooled)
  list(
    loss = mean(error^2), mean = running_mean, variance = running_variance,
    scale = c(1, 2) - colSums(dy * normal), w = 1 - colSums(dx * x)
  )
}

one_step <- function(model, x, y, ...) {
  tuned <- fit(model, x, y, "mse", "sgd", learning_rate = 1, shuffle = FALSE, ...)
  names <- rlang::set_names(c("mean", "variance", "scale", "w", "count"))
  values <- lapply(names, function(name) c(get_tensor(model_variables(tuned), name)))
  c(list(loss = fit_history(tuned)$loss), values, list(model = tuned))
}

samples <- cbind(c(1, 3, 2, 6), c(0, -2, 1, 1))
targets <- cbind(c(0, 1, 0, 1), c(2, 0, 1, 0))

expect_step <- function(got, update, blend, fields = c("loss", "mean", "variance", "scale", "w")) {
  expect_equal(got[fields], cntk_step(samples, targets, update, blend)[fields], tolerance = 1e-5)
}

test_that("batch normalization trains by its time constants and its count", {
  step <- function(...) one_step(normalizing_model(...), samples, targets)
  expect_step(step(8), 1 - exp(-4 / 8), 0)
  expect_step(step(8, blend = 12), 1 - exp(-4 / 8), 12 / 16)
  expect_step(step(8, blend = 12, count = 0), 1, 0)
  expect_step(step(0), 1, 0)
  expect_step(step(-1), 4 / 14, 0)
  expect_step(step(Inf, blend = Inf), 0, 1)
  expect_equal(c(step(8)$count, step(Inf, blend = Inf)$count), c(14, 10))
})

test_that("it pools the positions of an image, and the real steps of sequences", {
  as_images <- function(x) aperm(array(x, c(2, 2, 2)), c(1, 3, 2))
  model <- normalizing_model(8, shape = c(2, 2), spatial = TRUE)
  got <- one_step(model, as_images(samples), as_images(targets))
  expect_step(got, 1 - exp(-2 / 8), 0, c("loss", "mean", "variance", "scale"))
  as_sequences <- function(x) list(x[1:3, ], x[4, , drop = FALSE])
  got <- one_step(normalizing_model(8, axes = 2), as_sequences(samples), as_sequences(targets))
  expect_step(got, 1 - exp(-4 / 8), 0)
})

test_that("a frozen layer keeps its statistics, and a trained one writes them to its file", {
  model <- normalizing_model(8)
  for (frozen in list(list(batch_norm = "frozen"), list(trainable = "^w$"))) {
    got <- rlang::exec(one_step, model, samples, targets, !!!frozen)
    expect_step(got, 0, 1, c("loss", "mean", "variance", "w"))
  }
  tuned <- one_step(model, samples, targets)$model
  again <- read_model(write_model(tuned, withr::local_tempfile()))
  expect_identical(predict(again, samples), predict(tuned, samples))
  expect_equal(get_tensor(model_variables(again), "count"), 14)
})
