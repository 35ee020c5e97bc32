test_that("branches, loops and lists of TensorFlow 2 give its answers", {
  expect_op_cases("control-flow", "^functions")
})

test_that("branches, loops and arrays of TensorFlow 1 give its answers", {
  expect_op_cases("control-flow", "^frames")
})

test_that("variables change in the order of control dependencies", {
  expect_op_cases("control-flow", "^state")
})

test_that("assignments and scatters give TensorFlow's answers", {
  expect_op_cases("control-flow", "Assign|Scatter")
})

# Counts from 0 to `n` by `step`.
counting_loop <- c(
  text_input("n", integer(), "DT_INT32"), text_input("step", integer(), "DT_INT32"),
  text_constant("zero", 0, dtype = "DT_INT32"),
  text_enter("inner_n", "n"), text_enter("inner_step", "step"),
  text_node("is_less", "Less", c("i/merge", "inner_n")),
  text_node("goes_on", "LoopCond", "is_less"),
  text_loop_variable("i", "zero", "sum"), text_node("sum", "Add", c("i", "inner_step"))
)

test_that("an endless loop can be interrupted, and the model runs on", {
  model <- text_model(counting_loop)
  run_briefly <- function() {
    setTimeLimit(elapsed = 0.2, transient = TRUE)
    on.exit(setTimeLimit())
    run_model(model, list(n = 1L, step = 0L), "i/exit")
  }
  expect_error(run_briefly(), gettext("reached elapsed time limit", domain = "R"), fixed = TRUE)
  expect_identical(run_model(model, list(n = 7L, step = 2L), "i/exit")[[1]], 8L)
})

test_that("a node inside a loop cannot be fetched", {
  expect_error(
    run_model(text_model(counting_loop), list(n = 1L, step = 1L), "sum"), "inside a loop",
    class = "thaw_argument_error"
  )
})

test_that("a loop's variable that cannot be computed harms only runs that need it", {
  nodes <- c(
    counting_loop, text_loop_variable("j", "zero", "odd"), text_node("odd", "Unheard", "j")
  )
  model <- text_model(nodes)
  inputs <- list(n = 3L, step = 1L)
  expect_identical(run_model(model, inputs, "i/exit")[[1]], 3L)
  expect_error(run_model(model, inputs, "j/exit"), "Unheard", class = "thaw_unsupported_error")
  expect_length(unsupported_ops(text_model(nodes, options = list(outputs = "i/exit"))), 0)
})

test_that("a loop's variable needs its input only in runs that need the variable", {
  model <- text_model(
    counting_loop, text_input("labels", integer(), "DT_INT32"),
    text_loop_variable("j", "labels", "more"), text_node("more", "Add", c("j", "i"))
  )
  inputs <- list(n = 3L, step = 1L)
  expect_identical(run_model(model, inputs, "i/exit")[[1]], 3L)
  expect_identical(run_model(model, c(inputs, labels = 10L), "j/exit")[[1]], 13L)
  expect_error(run_model(model, inputs, "j/exit"), "labels", class = "thaw_argument_error")
})

test_that("the oldest tensor arrays, whose flow starts as a constant, fill in a loop", {
  typed <- "attr { key: 'dtype' value { type: DT_INT32 } }"
  model <- text_model(
    counting_loop, text_node("array", "TensorArray", "n", typed), text_enter("handle", "array"),
    text_constant("start", 0), text_loop_variable("flow", "start", "write"),
    text_node("write", "TensorArrayWrite", c("handle", "i", "sum", "flow")),
    text_node("all", "TensorArrayPack", c("array", "flow/exit"), typed)
  )
  expect_identical(c(run_model(model, list(n = 50000L, step = 1L), "all")[[1]]), 1:50000)
})

branching <- c(
  text_input("x", integer()), text_constant("zero", 0),
  text_node("is_positive", "Greater", c("x", "zero")),
  text_node("switch", "Switch", c("x", "is_positive")),
  text_node("root", "Sqrt", "switch:1"), text_node("odd", "Unheard", "switch"),
  text_node("y", "Merge", c("odd", "root"))
)

test_that("only the branch that is taken runs", {
  model <- text_model(branching)
  expect_identical(run_model(model, list(x = 4), c("y", "y:1")), list(y = 2, `y:1` = 1L))
  expect_error(run_model(model, list(x = -4), "y"), "Unheard", class = "thaw_unsupported_error")
})

test_that("a node inside a branch can be fed, and fetched if the branch is taken", {
  model <- text_model(branching)
  expect_identical(run_model(model, list(x = 9), "root")$root, 3)
  expect_identical(run_model(model, list(x = -9, odd = 5), "y")$y, 5)
  expect_identical(run_model(model, list(x = 9, odd = 5, is_positive = TRUE), "root")$root, 3)
  expect_error(run_model(model, list(x = -9), "root"), "not taken", class = "thaw_argument_error")
  expect_error(run_model(model, list(x = 9, is_positive = FALSE), "root"), "not taken")
})

test_that("a failed assertion names its node and shows its data", {
  model <- text_model(
    branching, text_node("check", "Assert", c("is_positive", "x")),
    text_node("z", "Identity", c("x", "^check"))
  )
  expect_identical(run_model(model, list(x = 1), "z")$z, 1)
  error <- expect_error(run_model(model, list(x = -2.5), "z"), "[-2.5]", fixed = TRUE)
  expect_s3_class(error, "thaw_error")
  expect_identical(error$node, "check")
})

test_that("predict() carries state on, but leaves moving averages alone", {
  typed <- "attr { key: 'dtype' value { type: DT_FLOAT } }"
  model <- text_model(
    text_input("x", NA), text_constant("one", 1),
    text_node("calls", "VariableV2", attrs = typed), text_node("mean", "VariableV2", attrs = typed),
    text_node("start_calls", "Assign", c("calls", "one")),
    text_node("start_mean", "Assign", c("mean", "one")),
    text_node("count", "AssignAdd", c("calls", "one")),
    text_node("AssignMovingAvg", "AssignSub", c("mean", "one")),
    text_node("y", "Mul", c("x", "count", "^AssignMovingAvg")),
    options = list(outputs = "y")
  )
  run_model(model, targets = c("start_calls", "start_mean"))
  expect_equal(c(predict(model, 1), predict(model, 1)), c(2, 3))
  expect_identical(run_model(model, outputs = "mean")$mean, 1)
  run_model(model, list(x = 1))
  expect_identical(run_model(model, outputs = "mean")$mean, 0)
})
