# How many calls are prepared while `code` runs.
count_prepared <- function(code) {
  count <- 0
  note <- as.call(list(function() count <<- count + 1))
  suppressMessages(trace("prepare_and_run", note, where = asNamespace("thaw"), print = FALSE))
  on.exit(suppressMessages(untrace("prepare_and_run", where = asNamespace("thaw"))))
  force(code)
  count
}

test_that("every form is prepared once, and later data get their own answers", {
  model <- iris_model(features = names(iris)[1:4], classes = levels(iris$Species))
  expected <- tensorflow_answer("iris")
  forms <- list(
    function(i) iris_matrix()[i, , drop = FALSE], function(i) iris[i, ],
    function(i) as.list(iris[i, 4:1]), function(i) unlist(iris[i, 4:1]),
    function(i) as.matrix(iris[i, 4:1]), function(i) list(measurements = iris[i, 4:1])
  )
  for (form in forms) {
    prepared <- count_prepared(for (i in c(1, 51, 101)) {
      expect_equal(c(predict(model, form(i))), expected[i, ], tolerance = 1e-5)
    })
    expect_identical(prepared, 1)
  }
  run <- function(i) run_model(model, list(measurements = iris_matrix()[i, , drop = FALSE]))
  expect_identical(count_prepared(lapply(1:3, run)), 1)
  expect_identical(rownames(predict(model, iris[7, ])), "7")
  expect_null(rownames(predict(model, data.frame(as.list(iris[7, ])))))
})

test_that("one call serves any number of rows that the rules treat alike", {
  model <- iris_model(features = names(iris)[1:4])
  expected <- tensorflow_answer("iris")
  for (x in list(iris_matrix(), rev(iris), as.matrix(iris[4:1]))) {
    prepared <- count_prepared(for (count in c(100, 2:40, 150)) {
      rows <- seq_len(count)
      expect_equal(unname(predict(model, x[rows, ])), expected[rows, ], tolerance = 1e-5)
    })
    expect_lte(prepared, 2)
  }
  expect_identical(dim(predict(model, iris_matrix()[0, ])), c(0L, 3L))

  # Here the number of rows decides what the data are.
  window <- build_model(list(y = -graph_input("x", c(NA, 3))))
  expect_identical(dim(predict(window, 1:3)), c(1L, 3L))
  expect_error(predict(window, 1:6), class = "thaw_shape_error")
  fixed <- build_model(list(y = -graph_input("x", c(2, 1))))
  for (count in c(2, 1, 3)) expect_equal(c(predict(fixed, seq_len(count))), -seq_len(count))
  flags <- build_model(list(y = graph_op("LogicalNot", graph_input("x", NA, "bool"))))
  expect_identical(c(predict(flags, TRUE), predict(flags, c(TRUE, NA))), c(FALSE, FALSE, NA))
})

test_that("data that only look alike do not share a call", {
  model <- iris_model(features = names(iris)[1:4])
  frame <- iris[1:2, 1:4]
  first <- predict(model, frame)
  swapped <- stats::setNames(frame[4:1], names(frame))
  expect_identical(predict(model, frame[4:1]), first)
  expect_identical(unname(predict(model, swapped)), predict(model, iris_matrix()[1:2, 4:1]))
  frame[2, 3] <- NA
  expect_identical(is.na(predict(model, frame)[, 1]), c(`1` = FALSE, `2` = TRUE))
  class(frame[[1]]) <- "Date"
  expect_error(predict(model, frame), "dates", class = "thaw_argument_error")

  # An NA in a column that is not used must not hide a later one in a column that is.
  wide <- as.matrix(cbind(iris[1:2, 1:4], other = NA))
  expect_identical(predict(model, wide), first)
  wide[1, 1] <- NA
  expect_true(is.na(predict(model, wide, type = "class")[[1]]))
})

test_that("factors are read by the levels that they have now", {
  model <- build_model(list(y = graph_op("Identity", graph_input("x", NA, "string"))))
  expect_identical(c(predict(model, factor(1:2, labels = c("a", "b")))), c("a", "b"))
  expect_identical(c(predict(model, factor(1:2, labels = c("c", "d")))), c("c", "d"))
})

test_that("a call follows the model's fields, its variables and the settings", {
  weight <- get_variable(variable_store(), "w", shape = c(2, 2), initializer = diag(2))
  model <- build_model(list(y = graph_op("MatMul", graph_input("x", c(NA, 2)), weight)))
  x <- data.frame(a = 1, b = 2)
  expect_identical(c(predict(model, x)), c(1, 2))
  expect_identical(predict(model, x, type = "class"), factor(1, 0:1))
  named <- copy_model(model, list(features = list(x = c("b", "a")), classes = c("p", "q")))
  expect_identical(predict(named, x, type = "class"), factor("p", c("p", "q")))
  assign_variable(weight, 3 * diag(2))
  expect_identical(c(predict(model, x)), c(3, 6))
  expect_error(predict(model, x, batch_size = 0), class = "thaw_argument_error")
  withr::local_options(thaw.threads = 0)
  expect_error(predict(model, x), "thaw.threads", class = "thaw_argument_error")
})

test_that("no call is stored with a model, and none holds the data", {
  model <- iris_model()
  predict(model, iris[1:4])
  before <- length(serialize(model, NULL))
  collected <- FALSE
  local({
    frame <- structure(iris[1:4], tag = new.env())
    reg.finalizer(attr(frame, "tag"), function(tag) collected <<- TRUE)
    for (rows in 1:5) predict(model, frame, batch_size = rows)
  })
  gc()
  expect_true(collected)
  expect_lt(length(serialize(model, NULL)), before + 100)
  restored <- unserialize(serialize(model, NULL))
  expect_identical(predict(restored, iris[1:4]), predict(model, iris[1:4]))
})

test_that("the cache is bounded, and a user's function may overrun it during a call", {
  x <- graph_input("x", NA)
  depth <- 0
  recurse <- function(x) {
    depth <<- depth + 1
    if (depth == 2) for (size in 3:50) predict(model, 0, batch_size = size)
    if (depth == 50) gc()
    x + 1
  }
  model <- build_model(list(y = user_function(x, recurse)))
  for (i in 1:2) expect_identical(c(predict(model, c(a = i, b = 2))), c(a = i + 1, b = 3))
  expect_identical(count_prepared(predict(model, 0, batch_size = 50L)), 0)
  expect_identical(count_prepared(predict(model, 0, batch_size = 3L)), 1)
})

test_that("a damaged data frame is refused", {
  frame <- structure(list(a = 1, b = 1:2, c = 1, d = 1), class = "data.frame", row.names = 1:2)
  expect_error(predict(iris_model(), frame), "damaged", class = "thaw_argument_error")
})

test_that("a call is prepared again for a switch that changes how rows are treated", {
  x <- graph_input("x", c(NA, 1))
  y <- graph_if(graph_input("centres", integer(), "bool"), function() x - mean(x), function() -x)
  model <- build_model(list(y = y))
  for (centres in c(FALSE, TRUE, FALSE)) {
    result <- predict(model, list(x = c(1, 2, 6), centres = centres), batch_size = 2)
    expect_equal(c(result), if (centres) c(-2, -1, 3) else -c(1, 2, 6))
  }
})
