first_loss <- function(...) fit_history(fit(..., shuffle = FALSE))$loss

scorer <- function() {
  cntk_model(
    cntk_input("x", 2, axes = 2), cntk_parameter("w", diag(2)),
    cntk_function("y", "Times", c("w", "x"), outputRank = cntk_size(1))
  )
}

test_that("scores on a sequence axis are taken for logits, and gaps do not count", {
  x <- rbind(c(2, -1), c(0.5, 0.25), c(3, 4))
  labels <- diag(2)[c(1, 2, 2), ]
  expected <- mean(log(rowSums(exp(x))) - rowSums(x * labels))
  split <- function(x) list(x[1:2, ], x[3, , drop = FALSE])
  loss <- "categorical_crossentropy"
  expect_equal(first_loss(scorer(), x, labels, loss), expected, tolerance = 1e-6)
  expect_equal(first_loss(scorer(), split(x), split(labels), loss), expected, tolerance = 1e-6)
  expect_error(fit(scorer(), split(x), rev(split(labels)), loss), class = "thaw_shape_error")
})

test_that("sequences of labels share their classes", {
  x <- list(rbind(c(2, -1), c(0.5, 0.25)), rbind(c(3, 4)))
  expected <- mean(log(rowSums(exp(do.call(rbind, x)))) - c(-1, 0.25, 3))
  labels <- list(c("b", "b"), "a")
  expect_equal(first_loss(scorer(), x, labels), expected, tolerance = 1e-6)
  factors <- lapply(labels, factor, c("a", "b"))
  one_hot_loss <- first_loss(scorer(), x, factors, "categorical_crossentropy")
  expect_equal(one_hot_loss, expected, tolerance = 1e-6)
})

test_that("each side of a validation split is a mean over its own steps", {
  x <- list(matrix(1:2, 1), matrix(1:4, 2), matrix(1:6, 3), matrix(7:8, 1))
  tuned <- fit(scorer(), x, lapply(x, `*`, 0), "mae", learning_rate = 0, validation_split = 0.5)
  losses <- unlist(fit_history(tuned)[c("loss", "val_loss")], use.names = FALSE)
  expect_equal(losses, c(mean(c(1:2, 1:4)), mean(1:8)), tolerance = 1e-6)
})

test_that("the padding of sequences does not count in a metric", {
  x <- list(matrix(1:4, 2), matrix(5:6, 1))
  measured <- thaw::evaluate(scorer(), x, lapply(x, `*`, 0), "mse", c("mae", "true_negatives"))
  expect_equal(measured[-1], c(mae = mean(1:6), true_negatives = 0))
})

test_that("a loss node that is a sequence is a mean over its steps", {
  x <- list(matrix(1:4, 2), matrix(5:6, 1))
  expect_equal(first_loss(scorer(), x, loss = "y"), mean(1:6), tolerance = 1e-6)
})

test_that("a checkpoint trains on its own loss, and is written with what it learned", {
  model <- read_model(cntk_fixture("checkpoint-adam"))
  run <- cntk_runs("checkpoint-adam")[[1]]
  trained <- fit(model, run$inputs$x, run$inputs$labels, "loss", learning_rate = 0.05, epochs = 20)
  losses <- fit_history(trained)$loss
  expect_equal(losses[[1]], mean(run$outputs$loss), tolerance = 1e-5)
  expect_lt(losses[[20]], losses[[1]] / 2)
  path <- withr::local_tempfile()
  write_model(trained, path)
  expect_identical(predict(read_model(path), run$inputs$x), predict(trained, run$inputs$x))
})

test_that("dropout is on only while training", {
  model <- cntk_model(
    cntk_input("x", 1), cntk_parameter("w", array(1)),
    cntk_function("product", "ElementTimes", c("x", "w")),
    cntk_function("y", "Dropout", ".product", dropoutRate = 0.5)
  )
  ones <- matrix(1, 8)
  expect_identical(predict(model, ones), ones)
  expect_identical(first_loss(model, ones, ones), 1) # Each output is 0 or 2.
})
