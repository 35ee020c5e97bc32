# The lists that R passes to C. Each test spoils one on its way there.

misspell <- function(x, name) `names<-`(x, replace(names(x), names(x) == name, paste0(name, "_")))

doubling_model <- function() {
  weight <- get_variable(variable_store(), "w", initializer = array(2))
  build_model(list(y = graph_input("x", c(NA, 1)) * weight))
}

# Runs `code` while the package's function `name` gives `change()` of its usual result.
with_spoilt <- function(name, change, code) {
  usual <- get(name, asNamespace("thaw"))
  utils::assignInNamespace(name, function(...) change(usual(...)), "thaw")
  on.exit(utils::assignInNamespace(name, usual, "thaw"))
  code
}

expect_refused <- function(code, field, problem) {
  message <- paste0("Field `", field, "` .* is ", problem)
  expect_error(code, message, class = "thaw_argument_error")
}

test_that("a trainer refuses a field that is misspelt, missing or of the wrong type", {
  train <- function(name, change) {
    with_spoilt(name, change, fit(doubling_model(), cbind(1:2), cbind(1:2), loss = "huber"))
  }
  spoil_objective <- function(change) {
    train("objective_specs", function(x) replace(x, "objective", list(change(x$objective))))
  }
  expect_s3_class(spoil_objective(identity), "thaw_model")
  expect_refused(spoil_objective(function(x) misspell(x, "target")), "target_", "unknown")
  expect_refused(spoil_objective(function(x) x[names(x) != "loss"]), "loss", "missing")
  expect_refused(spoil_objective(function(x) replace(x, "factor", "1")), "factor", "not")
  expect_refused(train("new_loss", function(x) x[names(x) != "delta"]), "delta", "missing")
  expect_refused(train("subgraph", function(x) misspell(x, "feeds")), "feeds", "missing")
  expect_refused(train("plan_optimizer", function(x) misspell(x, "states")), "states_", "unknown")
  expect_refused(train("engine_settings", function(x) misspell(x, "use_ema")), "use_ema_", "unk")
  expect_refused(train("engine_settings", function(x) x[names(x) != "beta_2"]), "beta_2", "missing")
})

test_that("a prepared call refuses a field that is misspelt or missing", {
  run <- function(name, change) with_spoilt(name, change, predict(doubling_model(), cbind(3)))
  expect_equal(as.vector(run("new_call", identity)), 6)
  expect_refused(run("new_call", function(x) misspell(x, "decode")), "decode_", "unknown")
  expect_refused(run("new_call", function(x) x[names(x) != "mode"]), "mode", "missing")
})

test_that("a graph's node refuses a field that is misspelt or missing", {
  node <- list(name = "x", op = "Placeholder", attrs = list(dtype = "int32"), kinds = "type")
  expect_refused(.Call(c_graph_infer, misspell(node, "attrs"), list()), "attrs_", "unknown")
  expect_refused(.Call(c_graph_infer, node[-2], list()), "op", "missing")
  expect_refused(.Call(c_graph_type, list(dtype = "int32")), "shape", "missing")
})
