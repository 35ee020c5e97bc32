test_that("requests for variables", {
  store <- variable_store(example_checkpoint())
  get_partitioned_variable(store, "rows", shape = 4, partitioner = partition_fixed(2))
  parts <- function(...) get_partitioned_variable(store, ...)
  expect_messages(
    get_variable(iris_model(), "hidden/kernel"),
    get_variable(store, "dense/kernl"),
    get_variable(store, "dense/kernl", reuse = "reuse_only"),
    get_variable(store, "dense/kernel", reuse = "create_only"),
    get_variable(store, "dense/kernel", shape = c(3, 4)),
    get_variable(store, "global_step"),
    get_variable(store, "new", c(2, 2)),
    get_variable(store, "new", "float", 2),
    get_variable(store, "rows"),
    parts("dense/kernel"),
    parts("rows", partitioner = partition_fixed(3)),
    parts("new", shape = 4),
    parts("new", shape = c(4, 4), partitioner = function(dtype, shape) c(2, 2)),
    parts("new", shape = 4, partitioner = partition_fixed(2, axis = 2))
  )
})

test_that("initializers and regularizers", {
  new <- function(...) get_variable(variable_store(), "new", ...)
  store <- variable_store()
  get_variable(store, "w", shape = 2, regularizer = identity)
  expect_messages(
    new(shape = 2, initializer = init_zeros),
    new(shape = 2, regularizer = regularize_l2),
    new(shape = 2, initializer = function(...) stop("Oops.")),
    new(shape = c(NA, 3), initializer = diag(2)),
    new(shape = 2, initializer = init_constant(1:3)),
    new(shape = 2, initializer = init_orthogonal()),
    new("int32", 2, init_uniform()),
    new("int32", 2, init_normal()),
    regularization_loss(store)
  )
})

test_that("variables and contexts", {
  store <- variable_store(example_checkpoint())
  kernel <- get_variable(store, "dense/kernel")
  swapped <- import_context()
  put_tensor(swapped, "layer_with_weights-0/kernel/.ATTRIBUTES/VARIABLE_VALUE", matrix(0, 8, 2),
             transpose = list(1:2))
  expect_messages(
    assign_variable(kernel, 0),
    assign_variable(kernel, NULL),
    kernel$shape <- 12,
    kernel[1, ],
    plot(get_variable(store, "words", "string", initializer = letters)),
    rename_variables(store, "dense/bias", "dense/kernel"),
    model_context(iris_model())[["hiden/kernel"]],
    iris_model(context = import_context(list("hidden/bias" = 1:8))),
    iris_model(context = import_context(list("hidden/bias" = c(1, 2)))),
    mtcars_model(context = swapped)
  )
})

test_that("graph values", {
  x <- graph_input("x", c(NA, 4))
  expect_messages(
    graph_input("x", c(-1, 4)),
    graph_op("matmul", x, x),
    graph_op("ReadFile", x),
    graph_op("MatMul", x),
    graph_op("MatMul", x, diag(3)),
    graph_op("MatMul", a = x, b = x),
    graph_op("Relu", x, name = "hidden"),
    x + NULL,
    x + graph_input("n", NA, "int32"),
    x[, 1],
    ifelse(x > 0, x, 0),
    pmax(x, 0),
    cummax(x),
    t(graph_input("cube", c(2, 2, 2))),
    build_model(x),
    build_model(list(y = x + graph_input("x", 4))),
    apply_model(iris_model(), list(measurements = graph_input("x", c(NA, 3))))
  )
})

test_that("loops and branches", {
  x <- graph_input("x", c(3, 2))
  expect_messages(
    graph_if(sum(x) > 0, function() x, function() x > 0),
    graph_if(x > 0, function() x, function() x),
    graph_scan(x, 0, function(state, x) state, axis = 3),
    graph_scan(list(x, t(x)), 0, function(state, x) state),
    graph_scan(x, 0, function(state, x) state),
    graph_scan(x, 0, function(state, x) list(state = list(state, state))),
    graph_scan(x, 0, function(state, x) list(state = x)),
    graph_scan(x, NULL, function(state, x) list(output = sum(x)), axis = 2)
  )
})

test_that("callbacks and user functions", {
  x <- graph_input("x", c(NA, 2))
  run <- function(...) evaluate(user_function(x, ...), x = diag(2))
  forward_only <- build_model(list(y = user_function(x, identity)))
  expect_messages(
    custom_model(function(inputs, name, state) stop("Oops.")),
    custom_model(function(inputs, name, state) tanh),
    custom_model(function(inputs, name, state) x),
    run(function(x) stop("Oops.")),
    run(function(x) list(x, x)),
    run(function(x) 1:3),
    model_gradients(forward_only, list(x = diag(2)), wrt = "x"),
    abort_in_native("Cube", simpleError("Oops."))
  )
})

test_that("converters", {
  convert <- function(layer) {
    local_converter("mine", ~ BiasAdd(MatMul(., Const), Const), layer)
    dense_model()
  }
  expect_messages(
    register_converter("mine", "MatMul", identity),
    register_converter("mine", ~ MatMul(., 1), identity),
    convert(function(node, context) sum(node$inputs[[1]])),
    convert(function(node, context) get_or_set_tensor(context, node))
  )
})
