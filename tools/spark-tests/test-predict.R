# The column's values as Spark prints them.
printed <- function(data, sql) {
  frame <- select_sql(sparklyr::spark_dataframe(data), sprintf("CAST(%s AS string) AS x", sql))
  collect_rows(frame)$x
}

test_that("the user's columns come back as they were", {
  data <- spark_query(
    spark, "SELECT id, 9007199254740993 + id AS key, IF(id = 3, NULL, 1.5 + id / 10) AS wt,",
    "CAST(60 + 5 * id AS int) AS hp, 12345678901234567890.123456789012345678 AS price,",
    "timestamp'1582-10-10 01:02:03.456789' AS at, date'1582-10-10' AS day, X'00ff' AS bytes,",
    "named_struct('a', array(id, NULL), 'b', map(id, 'é\n')) AS nested, '<NA>' AS `a.b c`,",
    "CAST('NaN' AS float) AS nan, INTERVAL 3 DAYS AS wait FROM range(0, 20, 1, 3)"
  )
  model <- example_model("mtcars")
  scored <- spark_predict(model, data, batch_size = 4, name = "scored", packages = FALSE)
  schema <- sparklyr::sdf_schema(data)
  expect_identical(sparklyr::sdf_schema(scored)[seq_along(schema)], schema)
  row <- sprintf("struct(%s)", toString(sprintf("`%s`", names(schema))))
  expect_identical(printed(scored, row), printed(data, row))
  expect_identical(printed(scored, "key")[[1]], "9007199254740993")
  expect_identical(sparklyr::sdf_num_partitions(scored), 3L)
  cars <- gather(spark_query(spark, "SELECT id, wt, hp, pred FROM scored"))
  expect_equal(cars$pred, c(predict(model, cars[c("wt", "hp")])), tolerance = 1e-6)
  expect_identical(which(is.na(cars$pred)), 4L)
})

test_that("a classifier takes columns, arrays and ML's vectors", {
  model <- example_model("iris.pb", classes = levels(iris$Species))
  assign_variable(get_variable(model_variables(model), "logits/bias"), c(0, 0, 3))
  flowers <- stats::setNames(iris[5 * (1:30), 1:4], c("a", "b", "c", "d"))
  sparklyr::sdf_copy_to(spark, cbind(id = 1:30, flowers), "flowers")
  data <- spark_query(spark, "SELECT *, array(a, b, c, d) AS sizes FROM flowers") |>
    sparklyr::ft_vector_assembler(names(flowers), "vector")
  for (columns in list(names(flowers), "sizes", "vector")) {
    scored <- gather(spark_predict(model, data, columns, memory = FALSE))
    scores <- unname(as.matrix(scored[paste0("pred_", levels(iris$Species))]))
    expect_equal(scores, unname(predict(model, flowers)), tolerance = 1e-6)
    expect_identical(scored$pred_class, as.character(predict(model, flowers, type = "class")))
  }
})

test_that("64-bit integers, strings, bytes and nested arrays reach the model as they are", {
  string <- function(name) graph_input(name, NA, "string")
  model <- build_model(list(
    key = graph_op("AsString", graph_input("key", NA, "int64")), text = string("text"),
    size = graph_op("StringLength", string("bytes")),
    cells = graph_op("GatherV2", graph_input("grid", c(NA, 2, 3)), 1L, 1L)
  ))
  scored <- gather(spark_predict(model, spark_query(
    spark, "SELECT id, 9007199254740993 + id AS key, concat('é\"\n', id) AS text,",
    "CAST(repeat('\\0', 100 + id) AS binary) AS bytes,",
    "array(array(1, 2, 3), array(id, double('-inf'), 0.25)) AS grid FROM range(0, 2, 1, 1)"
  )))
  expect_identical(scored$pred_key, c("9007199254740993", "9007199254740994"))
  expect_identical(scored$pred_text, paste0("é\"\n", 0:1))
  expect_equal(scored$pred_size, 100:101)
  expect_equal(unlist(scored[2, paste0("pred_cells_", 1:3)], use.names = FALSE), c(1, -Inf, 0.25))
})

test_that("scores stay with their rows when an executor is lost, and the source gives other rows", {
  flag <- withr::local_tempfile(lines = "")
  model <- build_model(list(y = 2 * tripwire(graph_input("x", NA), flag, lose_executor)))
  data <- spark_query(
    spark, "SELECT id, floor(1e6 * double(reflect('java.lang.Math', 'random'))) AS x",
    "FROM (SELECT /*+ REPARTITION(3) */ id FROM range(100))"
  )
  scored <- gather(spark_predict(model, data))
  expect_false(file.exists(flag))
  expect_equal(scored$id, 0:99)
  expect_equal(scored$pred, 2 * scored$x)
})

test_that("a frame may be empty, or have empty partitions", {
  model <- build_model(list(y = 2 * graph_input("x", c(NA, 2))))
  data <- function(where) {
    spark_query(spark, "SELECT id, array(id, 1) AS x FROM range(0, 9, 1, 3)", where)
  }
  expect_equal(gather(spark_predict(model, data("WHERE id = 8")))$pred_1, 16)
  expect_equal(sparklyr::sdf_dim(spark_predict(model, data("WHERE id > 8"))), c(0, 4))
})

test_that("a fault in later rows is named", {
  model <- build_model(list(y = 2 * graph_input("x", c(NA, 2))))
  data <- spark_query(spark, "SELECT array_repeat(1, IF(id < 8, 2, 3)) x FROM range(0, 9, 1, 1)")
  expect_error(spark_predict(model, data), "different sizes")
  dates <- spark_query(spark, "SELECT array(current_date()) AS x")
  expect_error(spark_predict(model, dates), "date", class = "thaw_dtype_error")
})
