flowers <- iris[c(1:20, 51:70, 101:120), ]

# Unequal, and each without some class.
uneven <- list(1:3, 4:45, 46:60)

new_flower_model <- function() {
  store <- variable_store()
  hidden <- tanh(dense(store, graph_input("x", c(NA, 4)), "hidden", numbers(4, 5) / 4, numbers(5)))
  logits <- dense(store, hidden, "last", numbers(5, 3), numbers(3))
  build_model(list(y = graph_op("Softmax", logits)))
}

optimizer_values <- function(model) lapply(optimizer_variables(model$optimizer), as.array)

test_that("with one step of SGD in a round, any shards give fit()'s result", {
  weighted <- cbind(flowers, w = seq(0.5, 2, length.out = 60))
  shared <- list(
    optimizer = "sgd", momentum = 0.9, learning_rate = function(epoch) 0.2 / epoch, use_ema = TRUE,
    ema_momentum = 0.5, epochs = 3, metrics = c("accuracy", "auc", "precision")
  )
  wanted <- rlang::exec(
    fit, new_flower_model(), flowers[1:4], flowers$Species, !!!shared,
    batch_size = 60, sample_weight = weighted$w, class_weight = c(setosa = 2),
    validation_data = list(flowers[1:4], flowers$Species, weighted$w)
  )
  got <- rlang::exec(
    fit_in_shards, new_flower_model(), weighted, "Species", uneven, !!!shared,
    held = list(1:50, 51:60), job = list(sample_weight = "w", class_weight = c(setosa = 2))
  )
  expect_equal(weights_of(got), weights_of(wanted), tolerance = 1e-5)
  expect_equal(optimizer_values(got), optimizer_values(wanted), tolerance = 1e-5)
  expect_equal(fit_history(got), fit_history(wanted), tolerance = 1e-5)
  expect_identical(mget(c("classes", "features"), got), mget(c("classes", "features"), wanted))
  expect_identical(got$optimizer$rate, wanted$optimizer$rate)
})

test_that("one worker carries Adam's state from round to round, and from fit to fit", {
  again <- function(model) fit_in_shards(model, flowers, "Species", list(1:60), epochs = 2)
  got <- again(again(new_flower_model()))
  wanted <- fit(new_flower_model(), flowers[1:4], flowers$Species, epochs = 4, batch_size = 60)
  expect_equal(weights_of(got), weights_of(wanted), tolerance = 1e-5)
  expect_equal(optimizer_values(got), optimizer_values(wanted), tolerance = 1e-5)
})

test_that("moving statistics are averaged, and stay if they are frozen", {
  model <- add_layer(scaling_model(), "BatchNormalization", momentum = 0.5, name = "norm")
  rows <- data.frame(x = c(1, 3, 10, 20, 30, 40), y = 1:6)
  mean_after <- function(...) {
    tuned <- fit_in_shards(model, rows, "y", list(1:2, 3:6), ...)
    c(weights_of(tuned)[["norm/moving_mean"]])
  }
  expect_equal(mean_after(), 0.5 * mean(rows$x), tolerance = 1e-6)
  expect_identical(mean_after(job = list(batch_norm = "frozen")), 0)
})

test_that("the mean of the weights keeps their constraint", {
  model <- new_flower_model()
  bias <- get_variable(model_variables(model), "last/bias")
  bias$constraint <- function(value) value / sqrt(sum(value^2))
  tuned <- fit_in_shards(model, flowers, "Species", uneven, learning_rate = 0.5)
  expect_equal(sum(weights_of(tuned)[["last/bias"]]^2), 1, tolerance = 1e-6)
})

test_that("an epoch takes each shard once, in as many steps as fit()'s, and follows the seed", {
  shards <- unname(split(1:60, 1:6))
  tune <- function(seed, model = new_flower_model()) {
    withr::local_seed(seed)
    fit_in_shards(model, flowers, "Species", shards, workers = 2, job = list(batch_size = 4))
  }
  tuned <- tune(1)
  expect_equal(as.double(tuned$optimizer$state$iterations), 15)
  expect_identical(weights_of(tune(1)), weights_of(tuned))
  expect_false(identical(weights_of(tune(2)), weights_of(tuned)))
  rounds <- draw_rounds(5, 2)
  expect_identical(lengths(rounds), c(2L, 2L, 1L))
  expect_setequal(unlist(rounds), 1:5)
})

test_that("workers and rounds suit the batch and the data", {
  expect_identical(count_workers(slots = 64, batch_size = 64, rows = 1e6), 4)
  expect_identical(count_workers(slots = 2, batch_size = 1024, rows = 1e6), 2)
  expect_identical(count_workers(slots = 2, batch_size = 32, rows = 5), 1)
  expect_identical(c(count_rounds(0, 2), count_rounds(5 * shard_bytes, 2)), c(1, 3))
  share <- function(loss) {
    share_batch(list(batch_size = 32, objectives = list(list(loss = loss))), c(1, 100, 300))
  }
  expect_identical(share(new_loss("mean_squared_error")), c(1, 8, 24))
  expect_identical(share(list(reduction = "sum")), c(32, 32, 32))
  expect_identical(share(NULL), c(32, 32, 32))
})

test_that("early stopping gives the best epoch's weights, by data in the session", {
  seen <- list()
  tuned <- fit_in_shards(
    scaling_model(), data.frame(x = 1:4, y = 3 * (1:4)), "y", list(1, 2:4),
    epochs = 9, learning_rate = 0.25, patience = 1, in_session = list(x = 1, y = 1.5),
    on_epoch = function(model, history) seen[[nrow(history)]] <<- weights_of(model)
  )
  expect_identical(which.min(fit_history(tuned)$val_loss), 2L)
  expect_length(seen, 3)
  expect_identical(weights_of(tuned), seen[[2]])
})

test_that("targets may be several columns, arrays, or one for each output", {
  weight <- get_variable(variable_store(), "w", initializer = as.array(1:2 / 2))
  x <- graph_input("x", c(NA, 2)) * weight
  model <- build_model(list(a = x, b = 2 * x))
  rows <- data.frame(x = I(numbers(6, 2)), p = 1:6, q = 6:1, r = I(-numbers(6, 2)))
  rows[] <- lapply(rows, unclass)
  target <- list(a = c("p", "q"), b = "r")
  got <- fit_in_shards(model, rows, target, list(1:2, 3:6), optimizer = "sgd")
  wanted <- fit(model, rows$x, list(a = rows[2:3], b = rows$r), optimizer = "sgd")
  expect_equal(weights_of(got), weights_of(wanted), tolerance = 1e-6)
})

test_that("a fault in a shard is fit()'s error, and the model is left as it is", {
  model <- new_flower_model()
  flowers$Species[[50]] <- NA
  expect_error(
    fit_in_shards(model, flowers, "Species", uneven), "`target` has missing",
    class = "thaw_argument_error"
  )
  flowers$Sepal.Width[[9]] <- NA
  expect_error(fit_in_shards(model, flowers, "Species", uneven), "`data` has missing")
  expect_identical(weights_of(model), weights_of(new_flower_model()))
  huge <- data.frame(x = c(1, 1e30), y = 0)
  expect_error(fit_in_shards(scaling_model(), huge, "y", list(1, 2)), "loss became")
})

test_that("what cannot be honoured is refused by name", {
  refuses <- function(arg, ..., model = iris_model()) {
    expect_error(spark_fit(model, iris, ...), paste0("`", arg, "`"), class = "thaw_error")
  }
  refuses("target")
  refuses("target", iris$Species)
  refuses("sample_weight", "Species", sample_weight = rep(1, 150))
  refuses("shuffle", "Species", shuffle = FALSE)
  refuses("y", "Species", y = 1)
  refuses("workers", "Species", workers = 0)
  refuses("data", "Species")
  steps <- graph_input("x", c(2, 3, 1))
  stateful <- build_model(list(y = add_layer(steps, "SimpleRNN", units = 1, stateful = TRUE)))
  refuses("model", "Species", model = stateful)
})
