unit_model <- function(f = function(x) graph_op("Sigmoid", x)) scaling_model(f)

named_iris <- function() iris_model(classes = levels(iris$Species))

iris_loss <- function(model, y, ...) {
  fit_history(fit(model, iris[1:4], y, ..., learning_rate = 0, shuffle = FALSE))$loss
}

test_that("a factor is learned with a cross-entropy, and numbers by squared error", {
  expect_identical(
    iris_loss(iris_model(), iris$Species),
    iris_loss(iris_model(), iris$Species, "sparse_categorical_crossentropy")
  )
  p <- stats::plogis(c(1, 2))
  loss <- function(y) fit_history(fit(unit_model(), c(1, 2), y))$loss
  expect_equal(loss(factor(c("no", "yes"))), -mean(log(c(1 - p[[1]], p[[2]]))), tolerance = 1e-6)
  expect_equal(loss(c(0, 1)), mean((p - c(0, 1))^2), tolerance = 1e-6)
})

test_that("a loss that was a function or a node is the next fit's too", {
  tuned <- fit(scaling_model(), 1, 4, function(y_true, y_pred) abs(y_true - y_pred), "sgd", 0)
  expect_equal(fit_history(fit(tuned, 1, 4))$loss, 3)

  y <- graph_input("x", c(NA, 1)) * get_variable(variable_store(), "w", initializer = array(1))
  model <- build_model(list(y = y, hinge = mean(y^2)))
  tuned <- fit(model, 3, loss = "hinge", learning_rate = 0, loss_weights = 2)
  expect_equal(fit_history(fit(tuned, 3))$loss, 18)
})

test_that("targets that the loss cannot mean are refused", {
  refused <- function(y, loss, pattern) {
    expect_error(fit(unit_model(), 1:2, y, loss), pattern, class = "thaw_argument_error")
  }
  refused(1:2, "binary_crossentropy", "holds 2")
  refused(c(-1, 1), "binary_focal_crossentropy", "holds -1")
  refused(c(0, 255), "dice", "holds 255")
  refused(1:2, "hinge", "holds 2")
  refused(c(-3, 1), "poisson", "holds -3")
  refused(c(Inf, 1), "mse", "holds Inf")
  refused(0:1, "categorical_crossentropy", "only one")
  refused(c(0, 0), "sparse_categorical_crossentropy", "only one")
  expect_error(
    fit(unit_model(), 1:2, 0:1, "bce", validation_data = list(1, 2)), "holds 2",
    class = "thaw_argument_error"
  )
  expect_no_error(fit(unit_model(), 1:2, c(0.3, -1), "bce", sample_weight = c(1, 0)))
})

test_that("labels that nearly match the classes are refused, and new ones take over", {
  relabelled <- function(...) factor(iris$Species, labels = c(...))
  for (y in list(
    relabelled("Setosa", "Versicolor", "Virginica"), relabelled("setosa", "versicolor", "rose"),
    relabelled("setosa ", "b", "c")
  )) {
    expect_error(iris_loss(named_iris(), y), "nearly match", class = "thaw_argument_error")
  }
  tuned <- fit(named_iris(), iris[1:4], relabelled("a", "b", "c"))
  expect_identical(tuned$classes, c("a", "b", "c"))
  unused <- factor(iris$Species, c("rose", levels(iris$Species)))
  expect_identical(iris_loss(named_iris(), unused), iris_loss(named_iris(), iris$Species))
})

test_that("one-hot columns go by name", {
  wanted <- iris_loss(named_iris(), iris$Species)
  loss <- "categorical_crossentropy"
  dummies <- stats::model.matrix(~ 0 + Species, iris)[, 3:1]
  one_hot <- dummies
  colnames(one_hot) <- rev(levels(iris$Species))
  for (y in list(one_hot, as.data.frame(one_hot), dummies, data.frame(unname(one_hot[, 3:1])))) {
    expect_equal(iris_loss(named_iris(), y, loss), wanted, tolerance = 1e-5)
  }
  misspelt <- one_hot
  colnames(misspelt)[[1]] <- "Virginica"
  expect_error(iris_loss(named_iris(), misspelt, loss), "columns", class = "thaw_argument_error")

  tuned <- fit(
    iris_model(), iris[1:4], one_hot[, 3:1], loss,
    learning_rate = 0, validation_data = list(iris[1:4], one_hot)
  )
  expect_identical(tuned$classes, levels(iris$Species))
  expect_equal(fit_history(tuned)$val_loss, wanted, tolerance = 1e-5)
})

test_that("labels that the steps cannot spell are refused", {
  model <- scaling_model(shape = c(NA, 2, 3))
  train <- function(y) fit(model, array(0, c(1, 2, 3)), rbind(y), "ctc")
  expect_equal(fit_history(train(c(1, 0)))$loss, -log(3 / 9), tolerance = 1e-6)
  expect_error(train(c(1, 1)), "too many labels", class = "thaw_error")
})

test_that("a variable's constraint may be a function", {
  model <- scaling_model()
  weight <- get_variable(model_variables(model), "w")
  weight$constraint <- function(value) graph_op("Maximum", value, 0.75)
  expect_equal(weights_of(fit(model, 1, 0, "mse", "sgd", 0.25))$w, array(0.75))
})

test_that("an error names the argument that is wrong, and what to give", {
  codes <- as.integer(iris$Species) - 1
  expect_error(
    iris_loss(iris_model(), diag(3)[codes + 1, ], "sparse_categorical_crossentropy"),
    'loss = "categorical_crossentropy"',
    class = "thaw_shape_error"
  )
  expect_error(
    iris_loss(iris_model(), codes, "categorical_crossentropy"), 'loss = "sparse_',
    class = "thaw_shape_error"
  )
  expect_error(
    iris_loss(iris_model(), iris$Species, validation_data = list(iris[1, 1:4], "rose")),
    "`validation_data` holds"
  )
  expect_error(iris_loss(iris_model(), iris$Species, sample_weight = 1:3), "150 rows")
  expect_error(iris_loss(iris_model(), iris$Species, class_weight = 1:3), "named by class")
})
