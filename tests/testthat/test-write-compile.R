# What a built model's SavedModel keeps of its last fit.

x <- numbers(8, 3)

two_heads <- function() {
  store <- variable_store()
  input <- graph_input("x", c(NA, 3))
  build_model(list(
    score = dense(store, input, "score", numbers(3, 1), 0),
    logits = dense(store, input, "logits", numbers(3, 2), c(0, 0))
  ))
}

copy_of <- function(model) read_model(write_model(model, withr::local_tempfile()))

# With no epoch taken, the optimizer has no state for the copy to lack.
expect_same_training <- function(model, ...) {
  trained <- lapply(list(copy_of(model), model), fit, ..., epochs = 3, shuffle = FALSE)
  expect_equal(fit_history(trained[[1]]), fit_history(trained[[2]]), tolerance = 1e-6)
  weights <- lapply(trained, weights_of)
  expect_equal(weights[[1]][names(weights[[2]])], weights[[2]], tolerance = 1e-6)
}

test_that("the copy trains with the same losses, loss weights and optimizer", {
  y <- list(score = 3 * x[, 1], logits = rep(0:1, 4))
  model <- fit(
    two_heads(), x, y,
    loss = list(score = "huber", logits = "sparse_categorical_crossentropy"), delta = 0.3,
    loss_weights = c(score = 2, logits = 0.5),
    optimizer = "sgd", learning_rate = 0.2, momentum = 0.5, clipnorm = 0.1, epochs = 0
  )
  expect_same_training(model, x, y)
})

test_that("an output that the last fit left out still gets the default loss", {
  model <- fit(two_heads(), x, list(score = x[, 1]), "mae", optimizer = "lamb", epochs = 0)
  expect_same_training(model, x, list(score = x[, 1], logits = x[, 1:2]))
})

test_that("an embedding's updates are those of a model that is not Keras's", {
  table <- get_variable(variable_store(), "table", initializer = numbers(5, 2))
  model <- build_model(list(y = graph_op("ResourceGather", table, graph_input("x", NA, "int32"))))
  tokens <- c(0L, 0L, 1L, 2L, 3L, 3L)
  model <- fit(model, tokens, numbers(6, 2), learning_rate = 0.1, lazy = TRUE, epochs = 0)
  expect_same_training(model, tokens, numbers(6, 2), batch_size = 2)
})

test_that("a loss that is a node stays the loss", {
  weight <- get_variable(variable_store(), "w", initializer = as.array(1))
  cost <- graph_op("Identity", mean((graph_input("x", c(NA, 3)) * weight - 1)^2), .name = "cost")
  model <- fit(build_model(list(y = -cost)), x, loss = "cost", loss_weights = 3, epochs = 0)
  expect_same_training(model, x)
})

test_that("a loss that was an R function must be given again", {
  cubed <- function(y_true, y_pred) mean(abs(y_true - y_pred)^3)
  model <- fit(scaling_model(), x[, 1], x[, 2], cubed, learning_rate = 0.1, epochs = 0)
  expect_error(fit(copy_of(model), x[, 1], x[, 2]), "Give `loss`", class = "thaw_unsupported_error")
  expect_same_training(model, x[, 1], x[, 2], loss = cubed)
})
