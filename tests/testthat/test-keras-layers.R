for (family in c("convolutions", "pointwise", "sequences", "operations")) {
  test_that(paste("Keras 2 and 3 give the same answers as thaw for", family), {
    expect_keras_answers(read_model(keras_fixture(paste0(family, "2.h5"))), paste0(family, 2))
    expect_keras_answers(read_model(keras_fixture(paste0(family, "3.keras"))), paste0(family, 3))
  })
}

test_that("a setting or a call argument that is not honoured is refused by name", {
  refused <- function(edit) expect_error(read_edited_keras(edit), class = "thaw_unsupported_error")
  expect_equal(refused(with_entry("hidden", '"sparsity": 0.5'))$setting, "sparsity")
  expect_equal(refused(with_entry("norm", '"adjustment": "shift"'))$layer, "inner/norm")
  called_with <- function(text) {
    sub('["drop", 0, 0, {}]', '["drop", 0, 0, {"gain": 2}]', text, fixed = TRUE)
  }
  expect_equal(refused(called_with)$setting, "gain")
  expect_keras_answers(read_edited_keras(with_entry("hidden", '"sparsity": null')), "nested2")
})

test_that("weights that do not fit the architecture are a format error that names the layer", {
  wider <- function(text) sub('"units": 2', '"units": 5', text, fixed = TRUE)
  expect_equal(expect_error(read_edited_keras(wider), class = "thaw_format_error")$layer, "head")
  unbiased <- function(text) sub('"use_bias": true', '"use_bias": false', text, fixed = TRUE)
  expect_error(read_edited_keras(unbiased), "the file holds 8", class = "thaw_format_error")
  looped <- function(text) sub('["drop", 0, 0, {}]', '["head", 0, 0, {}]', text, fixed = TRUE)
  expect_error(read_edited_keras(looped), "not connected", class = "thaw_format_error")
})

test_that("dropout is sampled in training, or always if it was called so", {
  model <- read_edited_keras(identity)
  x <- matrix(1, 2000, 3)
  plain <- predict(model, x, outputs = "drop")
  sample <- function() withr::with_seed(1, predict(model, x, outputs = "drop", training = TRUE))
  dropped <- sample()
  expect_equal(mean(dropped == 0), 0.25, tolerance = 0.1)
  expect_equal(dropped[dropped != 0], plain[dropped != 0] / 0.75, tolerance = 1e-6)
  expect_identical(sample(), dropped)
  expect_identical(predict(model, x, outputs = "drop"), plain)

  called_with <- function(flag) {
    read_edited_keras(function(text) {
      sub(
        '["inner", 2, 0, {}]', sprintf('["inner", 2, 0, {"training": %s}]', flag), text,
        fixed = TRUE
      )
    })
  }
  expect_true(any(predict(called_with("true"), x, outputs = "drop") == 0))
  expect_equal(predict(called_with("false"), x, outputs = "drop", training = TRUE), plain)
})

test_that("the other kinds of noise have Keras's mean and variance", {
  x <- matrix(1, 4000, 3)
  noise <- function(class, entry) {
    model <- read_edited_keras(function(text) {
      text <- sub('"rate": 0.25, "noise_shape": null', entry, text, fixed = TRUE)
      sub('"Dropout"', paste0('"', class, '"'), text, fixed = TRUE)
    }, inputs = "inner@2", outputs = "drop")
    y <- withr::with_seed(
      1,
      predict(model, if (class == "AlphaDropout") array(rnorm(x), dim(x)) else x, training = TRUE)
    )
    c(mean(y), stats::sd(y))
  }
  expect_equal(noise("GaussianNoise", '"stddev": 2'), c(1, 2), tolerance = 0.05)
  expect_equal(noise("GaussianDropout", '"rate": 0.2'), c(1, 0.5), tolerance = 0.05)
  expect_equal(1 + noise("AlphaDropout", '"rate": 0.3'), c(1, 2), tolerance = 0.05)
})
