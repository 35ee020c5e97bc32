test_that("nested, shared and frozen layers get their own weights from every container", {
  for (version in 2:3) {
    case <- paste0("nested", version)
    for (extension in c(".h5", ".keras")) {
      expect_keras_answers(read_model(keras_fixture(paste0(case, extension))), case)
    }
  }
  json <- keras_fixture("apart3.json")
  expect_keras_answers(read_model(json, checkpoint = keras_fixture("apart3.weights.h5")), "nested3")
  folder <- withr::local_tempdir()
  zip::unzip(keras_fixture("nested3.keras"), exdir = folder)
  expect_keras_answers(read_model(folder), "nested3")
})

test_that("weights that were saved apart go by order if their layers have other names", {
  renamed <- function(text) gsub('"head"', '"top"', text, fixed = TRUE)
  expect_keras_answers(read_edited_keras(renamed), "nested2")
})

test_that("layers and variables answer to their names", {
  path <- keras_fixture("nested2.h5")
  model <- read_model(readBin(path, "raw", file.size(path)))
  store <- model_variables(model)
  expect_equal(names(variable_collection(store, "trainable")), c(
    "inner/norm/gamma", "inner/norm/beta", "inner/hidden/kernel", "inner/hidden/bias",
    "head/kernel", "head/bias"
  ))
  x <- diag(3)
  frozen <- sweep(
    get_tensor(store, "frozen/kernel"), 2, get_tensor(store, "inner/frozen/bias"), "+"
  )
  expect_equal(predict(model, x, outputs = "inner/frozen"), frozen, tolerance = 1e-6)
  expect_equal(predict(model, x, outputs = "frozen"), frozen, tolerance = 1e-6)
  top <- read_model(path, inputs = "drop", outputs = "head")
  expect_equal(predict(top, predict(model, x, outputs = "inner@2")), predict(model, x))
  expect_error(predict(model, x, outputs = "haed"), "head", class = "thaw_argument_error")
})

test_that("a model takes the weights of its context", {
  context <- import_context(list(`head/kernel` = matrix(0, 3, 2), `head/bias` = c(1, 2)))
  model <- read_model(keras_fixture("nested2.h5"), context = context)
  expect_equal(predict(model, c(1, 2, 3)), matrix(c(1, 2), 1))
})

test_that("a fitted model is written as its own kind of file or as a SavedModel", {
  x <- matrix(sin(1:30), 10, 3)
  for (name in c("nested2.h5", "nested3.keras")) {
    source <- withr::local_tempfile(fileext = sub(".*[.]", ".", name))
    file.copy(keras_fixture(name), source)
    model <- read_model(source)
    unlink(source)
    tuned <- unserialize(serialize(fit(model, x, x[, 1:2], epochs = 3, learning_rate = 0.1), NULL))
    expect_gt(max(abs(predict(tuned, x) - predict(model, x))), 0.01)
    kept <- function(model) get_tensor(model_variables(model), "inner/frozen/kernel")
    expect_identical(kept(tuned), kept(model))
    expect_identical(predict(read_model(write_model(tuned, source)), x), predict(tuned, x))
    folder <- write_model(tuned, withr::local_tempfile())
    expect_equal(predict(read_model(folder), x), predict(tuned, x), tolerance = 1e-6)
  }
  expect_error(
    write_model(tuned, withr::local_tempfile(fileext = ".h5")), class = "thaw_argument_error"
  )
})

test_that("fit() has dropout and the file's penalties", {
  model <- read_edited_keras(identity)
  x <- matrix(sin(1:300), 100, 3)
  penalty <- 0.5 * sum(get_tensor(model_variables(model), "hidden/kernel")^2)
  still <- fit(
    model, x, predict(model, x),
    learning_rate = 0, batch_norm = "frozen", validation_data = list(x, predict(model, x))
  )
  expect_equal(fit_history(still)$val_loss, penalty, tolerance = 1e-5)
  expect_gt(fit_history(still)$loss, penalty + 0.001)
})

keras_callbacks <- list(
  Affine = function(inputs, name, state) {
    inputs[[1]]^state$power * state$weights[[1]] + state$weights[[2]]
  },
  Lambda = function(inputs, name, state) user_function(inputs, function(x) x + 1),
  cube = function(inputs, name, state) inputs[[1]]^3
)

test_that("callbacks supply custom layers, activations and Lambdas", {
  for (name in c("custom2.h5", "custom2.keras", "custom3.h5", "custom3.keras")) {
    model <- read_model(keras_fixture(name), callbacks = keras_callbacks)
    expect_keras_answers(model, sub("[.].*", "", name))
  }
  folder <- write_model(model, withr::local_tempfile())
  expect_keras_answers(read_model(folder, callbacks = keras_callbacks), "custom3")
})

test_that("a variable that a callback makes is listed with the file's", {
  one <- get_variable(variable_store(), "one", initializer = array(1))
  callbacks <- keras_callbacks
  callbacks$Lambda <- function(inputs, name, state) inputs[[1]] + one
  model <- read_model(keras_fixture("custom3.keras"), callbacks = callbacks)
  expect_identical(utils::tail(names(model_variables(model)), 1), "one")
  expect_keras_answers(model, "custom3")
})

test_that("without a callback the model loads, and a run that needs one says how to give it", {
  model <- read_model(keras_fixture("custom3.keras"), callbacks = keras_callbacks["Affine"])
  expect_equal(unsupported_ops(model), c("Lambda", "cube"))
  expect_equal(dim(predict(model, diag(3), outputs = "inner")), c(3, 2))
  error <- expect_error(predict(model, diag(3)), class = "thaw_unsupported_error")
  expect_match(conditionMessage(error), 'register_udf_deserialize_callback("Lambda"', fixed = TRUE)
  expect_match(conditionMessage(error), "plus")
  failing <- list(Affine = function(inputs, name, state) stop("no"))
  expect_error(
    read_model(keras_fixture("custom2.h5"), callbacks = failing), class = "thaw_udf_error"
  )
})

test_that("a reader gives the weights of any Keras file", {
  store <- model_variables(read_model(keras_fixture("nested2.h5")))
  weights <- lapply(stats::setNames(nm = names(store)), get_tensor, x = store)
  expect_identical(read_checkpoint(keras_fixture("nested2.keras")), weights)
  expect_setequal(names(checkpoint_reader(keras_fixture("apart2.h5"))), names(weights))
  expect_equal(variable_shapes(checkpoint_reader(keras_fixture("subclassed.keras")))[[1]], c(3, 2))

  reader <- checkpoint_reader(keras_fixture("nested2.h5"))
  expect_output(print(reader), "Keras file.*10 tensors")
  expect_null(get_tensor(reader, "none"))
  copy <- variable_store(reader)
  assign_variable(get_variable(copy, "head/bias"), c(7, 7))
  expect_equal(unique(restore_variables(copy, reader)$status), "restored")
  expect_identical(get_tensor(copy, "head/bias"), weights$`head/bias`)
  close(reader)
  expect_error(has_tensor(reader, "head/bias"), class = "thaw_unavailable_error")
})

test_that("weights alone, or weights that lie in another file, are refused", {
  expect_refused <- function(name, pattern) {
    expect_error(read_model(keras_fixture(name)), pattern, class = "thaw_format_error")
  }
  expect_refused("apart3.weights.h5", "no architecture")
  expect_refused("external.h5", "link to another file")
})
