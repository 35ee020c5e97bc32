dense_topology <- ~ BiasAdd(MatMul(., Const), Const)

# `...` go to get_or_set_tensor() for the kernel.
dense_layer <- function(..., transpose_b = FALSE) {
  function(node, context) {
    product <- node$inputs[[1]]
    kernel <- get_or_set_tensor(context, product$inputs[[2]], ...)$weight
    bias <- get_or_set_tensor(context, node$inputs[[2]])$weight
    graph_op("MatMul", product$inputs[[1]], kernel, transpose_b = transpose_b) + bias
  }
}

# The names of the nodes at which a topology matches, in a model that `read` gives.
matches_of <- function(topology, read) {
  seen <- character()
  local_converter("spy", topology, function(node, context) {
    seen <<- c(seen, node$name)
    NULL
  })
  force(read)
  seen
}

test_that("a user's dense converter gives TensorFlow's answers", {
  local_converter("dense", dense_topology, dense_layer())
  model <- iris_model()
  expect_length(model$edits, 2)
  got <- predict(round_trip(model), iris_matrix())
  expect_equal(got, tensorflow_answer("iris"), tolerance = 1e-4)
})

test_that("a layer gets nodes for ops, and graph values for wildcards", {
  root <- NULL
  local_converter("spy", dense_topology, function(node, context) {
    root <<- node
    NULL
  })
  expect_equal(predict(dense_model(), dense_input), dense_answer)
  product <- root$inputs[[1]]
  expect_equal(c(root$name, product$name), c("y", "product"))
  expect_equal(c(root$op, product$op), c("BiasAdd", "MatMul"))
  expect_null(product$inputs[[1]]$op)
  expect_equal(product$inputs[[1]]$shape, c(NA, 3))
  expect_equal(product$inputs[[2]]$name, "kernel")
  expect_equal(round_trip(product)$inputs[[2]]$attrs$value, dense_kernel)
})

test_that("patterns have wildcards, choices and bare ops", {
  joined <- function() {
    text_model(
      text_input("x", 2), text_const("axis", 0, "DT_INT32"), text_node("r", "Relu", "x"),
      text_node("two", "ConcatV2", c("r", "x", "axis")),
      text_node("three", "ConcatV2", c("x", "x", "r", "axis"))
    )
  }
  expect_equal(matches_of(~ ConcatV2(..., Const), joined()), c("two", "three"))
  expect_equal(matches_of(~ ConcatV2(., ., .), joined()), "two")
  expect_equal(matches_of(~ ConcatV2(., ..., Relu(.), .), joined()), "three")
  expect_equal(matches_of(~ ConcatV2(Tanh | Relu, ...), joined()), "two")
  expect_equal(matches_of(~ (Relu | ConcatV2)(...), joined()), c("r", "two", "three"))
  expect_equal(matches_of(~ Relu(), joined()), character())
  expect_equal(matches_of(~ BiasAdd(MatMul(., Identity(Const)), Const), dense_model()), "y")
})

test_that("a malformed topology is refused when it is registered", {
  bad <- list(
    ~., ~ MatMul(a = .), ~ Add(1, .), ~ . + Const, ~ Pack(..., ...),
    y ~ Relu(.), "Relu(.)", ~ .(Const)
  )
  for (topology in bad) {
    expect_error(register_converter("bad", topology, identity), class = "thaw_argument_error")
  }
  expect_error(register_converter("bad", ~ Relu(.)), class = "thaw_argument_error")
  expect_false("bad" %in% converters()$name)
})

test_that("larger patterns come first, and a user's before a built-in one", {
  called <- character()
  noting <- function(name, layer) {
    function(node, context) {
      called <<- c(called, name)
      layer(node, context)
    }
  }
  local_converter("small", ~ MatMul(., Const), noting("small", function(...) NULL))
  local_converter("large", dense_topology, noting("large", dense_layer()))
  listed <- converters()
  expect_equal(listed$topology[listed$name == "large"], "BiasAdd(MatMul(., Const), Const)")
  wanted <- c("large", "builtin_dense", "small", "builtin_dense_without_bias")
  expect_equal(intersect(listed$name, wanted), wanted)
  dense_model()
  expect_equal(called, "large")

  # An inner node that something else uses is offered in its turn.
  model <- dense_model(text_node("z", "Neg", "product"))
  expect_equal(called, c("large", "large", "small"))
  expect_equal(run_model(model, list(x = dense_input), "z")$z, -dense_input %*% dense_kernel)
})

test_that("inner nodes can still be used, fetched and fed", {
  local_converter("shift", dense_topology, function(node, context) node$inputs[[1]] + 1)
  model <- dense_model()
  product <- dense_input %*% dense_kernel
  got <- run_model(model, list(x = dense_input), c("y", "product"))
  expect_equal(got, list(y = product + 1, product = product))
  expect_equal(names(model_variables(model)), "kernel")

  local_converter("shift", dense_topology, dense_layer())
  expect_equal(run_model(dense_model(), list(product = matrix(0, 1, 2)))$y, t(dense_bias))
})

test_that("converters run after the cut, and inside functions", {
  expect_length(matches_of(dense_topology, dense_model(options = list(inputs = "product"))), 0)
  expect_length(matches_of(dense_topology, dense_model(options = list(outputs = "product"))), 0)
  before <- predict(mtcars_model(), mtcars)
  local_converter("product", ~ MatMul(., .), function(node, context) {
    do.call(graph_op, c(node$op, node$inputs, node$attrs))
  })
  model <- mtcars_model()
  expect_true(all(nzchar(vapply(model$edits, `[[`, "", "graph"))) && length(model$edits) > 0)
  expect_close(predict(round_trip(model), mtcars), before)
})

test_that("a converter can supply an op that thaw lacks", {
  local_converter("widen", ~ Widen(.), function(node, context) {
    x <- node$inputs[[1]]
    graph_op("MatMul", x, matrix(1, x$shape[[2]], x$shape[[2]] + 1))
  })
  model <- text_model(
    text_input("x", c(NA, 1)), text_node("a", "Widen", "x"), text_node("b", "Widen", "a")
  )
  expect_equal(predict(model, matrix(1)), matrix(2, 1, 3))
})

test_that("a transposed weight is swapped back for other nodes", {
  layer <- dense_layer(transpose = list(c(1, 2)), transpose_b = TRUE)
  local_converter("dense", dense_topology, layer)
  model <- round_trip(dense_model(text_node("other", "MatMul", c("x", "kernel"))))
  entry <- model_context(model)[["kernel"]]
  expect_equal(list(as.array(entry$weight), entry$transpose), list(t(dense_kernel), list(c(1, 2))))
  assign_variable(entry$weight, 2 * t(dense_kernel))
  product <- dense_input %*% dense_kernel
  expect_equal(
    run_model(model, list(x = dense_input), c("y", "other")),
    list(y = dense_answer + product, other = 2 * product)
  )
})

test_that("a converted graph is written with its own outputs and weights", {
  layer <- dense_layer(transpose = list(c(1, 2)), transpose_b = TRUE)
  local_converter("dense", dense_topology, layer)
  path <- withr::local_tempfile(fileext = ".pbtxt")
  write_model(dense_model(), path)
  register_converter("dense", NULL)
  model <- read_model(path)
  expect_equal(predict(model, dense_input), dense_answer)
  expect_equal(get_tensor(model_variables(model), "kernel"), dense_kernel)
})

test_that("a transform is applied once, and may change the shape", {
  layer <- dense_layer(f = function(w) 2 * t(w), transpose_b = TRUE)
  local_converter("dense", dense_topology, layer)
  context <- import_context()
  for (i in 1:2) {
    model <- dense_model(options = list(context = context))
    expect_equal(predict(model, dense_input), dense_answer + dense_input %*% dense_kernel)
    expect_equal(run_model(model, outputs = "kernel")$kernel, dense_kernel)
  }
})

test_that("raw constants are decoded in the byte order that is asked for", {
  big <- list(byte_order = "big")
  expect_equal(predict(dense_model(endian = "big", options = big), dense_input), dense_answer)
  local_converter("dense", dense_topology, dense_layer())
  expect_equal(predict(dense_model(endian = "big", options = big), dense_input), dense_answer)
  local_converter("dense", dense_topology, dense_layer(byte_order = "big"))
  expect_equal(predict(dense_model(endian = "big"), dense_input), dense_answer)
  local_converter("dense", dense_topology, dense_layer(byte_order = "little"))
  expect_equal(predict(dense_model(endian = "little", options = big), dense_input), dense_answer)
})

test_that("a layer that fails or does not fit names the converter and the node", {
  layers <- list(
    function(node, context) stop("broken"),
    function(node, context) node$inputs[[1]]$inputs[[1]],
    function(node, context) node$inputs[[1]] > 0,
    function(node, context) node + 1,
    function(node, context) mean,
    function(node, context) get_or_set_tensor(context, node)$weight
  )
  for (layer in layers) {
    local_converter("mine", dense_topology, layer)
    error <- expect_error(dense_model(), "`mine`, at node `y`", class = "thaw_udf_error")
    expect_equal(c(error$converter, error$node), c("mine", "y"))
  }
  expect_no_leak(try(dense_model(), silent = TRUE))
  local_converter("mine", dense_topology, interrupt_r)
  expect_no_leak(tryCatch(dense_model(), interrupt = identity))
})
