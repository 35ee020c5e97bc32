# Rows --------------------------------------------------------------------------------------------

test_that("values are read as Spark writes them", {
  layout <- spark_layout(a = "decimal(9,2)", b = "boolean", c = "string", d = "binary")
  rows <- parse_rows(layout = layout, '[
    {"1": 0.30000000000000004, "2": true, "3": "\u00e9\\n", "4": "AP8="},
    {"1": "-Infinity", "2": null, "3": "NA", "4": ""},
    {"1": null, "2": false, "3": null, "4": null}]')
  expect_identical(as.list(rows), list(
    a = c(0.1 + 0.2, -Inf, NA), b = c(TRUE, NA, FALSE), c = c("\u00e9\n", "NA", NA),
    d = list(as.raw(c(0, 255)), raw(), NA)
  ))
  expect_equal(dim(parse_rows("[]", layout)), c(0, 4))
})

test_that("a 64-bit integer is exact for an input that takes one", {
  skip_if_not_installed("bit64")
  model <- build_model(list(y = graph_input("key", NA, "int64")))
  layout <- input_layout(model, spark_layout(key = "long"), data.frame(key = 1))
  expect_match(row_sql(layout), "AS string")
  expect_identical(parse_rows('[{"1": "7"}]', layout)$key, 7)
  wide <- parse_rows('[{"1": "9007199254740993"}]', layout)$key
  expect_identical(as.character(wide), "9007199254740993")
})

test_that("arrays become one array, or sequences", {
  read <- function(text, ...) parse_rows(text, spark_layout(...))$x
  grids <- read('[{"1": [[1, 2, 3], [4, 5, null]]}, {"1": null}]', x = "[[float")
  expect_identical(grids[1, , ], rbind(c(1, 2, 3), c(4, 5, NA)))
  expect_identical(grids[2, , ], matrix(NA_real_, 2, 3))
  ragged <- '[{"1": [1, 2]}, {"1": []}, {"1": null}]'
  expect_identical(read(ragged, x = "[integer"), list(c(1, 2), double(), NA_real_))
  expect_error(read(ragged, x = "[integer", form = "array"), class = "thaw_shape_error")
  steps <- read('[{"1": [[1, 2]]}, {"1": [[3, 4]]}]', x = "[[double", form = "sequences")
  expect_identical(steps, list(rbind(c(1, 2)), rbind(c(3, 4))))
})

test_that("only the columns that the model takes are sent", {
  layout <- spark_layout(id = "long", hp = "integer", at = "timestamp", wt = "double")
  rows <- data.frame(id = 1, hp = 100, at = FALSE, wt = 3)
  expect_named(input_layout(mtcars_model(), layout, rows), c("hp", "wt"))
  names(layout)[3:4] <- names(rows)[3:4] <- c("wt", "at")
  expect_error(input_layout(mtcars_model(), layout, rows), "timestamp", class = "thaw_dtype_error")
})

test_that("a tf.Example gets the columns of its features", {
  model <- read_model(test_path("fixtures", "examples"))
  features <- example_features(model)$name
  layout <- do.call(spark_layout, under_names(c("id", features), "[long"))
  rows <- list2DF(under_names(names(layout), list(1)))
  expect_named(input_layout(model, layout, rows), features)
})

test_that("a lone array is the input, and has its size even if it is null", {
  layout <- spark_layout(sizes = "[double")
  layout <- input_layout(iris_model(), layout, parse_rows('[{"1": null}]', layout))
  expect_equal(dim(parse_rows('[{"1": null}]', layout)$measurements), c(1, 4))
})

test_that("an input of sequences gets a list, even if they are equally long", {
  model <- read_model(example_path("lstm.cntk"))
  layout <- spark_layout(steps = "[[double")
  width <- model_inputs(model)$shape[[1]][[3]]
  sequences <- list(numbers(2, width), -numbers(2, width))
  json <- jsonlite::toJSON(lapply(sequences, list), digits = NA)
  rows <- parse_rows(json, input_layout(model, layout, parse_rows(json, layout)))
  expect_equal(rows[[1]], sequences)
})

# Scoring -----------------------------------------------------------------------------------------

score <- function(model, rows, ..., names = NULL) {
  settings <- utils::modifyList(list(type = "response"), list(...))
  names <- names %||% names(score_rows(model, rows, settings))
  job <- list(model = model, settings = settings, names = names)
  do.call(score_partition, spark_task(job, cbind(hash = "h", rows)))
}

test_that("a partition's scores keep every digit, and come after each row's hash", {
  cars <- mtcars[c("wt", "hp")]
  cars$wt[[2]] <- NA
  cells <- jsonlite::fromJSON(score(mtcars_model(), cars, batch_size = 5)$scores)
  expect_identical(cells[, 1], rep("h", 32))
  wanted <- c(predict(mtcars_model(), cars, batch_size = 5))
  expect_equal(as.double(cells[, 2]), wanted, tolerance = 1e-15)
  expect_identical(exact_text(c(NA, NaN, -Inf, 0.1)), c(NA, "NaN", "-Inf", "0.10000000000000001"))

  model <- iris_model(classes = levels(iris$Species))
  classes <- score(model, iris[c(1, 101), 1:4], type = "class")$scores
  expect_identical(classes, '[["h","setosa"],["h","virginica"]]')
})

test_that("several outputs have different names that SQL takes", {
  x <- graph_input("x", NA)
  model <- build_model(list("a/b:0" = 2 * x, "a.b.0" = 3 * x))
  scored <- score_rows(model, data.frame(x = 1:2), list(type = "response"))
  expect_identical(scored, list(pred_a_b_0 = c(2, 4), pred_a_b_0_1 = c(3, 6)))
  cased <- score_rows(iris_model(classes = c("a", "A", "b")), iris[1, 1:4], list(type = "prob"))
  expect_named(cased, c("pred_a", "pred_A_1", "pred_b"))
})

test_that("a fault in the rows is a task's result, and any other fails the task", {
  expect_match(score(iris_model(), iris[1:3], names = "pred")$error, "shape|column")
  expect_match(score(iris_model(), iris[1:4], names = "pred")$error, "one size")
  failing <- build_model(list(y = user_function(graph_input("x", NA), function(x) stop("Busy"))))
  expect_error(score(failing, data.frame(x = 1), names = "pred"), class = "thaw_udf_error")
})

test_that("what cannot be scored is refused", {
  expect_error(spark_predict(iris_model(), iris), "Spark data frame", class = "thaw_argument_error")
  expect_error(spark_predict(iris_model(), iris, group_by = "a"), "group_by")
  expect_error(select_layout(spark_layout(a = "long"), "size"), "`data` has no column `size`")
})
