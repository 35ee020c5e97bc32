# Gives `activation` of its input, which goes through a dense layer that changes nothing.
scorer <- function(units, activation = identity, classes = NULL, ...) {
  linear <- graph_op("MatMul", graph_input("x", c(NA, units)), diag(units)) + 0.0
  model <- build_model(list(y = activation(linear)))
  model$classes <- classes
  if (...length() > 0) note_loss(model, "y", ...)
  model
}

applying <- function(op) function(x) graph_op(op, x)
answers <- c("no", "yes")
logits <- c(-1, 0.25, NA, 2)
two_columns <- cbind(no = stats::plogis(-logits), yes = stats::plogis(logits))

test_that("one unit gives the same classes and probabilities as a logit or through a sigmoid", {
  models <- list(
    scorer(1, classes = answers), scorer(1, applying("Sigmoid"), answers),
    scorer(1, function(x) sign(x) * abs(x), answers, "binary_crossentropy", TRUE),
    scorer(1, applying("Sigmoid"), answers, "binary_crossentropy", TRUE)
  )
  for (model in models) {
    expect_identical(predict(model, logits, type = "class"), factor(answers[c(1, 2, NA, 2)]))
    expect_equal(predict(model, logits, type = "prob"), two_columns, tolerance = 1e-6)
    columns <- augment(model, data.frame(x = logits))
    expect_named(columns, c("x", ".pred_class", ".pred_no", ".pred_yes"))
    expect_equal(columns$.pred_no, two_columns[, "no"], tolerance = 1e-6)
  }
  unnamed <- scorer(1, loss = "binary_crossentropy")
  expect_identical(predict(unnamed, c(a = -1, b = 0.25), type = "class"), factor(c(a = 0, b = 1)))
})

test_that("several units become probabilities as their loss says", {
  x <- rbind(a = c(1, 2, 3), b = c(1000, 0, 999), c = NA)
  softmax <- exp(x - apply(x, 1, max)) / rowSums(exp(x - apply(x, 1, max)))
  colnames(softmax) <- 0:2
  for (activation in list(identity, applying("Softmax"), applying("LogSoftmax"))) {
    expect_equal(predict(scorer(3, activation), x, type = "prob"), softmax, tolerance = 1e-4)
  }
  each <- scorer(3, loss = "binary_crossentropy", from_logits = TRUE)
  expect_equal(c(predict(each, x, type = "prob")), c(stats::plogis(x)))
})

test_that("a regression has no classes, and targets of 0 and 1 are cut between them", {
  models <- list(scorer(1), scorer(1, applying("Relu")), scorer(1, loss = "mean_squared_error"))
  for (model in models) {
    for (type in c("class", "prob")) {
      expect_error(predict(model, 0.7, type = type), "regression", class = "thaw_argument_error")
    }
    expect_named(augment(model, data.frame(x = 1)), c("x", ".pred"))
  }
  fitted <- scorer(1, classes = answers, loss = "mean_squared_error")
  expect_identical(predict(fitted, c(0.25, 0.75), type = "class"), factor(answers))
  expect_error(predict(fitted, 0.25, type = "prob"), class = "thaw_argument_error")
  expect_identical(predict(scorer(1, loss = "hinge"), c(-1, 0.25), type = "class"), factor(0:1))
})

test_that("an output that nothing explains must lie between 0 and 1", {
  model <- scorer(1, function(x) user_function(x, identity))
  expect_identical(predict(model, c(0.25, 0.75), type = "class"), factor(0:1))
  expect_error(predict(model, -1, type = "class"), "between", class = "thaw_argument_error")
  expect_error(predict(model, c(2, 0.25), type = "prob"), "between", class = "thaw_argument_error")
})

test_that("augment() takes only a classifier for one", {
  added <- function(model, ...) names(augment(model, data.frame(a = 1, b = 2), ...))[-(1:2)]
  softmax <- scorer(2, applying("Softmax"))
  expect_identical(added(softmax), c(".pred_class", ".pred_0", ".pred_1"))
  expect_identical(added(softmax, type = "prob"), c(".pred_0", ".pred_1"))
  expect_identical(added(scorer(2, applying("Sigmoid"))), c(".pred_1", ".pred_2"))
  expect_identical(added(scorer(2)), c(".pred_1", ".pred_2"))
  expect_identical(augment(softmax, new_data = data.frame(1, 2))$.pred_class, factor(1, 0:1))
})

test_that("outputs that are not numbers give classes or a classed error", {
  echo <- function(dtype) build_model(list(y = graph_op("Identity", graph_input("x", NA, dtype))))
  expect_identical(predict(echo("bool"), c(TRUE, NA), type = "class"), factor(c(1, NA), 0:1))
  expect_identical(predict(echo("string"), c("b", "a"), type = "class"), factor(c("b", "a")))
  refused <- list(
    list(echo("bool"), TRUE, type = "prob"), list(echo("string"), "a", type = "prob"),
    list(echo("string"), as.raw(255), type = "class"), list(echo("complex64"), 1i, type = "class"),
    list(do.call(cntk_model, running_sum_parts()), list(diag(2)), type = "prob")
  )
  for (given in refused) expect_error(do.call(predict, given), class = "thaw_argument_error")
  expect_identical(augment(echo("complex64"), data.frame(x = 1i))$.pred, 1i)
  frame <- data.frame(x = I(list(diag(2), matrix(1, 1, 2))))
  summed <- do.call(cntk_model, running_sum_parts())
  expect_identical(augment(summed, frame)$.pred, predict(summed, unclass(frame$x)))
})
