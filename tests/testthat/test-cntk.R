fixture_names <- function() {
  grep("^udf-", dir(test_path("fixtures", "cntk")), invert = TRUE, value = TRUE)
}

test_that("models give CNTK's answers", {
  for (name in fixture_names()) {
    model <- read_model(cntk_fixture(name))
    for (run in cntk_runs(name)) {
      got <- run_model(model, run$inputs, names(run$outputs))
      expect_equal(got, run$outputs, tolerance = 1e-5, label = name)
    }
  }
})

test_that("models give CNTK's gradients", {
  for (name in fixture_names()) {
    model <- read_model(cntk_fixture(name))
    for (run in Filter(function(run) !is.null(run$of), cntk_runs(name))) {
      got <- model_gradients(model, run$inputs, run$of, names(run$gradients))
      expect_equal(got, run$gradients, tolerance = 1e-4, label = name)
    }
  }
})

test_that("an unchanged model is written as it was read", {
  path <- withr::local_tempfile()
  for (name in setdiff(dir(test_path("fixtures", "cntk")), "file-large-layout")) {
    write_model(read_model(cntk_fixture(name)), path)
    expect_identical(file_bytes(path), file_bytes(cntk_fixture(name)), label = name)
  }
})

test_that("a written model has the present parameters", {
  model <- read_model(cntk_fixture("file-large-layout"))
  for (variable in variable_collection(model_variables(model), "trainable")) {
    assign_variable(variable, as.array(variable) / 2)
  }
  path <- withr::local_tempfile()
  write_model(model, path)
  run <- cntk_runs("file-large-layout")[[1]]
  expect_identical(run_model(read_model(path), run$inputs), run_model(model, run$inputs))
  expect_false(isTRUE(all.equal(run_model(model, run$inputs), run$outputs, tolerance = 1e-3)))
})

test_that("a model survives serialize()", {
  model <- unserialize(serialize(read_model(cntk_fixture("layers-fold-forward")), NULL))
  run <- cntk_runs("layers-fold-forward")[[1]]
  expect_equal(predict(model, run$inputs$x), run$outputs$y, tolerance = 1e-5)
})

test_that("values go by name or by uid, and printing shows the names", {
  model <- cntk_model(
    cntk_input("Input1", 2, name = "x"),
    cntk_parameter("Parameter2", array(c(2, 3)), name = "scale"),
    cntk_function("F1", "ElementTimes", c("Input1", "Parameter2"), name = "scaled"),
    cntk_function("F2", "Negate", ".F1", name = "twice"),
    cntk_function("F3", "Negate", ".F2", name = "twice"),
    cntk_function("F4", "Negate", ".F3", name = "")
  )
  x <- matrix(1, 1, 2)
  expect_identical(model_outputs(model)$name, "F4_Output_0")
  expect_identical(predict(model, x, outputs = "scaled"), matrix(c(2, 3), 1))
  expect_identical(run_model(model, list(Input1 = x), "F2_Output_0")[[1]], matrix(c(-2, -3), 1))
  expect_identical(run_model(model, list(scaled = x))[[1]], -x)
  expect_identical(get_tensor(model_variables(model), "scale"), array(c(2, 3)))
  expect_error(predict(model, x, outputs = "twice"), "F2_Output_0", class = "thaw_argument_error")
  expect_error(predict(model, x, outputs = "scald"), "scaled", class = "thaw_argument_error")
  expect_output(print(model), "scale \\(Parameter2\\).*Named nodes: scaled, twice")
})

test_that("a checkpoint predicts without its labels, from either of its files", {
  path <- file.path(withr::local_tempdir(), "run.checkpoint")
  file.copy(cntk_fixture("checkpoint-adam"), path)
  state <- cntk_entries(list(Learners = list()))
  writeBin(state, paste0(path, ".ckp"))
  run <- cntk_runs("checkpoint-adam")[[1]]
  for (model in list(read_model(path), read_model(paste0(path, ".ckp")))) {
    expect_equal(predict(model, run$inputs$x), run$outputs$scores, tolerance = 1e-5)
    expect_named(predict(model, run$inputs), names(run$outputs), ignore.order = TRUE)
  }
  frame <- rlang::set_names(as.data.frame(run$inputs$x), letters[1:4])
  model <- read_model(path, features = letters[1:4])
  expect_equal(predict(model, rev(frame)), run$outputs$scores, tolerance = 1e-5)
  expect_error(read_model(state), "trainer", class = "thaw_format_error")
})

test_that("a model whose only output is a loss predicts what that scores", {
  model <- cntk_model(
    cntk_input("target", 1), cntk_input("x", 1), cntk_parameter("w", array(3)),
    cntk_function("fitted", "ElementTimes", c("x", "w")),
    cntk_function("loss", "SquaredError", c(".fitted", "target"))
  )
  expect_identical(predict(model, matrix(1:2)), matrix(c(3, 6)))
  expect_identical(predict(model, list(x = matrix(1:2), target = matrix(c(3, 4)))), 4)
})

test_that("a damaged file is refused", {
  bytes <- file_bytes(cntk_fixture("layers-fold-forward"))
  expect_error(read_model(bytes[1:5000]), "cut short", class = "thaw_format_error")
  expect_error(
    read_model(utils::head(file_bytes(cntk_fixture("file-large-layout")), -1)),
    class = "thaw_format_error"
  )
  x <- cntk_input("x", 2)
  expect_error(cntk_model(x, cntk_function("y", "Tanh", "z")), "`z`", class = "thaw_format_error")
  expect_error(
    cntk_model(x, x, cntk_function("y", "Tanh", "x")), "Two", class = "thaw_format_error"
  )
  short <- cntk_parameter("w", structure(1:3, dim = NULL))
  expect_error(
    cntk_model(short, cntk_function("y", "Tanh", "w")), "3 values", class = "thaw_format_error"
  )
  expect_error(
    cntk_model(x, cntk_function("y", "Combine", ".y")), "itself", class = "thaw_format_error"
  )
})

test_that("a legacy file is named as one", {
  bytes <- iconv("BCN", "UTF-8", "UTF-16LE", toRaw = TRUE)[[1]]
  expect_error(read_model(c(bytes, raw(40))), "BrainScript", class = "thaw_unsupported_error")
})

test_that("an unknown operator is listed, and harms only the runs that need it", {
  model <- cntk_model(
    cntk_input("x", 2), cntk_function("known", "Negate", "x"),
    cntk_function("eye", "EyeLikeOp", ".known"), cntk_function("y", "Unknown", ".eye")
  )
  expect_identical(unsupported_ops(model), c("EyeLikeOp", "op 200"))
  expect_error(predict(model, diag(2)), class = "thaw_unsupported_error")
  expect_identical(predict(model, diag(2), outputs = "known"), -diag(2))
})
