test_that("a single prediction is one column", {
  augmented <- augment(mtcars_model(), mtcars)
  expect_identical(augmented[names(mtcars)], mtcars)
  expect_equal(augmented$.pred, c(tensorflow_answer("mtcars")), tolerance = 1e-5)
})

test_that("scores take the names of the classes, and outputs their own", {
  model <- iris_model(features = names(iris)[1:4], classes = levels(iris$Species))
  augmented <- augment(model, iris)
  expect_identical(augmented$.pred_class, predict(model, iris, type = "class"))
  expect_equal(augmented$.pred_virginica, tensorflow_answer("iris")[, 3], tolerance = 1e-5)
  expect_named(augment(model, iris, type = "class"), c(names(iris), ".pred_class"))
  expect_identical(nrow(augment(model, iris[0, ])), 0L)

  both <- augment(model, iris, outputs = c("features", "species"))
  expect_identical(both$.pred_species_3, augmented$.pred_virginica)
  expect_error(augment(model, 1:4), class = "thaw_argument_error")
})

test_that("an inner node gets no class, though the model has classes", {
  model <- iris_model(classes = levels(iris$Species))
  expect_named(augment(model, iris[1:4], outputs = "features")[-(1:4)], paste0(".pred_", 1:8))
})

test_that("the one output that scores classes gets their columns, beside other outputs", {
  model <- iris_model(features = names(iris)[1:4], classes = levels(iris$Species))
  both <- augment(model, iris, outputs = c("features", "species"))
  expect_identical(both[names(augment(model, iris))], augment(model, iris))
})

test_that("a loss tells a regression from a classifier, and no probability is impossible", {
  x <- graph_input("x", c(NA, 1))
  weight <- get_variable(variable_store(), "w", initializer = matrix(1))
  linear <- graph_op("MatMul", x, weight)
  data <- data.frame(x = c(0.25, 2))
  fitted <- function(y, ...) fit(build_model(list(y = y)), data, c(0, 1), ..., epochs = 0)
  share <- fitted(graph_op("Sigmoid", linear), loss = "mse")
  expect_equal(augment(share, data)$.pred, stats::plogis(data$x), tolerance = 1e-6)
  unbounded <- fitted(linear, loss = "binary_crossentropy", from_logits = FALSE)
  expect_error(augment(unbounded, data), "between 0 and 1", class = "thaw_argument_error")
})
