# Three noisy arcs, sorted by label.
arcs <- function(count) {
  class <- rep(0:2, each = count / 3)
  radius <- stats::runif(count, 0.3, 2)
  angle <- class * 2 * pi / 3 + radius + stats::rnorm(count, sd = 0.5)
  data.frame(
    id = seq_len(count), u = radius * cos(angle), v = radius * sin(angle),
    arc = c("north", "east", "west")[class + 1]
  )
}

network <- function(through = identity) {
  withr::local_seed(1)
  through(graph_input("x", c(NA, 2))) |>
    add_layer("Dense", units = 16, activation = "relu", name = "hidden") |>
    add_layer("BatchNormalization", momentum = 0.9, name = "norm") |>
    add_layer("Dropout", rate = 0.1) |>
    add_layer("Dense", units = 3, activation = "softmax", name = "last") |>
    list(y = _) |>
    build_model()
}

values_of <- function(model) {
  variables <- c(store_variables(model_variables(model)), optimizer_variables(model$optimizer))
  lapply(variables, as.array)
}

set.seed(1)
training <- arcs(6000)
held <- arcs(1500)
sparklyr::sdf_copy_to(spark, training, "training")
spark_held <- sparklyr::sdf_copy_to(spark, held[4:1], "held")

test_that("it reaches fit()'s loss, whatever the partitions, and whichever task fails", {
  flag <- withr::local_tempfile()
  model <- network(function(x) tripwire(x, flag, lose_executor))
  tune <- function(data, ...) {
    withr::local_seed(2)
    spark_fit(
      model, data, "arc", c("u", "v"),
      epochs = 4, learning_rate = 0.005, metrics = "accuracy", validation_data = spark_held,
      workers = 2, ...
    )
  }
  # One partition has a few rows of one class, one has none, and one has all the rest.
  part <- function(where) paste("(SELECT /*+ COALESCE(1) */ * FROM training WHERE", where, ")")
  uneven <- paste(part(c("id <= 50", "id % 7 = 9", "id > 50")), collapse = " UNION ALL ")
  tuned <- tune(spark_query(spark, uneven))
  fit_locally <- function(seed) {
    withr::local_seed(seed)
    fit(
      model, training[2:3], training$arc,
      epochs = 4, learning_rate = 0.005, metrics = "accuracy",
      validation_data = list(held[2:3], held$arc)
    )
  }
  local <- fit_locally(2)
  disturbed <- tune(
    spark_query(spark, "SELECT /*+ REPARTITION(5) */ * FROM training"),
    on_epoch = function(model, history) if (nrow(history) == 1) file.create(flag)
  )
  models <- list(untrained = model, fit = local, spark_fit = tuned, with_failure = disturbed)
  losses <- vapply(models, function(x) evaluate(x, held[2:3], held$arc)[["loss"]], 0)
  by_seed <- vapply(1:5, function(seed) fit_history(fit_locally(seed))$val_loss[[4]], 0)
  cat("\nValidation loss:", toString(paste(names(losses), signif(losses, 4))), "\n")
  cat("fit() from five seeds:", signif(sort(by_seed), 4), "\n")
  expect_lte(losses[["spark_fit"]], max(by_seed))
  expect_false(file.exists(flag))
  expect_identical(values_of(disturbed), values_of(tuned))
  expect_identical(fit_history(disturbed), fit_history(tuned))
  expect_named(fit_history(tuned), names(fit_history(local)))
  expect_identical(tuned$classes, local$classes)
  measured <- unlist(fit_history(tuned)[4, c("val_loss", "val_accuracy")])
  expect_equal(unname(measured), unname(evaluate(tuned, held, held$arc)), tolerance = 1e-5)
})

test_that("one step on arrays is fit()'s, also if rows repeat and a task fails once", {
  flag <- withr::local_tempfile(lines = "")
  weight <- get_variable(variable_store(), "w", initializer = as.array(c(1, 2)))
  x <- tripwire(graph_input("x", c(NA, 2)), flag, function() stop("Not now."))
  model <- build_model(list(y = x * weight))
  data <- spark_query(
    spark, "SELECT array(id % 3, 1) AS pair, array(2, id % 2) AS goal, id % 4 AS w FROM range(101)"
  )
  got <- spark_fit(model, data, "goal", optimizer = "sgd", batch_size = 101, sample_weight = "w")
  id <- 0:100
  wanted <- fit(
    model, cbind(id %% 3, 1), cbind(2, id %% 2),
    optimizer = "sgd", batch_size = 101, sample_weight = id %% 4
  )
  expect_false(file.exists(flag))
  expect_equal(values_of(got), values_of(wanted), tolerance = 1e-6)
  expect_equal(fit_history(got), fit_history(wanted), tolerance = 1e-6)
})

test_that("a split and several rounds take each row once, and leave nothing on the cluster", {
  count_kept <- function() {
    length(jvm(sparklyr::spark_context(spark), "getRDDStorageInfo")) +
      jvm(sparklyr::spark_session(spark), "catalog", "listTables", "count")
  }
  weight <- get_variable(variable_store(), "w", initializer = as.array(1))
  model <- build_model(list(y = graph_input("x", c(NA, 1)) * weight))
  # Each error is a power of 2, so a mean of them tells which rows it has.
  data <- spark_query(spark, "SELECT 0 AS x, pow(2, id) AS y FROM range(16)")
  before <- count_kept()
  history <- fit_history(
    spark_fit(model, data, "y", loss = "mae", validation_split = 0.3, workers = 2, rounds = 2)
  )
  totals <- (15:1) * history$loss + (1:15) * history$val_loss
  expect_lt(min(abs(totals - (2^16 - 1))), 0.05)
  expect_lte(count_kept(), before)
})

test_that("faults in the rows are named", {
  model <- network()
  tune <- function(sql, ...) spark_fit(model, spark_query(spark, sql), "arc", workers = 1, ...)
  expect_error(
    tune("SELECT u, IF(id = 5000, NULL, v) AS v, arc FROM training"), "`data` has missing",
    class = "thaw_argument_error"
  )
  expect_error(tune("SELECT u, v, arc FROM training WHERE id < 0"), "`data` has no rows")
  expect_error(tune("SELECT u, v FROM training"), "no column `arc`")
  expect_error(tune("SELECT u, v, arc FROM training", epoch = 2), "Unknown argument")
})
