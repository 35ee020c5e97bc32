test_that("vetiver takes a model, and answers with its classes", {
  skip_if_not_installed("vetiver")
  model <- iris_model(features = names(iris)[1:4], classes = levels(iris$Species))
  served <- vetiver::vetiver_model(model, "flowers", prototype_data = iris[1:4])
  expect_identical(served$metadata$required_pkgs, "thaw")
  answer <- vetiver::handler_predict(served)(list(body = iris[c(1, 51), 4:1]))
  expect_identical(as.character(answer$.pred_class), c("setosa", "versicolor"))
})
