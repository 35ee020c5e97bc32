# 32 GB of floats, in a few bytes.
huge_shape <- "dim { size: 2000000000 } dim { size: 4 }"

claimed_constant <- function(name, shape = huge_shape, content = "dtype: DT_FLOAT float_val: 1") {
  text_node(name, "Const", attrs = paste(
    "attr { key: 'value' value { tensor {", content, "tensor_shape {", shape, "} } } }"
  ))
}

test_that("a claimed size costs nothing until a run needs it, and is then refused", {
  model <- text_model(
    claimed_constant("huge"), claimed_constant("one", shape = ""),
    integers_node("sizes", c("2000000000", "4")), text_node("filled", "Fill", c("sizes", "one")),
    options = list(outputs = "one")
  )
  expect_equal(run_model(model, outputs = "one")$one, 1)
  expect_error(run_model(model, outputs = "huge"), "thaw.max_memory", class = "thaw_limit_error")
  expect_error(run_model(model, outputs = "filled"), "thaw.max_memory", class = "thaw_limit_error")
})

test_that("an option sets the limit on memory, which counts all that a call holds", {
  # Each sum takes 4 MB, and the last node needs them all.
  sums <- paste0("sum", 1:8)
  model <- text_model(
    text_input("x", NA), integers_node("axis", 0, dims = integer()),
    unlist(Map(text_node, sums, "Cumsum", lapply(c("x", sums[-8]), c, "axis"))),
    text_node("y", "ConcatV2", c(sums, "axis")), text_node("top", "Max", c("y", "axis"))
  )
  run <- function() run_model(model, list(x = numeric(1e6)), "top")$top
  .Call(c_live_blocks) # Drops the spare buffers.
  withr::local_options(thaw.max_memory = 2e7)
  expect_error(run(), class = "thaw_limit_error")
  options(thaw.max_memory = Inf)
  expect_equal(run(), 0)
  options(thaw.max_memory = "plenty")
  expect_error(run(), "thaw.max_memory", class = "thaw_argument_error")
})

test_that("a result must fit the limit as an R array too", {
  model <- text_model(claimed_constant("flags", "dim { size: 4000000 }", "dtype: DT_BOOL"))
  withr::local_options(thaw.max_memory = 1e7)
  expect_error(run_model(model, outputs = "flags"), "R array", class = "thaw_limit_error")
})
