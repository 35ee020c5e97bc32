# tools/test-spark runs a real Spark. This is what an executor does with a partition.
score <- function(model, rows, ...) {
  file <- withr::local_tempfile()
  saveRDS(model, file)
  score_partition(rows, utils::modifyList(list(file = file, type = "response"), list(...)))
}

test_that("a partition keeps its columns, and gains one for each value", {
  cars <- score(mtcars_model(), mtcars, batch_size = 5)
  expect_named(cars, c(names(mtcars), "pred"))
  expect_close(cars$pred, c(predict(mtcars_model(), mtcars)))

  model <- iris_model(classes = levels(iris$Species))
  flowers <- score(model, iris, columns = names(iris)[1:4])
  scores <- flowers[paste0("pred_", levels(iris$Species))]
  expect_identical(unname(as.matrix(scores)), predict(model, iris[1:4]))
  classes <- score(model, iris[c(1, 101), 1:4], type = "class")
  expect_identical(classes$pred_class, c("setosa", "virginica"))
  expect_equal(dim(score(model, iris[0, 1:4])), c(0, 8))
})

test_that("several outputs have different names that SQL takes", {
  x <- graph_input("x", NA)
  scored <- score(build_model(list("a/b:0" = 2 * x, "a.b.0" = 3 * x)), data.frame(x = 1:2))
  expect_identical(scored, data.frame(x = 1:2, pred_a_b_0 = c(2, 4), pred_a_b_0_1 = c(3, 6)))
})

test_that("what cannot be scored is refused", {
  expect_error(spark_predict(iris_model(), iris), "Spark data frame", class = "thaw_argument_error")
  expect_error(score(iris_model(), iris, columns = "size"), "size", class = "thaw_argument_error")
  taken <- cbind(mtcars, Pred = 1)
  expect_error(score(mtcars_model(), taken), "already has", class = "thaw_argument_error")
  total <- build_model(list(y = sum(graph_input("x", NA))))
  expect_error(score(total, data.frame(x = 1:3)), "each row", class = "thaw_shape_error")
})
