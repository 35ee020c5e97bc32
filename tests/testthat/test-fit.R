fit_iris <- function(model, y = iris$Species, loss = "sparse_categorical_crossentropy", ...) {
  fit(model, iris[1:4], y, loss, ...)
}

losses_of <- function(model) fit_history(model)$loss

test_that("a frozen graph learns new labels, and the first model is unchanged", {
  model <- iris_model()
  before <- predict(model, iris[1:4])
  labels <- factor(iris$Species, rev(levels(iris$Species)))
  withr::local_seed(1)
  tuned <- fit_iris(model, labels, learning_rate = 0.05, epochs = 40, trainable = "logits")
  expect_gt(mean(predict(tuned, iris[1:4], type = "class") == labels), 0.9)
  expect_identical(predict(model, iris[1:4]), before)
  expect_identical(nrow(fit_history(model)), 0L)
  name <- names(model_variables(tuned))[[1]]
  expect_identical(as.array(model_context(tuned)[[name]]$weight), weights_of(tuned)[[name]])
})

test_that("the loss is a mean over examples, each taken before its update", {
  tuned <- fit(scaling_model(), c(1, 1, 1), c(0, 0, 0), "mse", "sgd", 0.25, 1, 2, shuffle = FALSE)
  expect_equal(losses_of(tuned), (1 + 1 + 0.25) / 3)
  expect_equal(weights_of(tuned)$w, array(0.25))
})

test_that("a graph for one batch size gets a last batch whose filling does not count", {
  train <- function(shape) {
    fit(scaling_model(shape = shape), 1:5, 5:1, epochs = 2, batch_size = 3, shuffle = FALSE)
  }
  expect_equal(losses_of(train(c(3, 1))), losses_of(train(c(NA, 1))))
})

test_that("factors, class numbers and one-hot rows are the same labels", {
  model <- iris_model()
  wanted <- losses_of(fit_iris(model, shuffle = FALSE))
  codes <- as.integer(iris$Species)
  expect_equal(losses_of(fit_iris(model, codes - 1, shuffle = FALSE)), wanted)
  for (y in list(iris$Species, as.character(iris$Species), diag(3)[codes, ])) {
    tuned <- fit_iris(model, y, "categorical_crossentropy", shuffle = FALSE)
    expect_equal(losses_of(tuned), wanted, tolerance = 1e-5)
  }
  named <- iris_model(classes = levels(iris$Species))
  reordered <- factor(iris$Species, rev(levels(iris$Species)))
  expect_equal(losses_of(fit_iris(named, reordered, shuffle = FALSE)), wanted)
})

test_that("cross-entropies are exact for extreme logits", {
  weight <- get_variable(variable_store(), "w", initializer = matrix(c(100, -100), 1))
  logits <- graph_op("MatMul", graph_input("x", c(NA, 1)), weight)
  loss <- function(y, ...) losses_of(fit(build_model(list(y = y)), 1, ...))
  expect_equal(loss(graph_op("Softmax", logits), 1, "sparse_categorical_crossentropy"), 200)
  expect_equal(loss(logits, 1, "sparse_categorical_crossentropy"), 200)
  expect_equal(loss(graph_op("Sigmoid", logits), matrix(0:1, 1), "binary_crossentropy"), 100)
  expect_error(loss(2 * logits, 1, "sparse_categorical_crossentropy"), "from_logits")
})

test_that("a loss may be a function, and several outputs have their own", {
  train <- function(loss) losses_of(fit(mtcars_model(), mtcars, mtcars$mpg, loss, epochs = 3))
  expect_equal(train(function(y_true, y_pred) (y_true - y_pred)^2), train("mse"), tolerance = 1e-5)
  expect_error(train(function(y_true, y_pred) stop("no")), class = "thaw_udf_error")

  y <- graph_input("x", c(NA, 1)) * get_variable(variable_store(), "w", initializer = array(1))
  model <- build_model(list(a = y, b = 2 * y))
  losses <- list(b = "mae", a = "mse")
  tuned <- fit(model, 1, list(a = 3, b = 5), losses, loss_weights = c(a = 1, b = 10))
  expect_equal(losses_of(tuned), 4 + 30)
  expect_error(fit(model, 1, 1), "named", class = "thaw_argument_error")
})

test_that("it follows set.seed(), and resumes, even after being saved", {
  model <- iris_model()
  at_once <- withr::with_seed(1, fit_iris(model, epochs = 4))
  in_two <- withr::with_seed(1, {
    half <- unserialize(serialize(fit_iris(model, epochs = 2), NULL))
    fit_iris(half, epochs = 1, shuffle = FALSE)
    fit_iris(half, epochs = 2)
  })
  expect_identical(weights_of(in_two), weights_of(at_once))
  other <- withr::with_seed(2, fit_iris(model, epochs = 4))
  expect_false(identical(weights_of(other), weights_of(at_once)))
})

test_that("a new head is trained on a model that is cut, with no gradient below it", {
  base <- scaling_model(function(x) user_function(x, identity))
  x <- graph_input("x", c(NA, 1))
  features <- user_function(apply_model(base, list(x = x))$y, function(x) x + 1)
  model <- build_model(list(y = dense(variable_store(), features, "head", matrix(1), 0)))
  tuned <- fit(model, 1, 0, "mse", "sgd", 0.1, trainable = "^head")
  wanted <- list(w = array(1), "head/kernel" = matrix(0.2), "head/bias" = array(-0.4))
  expect_equal(weights_of(tuned)[names(wanted)], wanted, tolerance = 1e-6)
  expect_error(fit(model, 1, 0), "backward", class = "thaw_unsupported_error")
  expect_error(fit(model, 1, 0, trainable = "tail"), "matches no", class = "thaw_argument_error")
})

test_that("an inner model is trained without changing the first", {
  base <- scaling_model()
  model <- build_model(apply_model(base, list(x = graph_input("x", c(NA, 1)))))
  expect_equal(predict(fit(model, 1, 0, "mse", "sgd", 0.25), 1), matrix(0.5))
  expect_equal(predict(base, 1), matrix(1))
})

test_that("a partitioned variable is trained", {
  weight <- get_partitioned_variable(
    variable_store(), "w",
    shape = 3, initializer = init_ones(), partitioner = function(dtype, shape) 2
  )
  model <- build_model(list(y = graph_input("x", c(NA, 3)) * weight))
  tuned <- fit(model, matrix(1, 1, 3), matrix(c(0, 1, 5), 1), "mse", "sgd", 0.75, epochs = 2)
  expect_equal(weights_of(tuned)$w, array(c(0.25, 1, 4)), tolerance = 1e-6)
})

test_that("training stops early, with the best epoch's weights", {
  # The weight halves in each epoch, and passes the validation's best in the second.
  tuned <- fit(
    scaling_model(), 1, 0, "mse", "sgd", 0.25,
    epochs = 50, validation_data = list(1, 0.25), patience = 2
  )
  expect_equal(fit_history(tuned)$val_loss, (0.5^(1:4) - 0.25)^2)
  expect_equal(weights_of(tuned)$w, array(0.25))
  split <- fit(scaling_model(), c(1, 1), c(0, 0.25), "mse", "sgd", 0.25, 4, validation_split = 0.5)
  expect_equal(fit_history(split), fit_history(tuned))

  withr::local_pdf(NULL)
  expect_silent(plot(fit_history(tuned)))
})

test_that("a graph's own loss and gradient nodes are used", {
  store <- variable_store()
  w <- get_variable(store, "w", initializer = array(1))
  v <- get_variable(store, "v", initializer = array(1))
  y <- graph_input("x", c(NA, 1)) * w * v
  loss <- mean((y - graph_input("target", c(NA, 1)))^2)
  model <- build_model(list(y = y, cost = loss, slope = w * 3))
  train <- function(...) weights_of(fit(model, list(x = 1), ..., "cost", "sgd", 0.25))
  expect_equal(train(0), list(w = array(0.5), v = array(0.5)))
  context <- model_context(model)
  assign_grads(context) <- data.frame(variable = "w", gradient = "slope")
  expect_equal(train(list(target = 0)), list(w = array(0.25), v = array(1)))
  expect_equal(train(0, trainable = "w|v"), list(w = array(0.25), v = array(0.5)))
  expect_error(fit(model, list(x = 1), 0, "msee"), "mse", class = "thaw_argument_error")
})

test_that("dropout is on in training, and off in validation", {
  ones <- matrix(1, 4000)
  check <- function(model) {
    tuned <- fit(model, ones, ones, learning_rate = 0, validation_data = list(ones, ones))
    history <- fit_history(tuned)
    # With a rate of 1/4, the error is -1 for a quarter and 1/3 for the rest.
    expect_equal(history$loss, 1 / 3, tolerance = 0.1)
    expect_equal(history$val_loss, 0)
  }
  withr::local_seed(1)
  check(read_model(test_path("fixtures", "keras2-dropout")))
  check(scaling_model(function(x) {
    is_on <- graph_op("PlaceholderWithDefault", FALSE, .name = "is_training")
    noise <- graph_op("RandomUniform", graph_op("Shape", x), dtype = "float32")
    graph_if(is_on, function() x * (noise >= 0.25) / 0.75, function() x)
  }))
})

test_that("sequences of any length are trained on their own steps", {
  model <- read_model(test_path("fixtures", "cntk", "layers-gru-backward", "model.cntk"))
  width <- model_inputs(model)$shape[[1]][[3]]
  x <- list(numbers(2, width), numbers(5, width), numbers(1, width))
  output <- model_outputs(model)$name[[1]]
  predicted <- predict(model, x, outputs = output)
  y <- rlang::set_names(list(lapply(predicted, `+`, 0.5)), output)
  losses <- losses_of(fit(model, x, y, learning_rate = 0.02, epochs = 30))
  expect_equal(losses[[1]], 0.25, tolerance = 1e-5)
  expect_lt(losses[[30]], 0.1)
})

test_that("a loss that is no longer finite stops it", {
  expect_error(
    fit(scaling_model(), 100, 0, "mse", "sgd", 10, epochs = 50), "learning_rate",
    class = "thaw_argument_error"
  )
})

test_that("an interrupt leaves the first model as it was, and nothing held", {
  calls <- 0
  model <- scaling_model(function(x) {
    user_function(x, function(x) if ((calls <<- calls + 1) %% 3 == 0) rlang::interrupt() else x)
  })
  interrupt <- function() {
    expect_null(tryCatch(fit(model, 1, 0, epochs = 5), interrupt = function(condition) NULL))
    gc()
    gc()
    .Call(c_live_blocks)
  }
  expect_identical(interrupt(), interrupt())
  expect_equal(weights_of(model)$w, array(1))
})

test_that("data that do not fit are refused", {
  model <- iris_model()
  expect_error(fit_iris(model, iris$Species[-1]), "149", class = "thaw_shape_error")
  expect_error(fit_iris(model, as.integer(iris$Species)), "from 0", class = "thaw_argument_error")
  expect_error(fit_iris(model, factor(rep(1:5, 30))), "3 classes", class = "thaw_shape_error")
  expect_error(fit_iris(model, iris$Sepal.Width, "mse"), "`y`", class = "thaw_shape_error")
  expect_error(fit_iris(model, c(NA, rep(0, 149))), "missing", class = "thaw_argument_error")
  expect_error(fit_iris(model, NULL), "missing", class = "thaw_argument_error")
  expect_error(fit_iris(model, sample_weight = 1:2), class = "thaw_argument_error")
  expect_error(fit_iris(model, trainable = "("), class = "thaw_argument_error")
  expect_error(fit(model, iris[0, 1:4], iris$Species[0]), class = "thaw_shape_error")
})
