# Models of every kind, each with what makes it hard to save, for the tests and for
# tools/fixtures/stored_form.R. A case is a `model` and its `input`. The folder `files` may then go.
travelling_cases <- function(files) {
  place <- function(path) {
    file.copy(path, files, recursive = TRUE, copy.mode = FALSE)
    file.path(files, basename(path))
  }
  flowers <- unname(as.matrix(iris[c(1, 51, 101), 1:4]))
  frozen <- read_model(place(example_path("iris.pb")))
  assign_variable(get_variable(model_variables(frozen), "logits/bias"), c(0, 1, 2))
  x <- graph_input("x", c(NA, 4))
  inner <- apply_model(frozen, stats::setNames(list(x), model_inputs(frozen)$name))[[1]]
  scale <- get_partitioned_variable(
    variable_store(), "scale",
    shape = 3, initializer = c(1, 2, 3), partitioner = function(dtype, shape) 2
  )

  cases <- list(
    frozen = list(frozen, flowers),
    saved_model = list(read_model(place(example_path("mtcars"))), mtcars[1:3, ]),
    tables = list(read_model(place(test_path("fixtures", "tables"))), list(word = c("red", "?"))),
    closure = list(closure_model(place(example_path("scaled-tanh"))), flowers),
    converted = list(converted_model(), dense_input),
    cntk = list(read_model(place(example_path("lstm.cntk"))), list(matrix(0.5, 4, 3))),
    built = list(build_model(list(y = inner * scale)), flowers),
    fitted = list(fit(frozen, flowers, diag(3), shuffle = FALSE), flowers),
    weightless = list(build_model(list(y = tanh(x))), flowers),
    keras = list(read_model(place(example_path("iris.keras"))), flowers)
  )
  lapply(cases, stats::setNames, c("model", "input"))
}

# The closure's environment is its own, so that the test's is not saved with it.
closure_model <- function(path) {
  callback <- function(inputs, name, state) {
    forward <- function(x) scale * tanh(x)
    environment(forward) <- list2env(list(scale = state$alpha), parent = baseenv())
    user_function(inputs, utils::removeSource(forward))
  }
  read_model(path, callbacks = list(ScaledTanh = callback))
}

converted_model <- function() {
  local_converter("swapped", ~ MatMul(., Const), function(node, context) {
    kernel <- get_or_set_tensor(context, node$inputs[[2]], transpose = list(c(1, 2)))$weight
    2 * graph_op("MatMul", node$inputs[[1]], kernel, transpose_b = TRUE)
  })
  text_model(
    text_input("x", c(NA, 3)), text_const("kernel", dense_kernel),
    text_node("y", "MatMul", c("x", "kernel"))
  )
}

# It names nothing of thaw's, so it can run where thaw is not loaded.
predict_case <- function(case) stats::predict(case$model, case$input)
environment(predict_case) <- baseenv()
