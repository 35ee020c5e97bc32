test_that("with the same draws, each augmentation is Keras's, and acts only in training", {
  local_fixed_draws()
  for (file in c("augmented2.keras", "augmented3.keras", "augmented_first3.keras")) {
    case <- preprocessing_case(file)
    model <- read_model(case$path)
    expect_preprocessing(file, model)
    got <- predict(model, case$inputs, training = TRUE)
    # Keras 2 makes these draws in a way that the fixture's script can't fix.
    is_fixed <- file != "augmented2.keras" | !grepl("flip|crop", names(got))
    expect_stored_outputs(got[is_fixed], case$fixed[is_fixed], file)
  }
})

test_that("the draws have Keras's distribution, for each image or for the batch", {
  withr::local_seed(1)
  count <- 150
  shares <- 1:9 / 10
  # Four standard errors of a difference between shares of these draws and of Keras's 400.
  allowed <- 4 * sqrt(shares * (1 - shares) * (1 / count + 1 / 400))
  for (file in c("augmented2.keras", "augmented3.keras")) {
    case <- preprocessing_case(file)
    model <- read_model(case$path)
    twins <- case$inputs$x[c(1, 1, 2), , , ]
    sums <- replicate(count, {
      augmented <- predict(model, twins, training = TRUE)
      vapply(augmented, function(x) weighted_sums(x)[1:2, 2], double(2))
    })
    for (i in seq_along(case$quantiles)) {
      samples <- list(sums[1, i, ], abs(sums[1, i, ] - sums[2, i, ]))
      quantiles <- stored_array(case$quantiles[[i]])
      excess <- vapply(1:2, FUN.VALUE = shares, function(j) {
        # Some distributions have steps, on which rounding must not decide.
        below <- stats::ecdf(samples[[j]])
        pmax(below(quantiles[, j] - 0.5) - shares, shares - below(quantiles[, j] + 0.5))
      })
      expect_lt(max(excess / allowed), 1, label = paste(file, colnames(sums)[[i]]))
    }
  }
})

test_that("fit() trains through augmentations as Keras does", {
  expect_preprocessing_fit("augmented_classifier2.keras")
  expect_preprocessing_fit("augmented_classifier3.keras")
})

test_that("fit() follows set.seed(), also in a copy, unless a callback replaces the layer", {
  case <- keras_answers("convolutions3")
  read <- function(...) read_model(keras_fixture("convolutions3.keras"), ...)
  model <- read()
  x <- stats::setNames(case$inputs, model_inputs(model)$name)
  flipped <- grep("random_flip", model_outputs(model)$name)
  y <- stats::setNames(case$outputs, model_outputs(model)$name)[c(1, flipped)]
  losses <- function(model, seed) {
    withr::with_seed(seed, fit_history(fit(model, x, y, epochs = 6, shuffle = FALSE))$loss)
  }
  expect_identical(losses(unserialize(serialize(model, NULL)), 1), losses(model, 1))
  expect_gt(max(abs(losses(model, 1) - losses(model, 2))), 0.01)
  unchanged <- list(RandomFlip = function(inputs, name, state) inputs[[1]])
  expect_lt(losses(read(callbacks = unchanged), 1)[[1]], 1e-8)
})
