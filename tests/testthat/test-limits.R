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

test_that("a constant that is only claimed to be large is not filled when it is read", {
  expect_error(
    run_model(text_model(claimed_constant("huge")), outputs = "huge"), class = "thaw_limit_error"
  )
  beyond <- claimed_constant("huge", "dim { size: 2000000000 } dim { size: 2000000000 }")
  expect_error(text_model(beyond), class = "thaw_limit_error")

  content <- "dtype: DT_FLOAT float_val: [1, 2, 3]"
  model <- text_model(claimed_constant("long", "dim { size: 300000 } dim { size: 2 }", content))
  expected <- rbind(c(1, 2), matrix(3, 299999, 2))
  expect_identical(run_model(model, outputs = "long")$long, expected)
})

test_that("a variable that is only claimed to be large is refused", {
  prefix <- local_prefix()
  write_checkpoint(list(v = diag(2)), prefix)
  read <- function(shape, ...) {
    attrs <- text_attrs(dtype = "type: DT_FLOAT", shape = paste("shape {", shape, "}"))
    text_model(
      text_node("v", "VarHandleOp", attrs = attrs),
      text_node("y", "ReadVariableOp", "v", text_attrs(dtype = "type: DT_FLOAT")),
      options = list(outputs = "y", ...)
    )
  }
  expect_error(run_model(read(huge_shape)), class = "thaw_unavailable_error")
  expect_error(read(huge_shape, checkpoint = prefix), class = "thaw_shape_error")
  expect_error(read(strrep("dim { size: 2000000000 }", 3)), class = "thaw_limit_error")
})
