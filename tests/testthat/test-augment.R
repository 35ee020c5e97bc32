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
