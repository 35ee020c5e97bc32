# The expected values are those for the same data in memory, which other tests compare with Keras's.

evaluate <- generics::evaluate # A helper of the other tests has that name.

lazily <- function(x) lazy_rows(NROW(x), function(rows) take_rows(x, rows))

# Lazy rows that are `change()`d in the block that has row 100.
straying <- function(x, change) {
  lazy_rows(NROW(x), function(rows) {
    part <- take_rows(x, rows)
    if (100 %in% rows) change(part) else part
  })
}

flowers <- withr::with_seed(1, `row.names<-`(iris[sample(150), ], NULL))
named_model <- function() iris_model(features = names(iris)[1:4], classes = levels(iris$Species))

fitted_parts <- function(model, ..., epochs = 2, batch_size = 4) {
  withr::local_seed(1)
  tuned <- fit(model, ..., epochs = epochs, batch_size = batch_size)
  list(fit_history(tuned), weights_of(tuned), tuned$classes, tuned$features, stats::runif(1))
}

test_that("fit() gives the same history, weights and classes as from memory", {
  x <- flowers[1:4]
  y <- flowers$Species
  weights <- seq(0.5, 2, length.out = 150)
  expect_same <- function(x, y, sample_weight = NULL, ...) {
    expected <- fitted_parts(iris_model(), x, y, sample_weight = sample_weight, ...)
    sample_weight <- if (!is.null(sample_weight)) lazily(sample_weight)
    expect_identical(
      fitted_parts(iris_model(), lazily(x), lazily(y), sample_weight = sample_weight, ...), expected
    )
  }
  expect_same(x, y, weights, metrics = c("accuracy", "auc"), validation_split = 0.14)
  expect_same(x, y, data.frame(weights), epochs = 1)
  expect_same(x, y, class_weight = c(setosa = 3), validation_split = 0.2, shuffle = FALSE)
  expect_same(x, y, validation_split = 0.3, learning_rate = 1, patience = 1, epochs = 6)
  expect_same(iris_matrix(), as.character(iris$Species), batch_size = 7)
  expect_same(x, data.frame(species = as.character(y)), batch_size = 1, epochs = 1)
  expect_same(x, stats::model.matrix(~ y - 1), loss = "categorical_crossentropy")
  expect_same(x, diag(3)[y, ], loss = function(y_true, y_pred) abs(y_true - y_pred))
})

test_that("any of the arguments may be lazy, or one of a list", {
  x <- list(wt = mtcars$wt, hp = mtcars$hp)
  y <- mtcars$mpg
  mixed <- list(wt = lazily(x$wt), hp = x$hp)
  cars <- function(...) fitted_parts(mtcars_model(), ..., batch_size = 3)
  expected <- cars(x, y, validation_data = list(mtcars, y, y))
  expect_identical(cars(mixed, y, validation_data = list(mtcars, y, lazily(y))), expected)
  expect_identical(cars(x, lazily(y), validation_data = list(lazily(mtcars), y, y)), expected)
  expect_identical(
    evaluate(mtcars_model(), mixed, lazily(y), metrics = "mae", batch_size = 3),
    evaluate(mtcars_model(), x, y, metrics = "mae", batch_size = 3)
  )
  expect_equal(predict(mtcars_model(), mixed, batch_size = 2), predict(mtcars_model(), x))
})

test_that("labels in memory give the classes of all rows to a graph's own loss", {
  logits <- dense(variable_store(), graph_input("x", c(NA, 4)), "last", numbers(4, 3), 1:3 / 10)
  errors <- (logits - graph_input("labels", c(NA, 3)))^2
  model <- build_model(list(logits = logits, cost = mean(errors)))
  labels <- as.character(iris$Species)
  train <- function(x) fitted_parts(model, list(x = x), labels, "cost")
  expect_identical(train(lazily(iris_matrix())), train(iris_matrix()))
})

test_that("a reader's random numbers leave shuffling, dropout and augmentation as they are", {
  y <- graph_input("photo", c(NA, 4, 4, 1)) |>
    add_layer("RandomFlip") |>
    add_layer("Flatten") |>
    add_layer("Dropout", rate = 0.5) |>
    add_layer("Dense", units = 1)
  model <- build_model(list(y = y))
  x <- numbers(41, 4, 4)
  drawing <- lazy_rows(41, function(rows) take_rows(x, rows) + 0 * stats::runif(1))
  expect_identical(fitted_parts(model, drawing, x[, 1, 1]), fitted_parts(model, x, x[, 1, 1]))
})

test_that("a reader's random numbers follow the seed, and differ from call to call", {
  noise <- lazy_rows(40, function(rows) cbind(stats::runif(length(rows))))
  draw <- function() predict(scaling_model(), noise, batch_size = 2)
  first <- withr::with_seed(1, c(draw(), draw()))
  expect_identical(withr::with_seed(1, c(draw(), draw())), first)
  expect_false(anyDuplicated(first) > 0)
})

test_that("a reader gets a few batches of increasing rows, each once in an epoch", {
  asked <- list()
  x <- lazy_rows(129, function(rows) {
    asked[[length(asked) + 1]] <<- rows
    iris_matrix()[rows, ]
  })
  fit(iris_model(), x, iris$Species[1:129], batch_size = 8)
  expect_identical(lengths(asked), c(2L, 32L, 32L, 32L, 33L))
  expect_identical(sort(unlist(asked[-1])), 1:129)
  expect_false(any(vapply(asked, is.unsorted, NA)))
})

test_that("predict() gives what it does from memory, in every type", {
  holed <- replace(flowers, "Sepal.Width", list(replace(flowers$Sepal.Width, c(2, 17:32), NA)))
  named <- `rownames<-`(iris_matrix(), paste0("flower", 1:150))
  for (x in list(holed, named, iris[150:1, ], flowers[0, ], flowers[1, ])) {
    for (type in c("response", "class", "prob")) {
      expect_equal(
        predict(named_model(), lazily(x), type = type, batch_size = 4),
        predict(named_model(), x, type = type),
        tolerance = 1e-6, ignore_attr = if (nrow(x) == 1) c("dimnames", "names") else FALSE
      )
    }
  }
})

test_that("a column may change its type where it is all NA, or is not used", {
  retyping <- function(x) {
    lazy_rows(nrow(x), function(rows) utils::type.convert(x[rows, , drop = FALSE], as.is = TRUE))
  }
  noted <- cbind(flowers, note = rep(c(NA, "1", "torn"), each = 50))
  expect_identical(
    fitted_parts(named_model(), retyping(noted), flowers$Species, shuffle = FALSE),
    fitted_parts(named_model(), noted, flowers$Species, shuffle = FALSE)
  )
  model <- build_model(list(y = graph_op("StringLength", graph_input("text", NA, "string"))))
  x <- data.frame(text = rep(c(NA, "one", NA, "three"), each = 10))
  expect_identical(predict(model, retyping(x), batch_size = 1), predict(model, x))
})

test_that("a lone row for validation is read with others", {
  x <- iris_matrix()[1:4, ]
  train <- function(x) fitted_parts(named_model(), x, iris$Species[1:4], validation_split = 0.25)
  expect_identical(train(lazy_rows(4, function(rows) x[rows, ])), train(x))
})

test_that("a fixed batch size is filled, and an output without rows is given once", {
  x <- graph_input("x", c(4, 1))
  model <- build_model(list(twice = 2 * x, five = graph_op("Identity", 5)))
  expect_equal(predict(model, lazily(cbind(1:301))), predict(model, cbind(1:301)))
  fixed <- scaling_model(shape = c(4, 1))
  y <- numbers(38, 1)
  expect_identical(fitted_parts(fixed, lazily(y), y * 2), fitted_parts(fixed, y, y * 2))
})

test_that("a model that mixes rows takes lazy ones only all at once", {
  centred <- scaling_model(function(x) x - mean(x))
  x <- numbers(200, 1)
  expect_error(predict(centred, lazily(x)), "on the others", class = "thaw_unsupported_error")
  expect_equal(predict(centred, lazily(x), batch_size = 200), predict(centred, x))
})

test_that("state advances once for each row, and not at all if a reader fails", {
  case <- keras_layers_case("stateful3.keras")
  rows <- rep_len(seq_len(nrow(case$x[[1]])), 140)
  x <- take_rows(case$x[[1]], rows)
  model <- read_model(case$path)
  expect_error(predict(model, straying(x, stop)), class = "thaw_udf_error")
  expect_error(predict(model, lazily(take_rows(x, 1:139))), "whole number of batches")
  held <- read_model(case$path)
  for (turn in 1:2) expect_equal(predict(model, lazily(x)), predict(held, x))
  y <- lapply(case$y, take_rows, rows)
  expect_identical(
    fitted_parts(model, lazily(x), lapply(y, lazily), shuffle = FALSE, epochs = 1),
    fitted_parts(held, x, y, shuffle = FALSE, epochs = 1)
  )
})

test_that("files are read as lists of bytes, and a damaged one is named by its row among all", {
  paths <- example_path(c("sunset.jpg", "meadow.png"))
  files <- rep(lapply(paths, function(path) readBin(path, "raw", file.size(path))), 6)
  colors <- read_model(example_path("colors.pb"))
  expect_equal(predict(colors, lazily(files), batch_size = 1), predict(colors, files))
  files[[7]] <- as.raw(1:9)
  error <- expect_error(predict(colors, lazily(files), batch_size = 1), "in row 7")
  expect_equal(error$row, 7)
})

test_that("a reader may give a sparse matrix to a model that takes one", {
  skip_if_not_installed("Matrix")
  model <- cntk_model(
    cntk_input("x", 3, sparse = TRUE), cntk_parameter("w", diag(3)),
    cntk_function("y", "Times", c("w", "x"), outputRank = cntk_size(1))
  )
  x <- Matrix::sparseMatrix(1:30, rep(1:3, 10), x = 1)
  y <- numbers(30, 3)
  expect_equal(predict(model, lazily(x), batch_size = 2), predict(model, x))
  expect_identical(fitted_parts(model, lazily(x), y), fitted_parts(model, x, y))
})

test_that("text that is padded to its longest row is predicted only all at once", {
  case <- preprocessing_case("open_text3.keras")
  x <- lapply(case$inputs, function(x) take_rows(x, rep_len(seq_len(nrow(x)), 140)))
  model <- read_model(case$path)
  expect_error(predict(model, lapply(x, lazily)), class = "thaw_unsupported_error")
  expect_identical(predict(model, lapply(x, lazily), batch_size = 140), predict(model, x))
})

test_that("a database table is read by its key", {
  skip_if_not_installed("RSQLite")
  database <- DBI::dbConnect(RSQLite::SQLite(), ":memory:")
  withr::defer(DBI::dbDisconnect(database))
  DBI::dbWriteTable(database, "flowers", cbind(id = 1:150, iris))
  fetch <- function(rows) {
    DBI::dbGetQuery(database, sprintf("SELECT * FROM flowers WHERE id IN (%s)", toString(rows)))
  }
  species <- lazy_rows(150, function(rows) fetch(rows)$Species)
  expect_identical(
    fitted_parts(named_model(), lazy_rows(150, fetch), species, batch_size = 16),
    fitted_parts(named_model(), iris, iris$Species, batch_size = 16)
  )
})

test_that("a failure or an interrupt of the reader leaves the model as it was", {
  model <- named_model()
  before <- weights_of(model)
  train <- function(change) fit(model, straying(iris, change), iris$Species, batch_size = 4)
  error <- expect_error(train(function(x) stop("No disk.")), class = "thaw_udf_error")
  expect_true(100 %in% error$rows)
  expect_identical(conditionMessage(error$parent), "No disk.")
  expect_true(tryCatch(train(function(x) rlang::interrupt()), interrupt = function(condition) TRUE))
  expect_identical(weights_of(model), before)
})

test_that("evaluate() takes its data as `x`, as fit() does", {
  model <- mtcars_model()
  expected <- evaluate(model, mtcars, mtcars$mpg)
  expect_identical(evaluate(model, x = mtcars, y = mtcars$mpg), expected)
  expect_identical(evaluate(model, x = lazily(mtcars), mtcars$mpg), expected)
  expect_error(evaluate(mtcars), "no method for a data frame", class = "thaw_argument_error")
})

test_that("lazy rows print without being read", {
  rows <- lazy_rows(12000, eval(str2lang("function(rows) stop(rows)")))
  expect_output(print(rows), "<thaw_lazy_rows> 12,000 rows, read by\n  function")
  expect_identical(nrow(rows), 12000L)
})

test_that("what is wrong with lazy rows", {
  model <- named_model()
  y <- iris$Species
  train <- function(x, y = iris$Species, ...) fit(model, x, y, batch_size = 4, shuffle = FALSE, ...)
  expect_messages(
    lazy_rows(-1, identity),
    lazy_rows(10, "photos"),
    lazily(iris)[1:2, ],
    train(straying(iris, function(x) stop("No {disk}."))),
    train(straying(iris, function(x) NULL)),
    train(straying(iris, function(x) x[-1, ])),
    train(straying(iris, rev)),
    train(straying(iris, function(x) x[-2])),
    train(straying(iris, function(x) replace(x, 1, "a"))),
    train(iris, straying(as.integer(y) - 1, as.character), loss = "crossentropy"),
    train(lazy_rows(150, function(rows) list(iris[rows, ], y[rows])), NULL),
    train(straying(iris_matrix(), function(x) x[, 1:3])),
    train(list(straying(iris_matrix(), as.data.frame))),
    train(lazily(replace(iris_matrix(), 77, NA))),
    train(lazily(replace(iris_matrix(), 1, NA))),
    train(lazily(iris), NULL),
    train(iris, lazy_rows(150, function(rows) factor(y[rows]))),
    train(iris, lazily(replace(as.integer(y) - 1, 140, 3)), loss = "crossentropy"),
    train(iris, validation_data = list(lazily(iris), replace(y, 50, NA))),
    train(iris, validation_data = lazily(iris)),
    train(lazily(iris), y[-1]),
    train(lazily(iris), sample_weight = lazily(replace(rep(1, 150), 60, Inf))),
    evaluate(model, straying(iris, t), y),
    predict(model, lazy_rows(1, function(rows) iris_matrix()[rows, ])),
    predict(model, lazily(iris_matrix()[, 1:3])),
    predict(scaling_model(shape = c(NA, NA, 1)), lazily(numbers(200, 1))),
    predict(scaling_model(function(x) x - mean(x)), lazily(numbers(200, 1))),
    predict(read_model(example_path("lstm.cntk")), lazily(rep(list(diag(3)), 200))),
    fit(scaling_model(shape = c(NA, 2, 1)), lazily(numbers(9, 2, 1)), rep(list(c(1, 2)), 9)),
    augment(model, lazily(iris)),
    run_model(model, list(features = lazily(iris))),
    model_gradients(model, lazily(iris))
  )
})
