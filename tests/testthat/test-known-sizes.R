# Node `y` is made of `x`, whose batch size is unknown, and of the parts of its shape.
batch_model <- function(...) {
  text_model(
    text_input("x", c(NA, 2, 3)),
    integers_node("zero", 0, NULL), integers_node("rest", -1, NULL), integers_node("two", 2, NULL),
    integers_node("from", 0), integers_node("one", 1), integers_node("to", 3),
    text_node("shape", "Shape", "x"),
    text_node(
      "batch", "StridedSlice", c("shape", "from", "one", "one"),
      "attr { key: 'shrink_axis_mask' value { i: 1 } }"
    ),
    text_node("others", "StridedSlice", c("shape", "one", "to", "one")),
    ...,
    options = list(outputs = "y")
  )
}

expect_batch_shape <- function(model, sizes) {
  expect_equal(model_outputs(model)$shape[[1]], c(NA, sizes))
  for (batch in c(4, 0)) {
    expect_equal(dim(run_model(model, list(x = array(1, c(batch, 2, 3))))$y), c(batch, sizes))
  }
}

test_that("a -1 in a reshape is worked out beside an unknown batch size", {
  model <- batch_model(
    text_node("sizes", "Pack", c("batch", "rest")),
    text_node("y", "Reshape", c("x", "sizes"))
  )
  expect_batch_shape(model, 6)
})

test_that("known sizes pass through arithmetic on a shape", {
  model <- batch_model(
    text_node("count", "Prod", c("others", "zero")),
    text_node("last", "GatherV2", c("shape", "two", "zero")),
    text_node("twice", "Mul", c("last", "two")),
    text_node("sizes", "Pack", c("batch", "count", "twice")),
    text_node("y", "Fill", c("sizes", "two"))
  )
  expect_batch_shape(model, c(6, 6))
})

test_that("an index that is out of range is an error that names the node", {
  model <- batch_model(text_node("y", "GatherV2", c("x", "two", "zero")))
  error <- expect_error(run_model(model, list(x = array(1, c(2, 2, 3)))), class = "thaw_error")
  expect_match(conditionMessage(error), "Index 2 is out of range")
  expect_equal(error$node, "y")
})
