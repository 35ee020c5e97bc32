weights_of <- function(model, key = "global") {
  names(variable_collection(model_variables(model), key))
}

test_that("a constant that feeds two layers is one weight", {
  model <- dense_model(text_node("other", "MatMul", c("x", "kernel")))
  expect_equal(weights_of(model), c("kernel", "bias"))
  assign_variable(model_context(model)[["kernel"]]$weight, 0 * dense_kernel)
  got <- run_model(model, list(x = matrix(1, 1, 3)), c("y", "other"))
  expect_equal(got, list(y = t(dense_bias), other = matrix(0, 1, 2)))
})

test_that("kernels, embeddings and statistics are claimed, and not shapes, axes or epsilons", {
  window <- text_attrs(strides = "list { i: [1, 1, 1, 1] }", padding = "s: 'SAME'")
  vectors <- c("gamma", "beta", "mean", "variance", "gamma2", "beta2", "mean2", "variance2")
  model <- text_model(
    text_input("ids", NA, "DT_INT32"),
    text_const("table", diag(2)), text_const("axis", 0, "DT_INT32"),
    text_const("shape", c(-1, 1, 1, 2), "DT_INT32"), text_const("epsilon", 0.001),
    text_const("filter", array(1, c(1, 1, 2, 2))), text_const("depthwise", array(1, c(1, 1, 2, 1))),
    vapply(vectors, text_const, "", c(1, 2)),
    text_node("embedded", "GatherV2", c("table", "ids", "axis")),
    text_node("image", "Reshape", c("embedded", "shape")),
    text_node("conv", "Conv2D", c("image", "filter"), window),
    text_node("deep", "DepthwiseConv2dNative", c("conv", "depthwise"), window),
    text_node("fused", "FusedBatchNormV3", c("deep", vectors[1:4])),
    text_node("add", "AddV2", c("variance2", "epsilon")), text_node("root", "Rsqrt", "add"),
    text_node("scale", "Mul", c("root", "gamma2")), text_node("scaled", "Mul", c("fused", "scale")),
    text_node("moved", "Mul", c("mean2", "scale")), text_node("shift", "Sub", c("beta2", "moved")),
    text_node("y", "AddV2", c("scaled", "shift"))
  )
  expect_setequal(weights_of(model), c("table", "filter", "depthwise", vectors))
  expect_setequal(
    setdiff(weights_of(model), weights_of(model, "trainable")),
    c("mean", "variance", "mean2", "variance2")
  )
})

test_that("a graph that has variables keeps its constants", {
  model <- dense_model(text_variable("v"), text_node("z", "Mul", c("y", "v")))
  expect_equal(weights_of(model), "v")
})

test_that("a user's strided slice agrees with the built-in one", {
  masks <- text_attrs(
    begin_mask = "i: 1", end_mask = "i: 1", new_axis_mask = "i: 2", ellipsis_mask = "i: 4",
    shrink_axis_mask = "i: 8"
  )
  sliced <- function() {
    text_model(
      text_input("x", c(3, 2, 4)),
      text_const("begin", c(0, 0, 0, -2), "DT_INT32"),
      text_const("end", c(0, 0, 0, -1), "DT_INT32"),
      text_const("strides", c(-2, 1, 1, 1), "DT_INT32"),
      text_node("y", "StridedSlice", c("x", "begin", "end", "strides"), masks)
    )
  }
  x <- array(1:24, c(3, 2, 4))
  answer <- list(y = array(x[c(3, 1), , 3], c(2, 1, 2)))
  expect_equal(run_model(sliced(), list(x = x)), answer)
  expect_length(weights_of(sliced()), 0)

  local_converter("slice", ~ StridedSlice(., Const, Const, Const), function(node, context) {
    bounds <- lapply(node$inputs[-1], function(x) as.array(get_or_set_tensor(context, x)$weight))
    do.call(graph_op, c("StridedSlice", node$inputs[1], bounds, node$attrs))
  })
  model <- sliced()
  expect_length(model$edits, 1)
  expect_equal(run_model(model, list(x = x)), answer)
})

test_that("a weight is followed into a function", {
  model <- text_model(
    text_input("x", c(NA, 3)), text_const("kernel", dense_kernel),
    text_node("y", "PartitionedCall", c("x", "kernel"), text_attrs(f = "func { name: 'layer' }")),
    "library { function { signature { name: 'layer' output_arg { name: 'y' type: DT_FLOAT }",
    "input_arg { name: 'x' type: DT_FLOAT } input_arg { name: 'w' type: DT_FLOAT } }",
    "node_def { name: 'bias' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT",
    "tensor_shape { dim { size: 2 } } float_val: [10, 20] } } } }",
    "node_def { name: 'product' op: 'MatMul' input: 'x' input: 'w' }",
    "node_def { name: 'sum' op: 'BiasAdd' input: 'product:product:0' input: 'bias:output:0' }",
    "ret { key: 'y' value: 'sum:output:0' } } }"
  )
  expect_equal(weights_of(model), c("kernel", "layer/bias"))
  put_tensor(model_context(model), "layer/bias", dense_bias + 1)
  expect_equal(predict(model, dense_input), dense_answer + 1)
})

test_that("a weight is followed into a loop", {
  model <- frame_model(text_node("stepped", "MatMul", c("value", "weight")))
  expect_equal(weights_of(model), "kernel")
  put_tensor(model_context(model), "kernel", 3 * diag(2))
  expect_equal(predict(model, diag(2)), 9 * diag(2))
})

test_that("weights are found by their use, however the formula is spelled", {
  vectors <- vapply(c("a", "b", "c", "d"), text_const, "", c(1, 2))
  found <- function(...) {
    model <- text_model(
      text_input("x", c(NA, 2)), text_const("w", diag(2)), vectors, text_const("epsilon", 0.1),
      text_node("h", "MatMul", c("x", "w")), text_node("r", "Relu", "h"), ...,
      options = list(outputs = "y")
    )
    trained <- weights_of(model, "trainable")
    list(sort(setdiff(trained, "w")), sort(setdiff(weights_of(model), trained)))
  }
  for (order in list(1:2, 2:1)) {
    binary <- function(name, op, inputs) text_node(name, op, inputs[order])
    expect_equal(
      found(binary("s", "Mul", c("r", "a")), binary("y", "AddV2", c("s", "b"))),
      list(c("a", "b"), character())
    )
    by_hand <- c(
      text_node("centered", "Sub", c("h", "c")), binary("sum", "AddV2", c("d", "epsilon")),
      text_node("root", "Sqrt", "sum"), text_node("normal", "RealDiv", c("centered", "root")),
      binary("scaled", "Mul", c("normal", "a")), binary("y", "AddV2", c("scaled", "b"))
    )
    expect_equal(found(by_hand), list(c("a", "b"), c("c", "d")))
    folded <- c(
      binary("sum", "AddV2", c("d", "epsilon")), text_node("root", "Rsqrt", "sum"),
      binary("factor", "Mul", c("root", "a")), binary("scaled", "Mul", c("h", "factor")),
      binary("moved", "Mul", c("c", "factor")), text_node("shift", "Sub", c("b", "moved")),
      binary("y", "AddV2", c("scaled", "shift"))
    )
    expect_equal(found(folded), list(c("a", "b"), c("c", "d")))
  }
  # What scales the input belongs to no layer.
  expect_equal(
    found(text_node("s", "Mul", c("x", "a")), text_node("y", "MatMul", c("s", "w"))),
    list(character(), character())
  )
})
