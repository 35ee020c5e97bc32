# Random graphs. Each step is a function from a matrix with four columns to another, and a second
# such value that was made earlier.

op <- graph_op
row_count <- function(x) op("GatherV2", op("Shape", x), 0L, 0L)
flip <- function(x) op("Transpose", x, ints(1, 0))
reshape <- function(x, ...) op("Reshape", x, ints(...))

within_rows <- list(
  function(x, y) tanh(x) + y,
  function(x, y) op("MatMul", x, random_array(4, 4) / 2),
  function(x, y) flip(op("MatMul", random_array(4, 4) / 2, x, transpose_b = TRUE)),
  function(x, y) x - op("Mean", y, 1L, keep_dims = TRUE),
  function(x, y) flip(op("Cumsum", flip(x), 0L)),
  function(x, y) reshape(op("Softmax", reshape(x, -1, 2)), -1, 4),
  function(x, y) flip(reshape(sin(reshape(flip(x), -1)), 4, -1)),
  function(x, y) op("Reshape", reshape(x, -1, 2, 2), op("Pack", list(row_count(y), 4L))),
  function(x, y) op("Split", 0L, op("ConcatV2", list(x, y), 0L), num_split = 2L)[[2]] * x,
  function(x, y) op("GatherV2", op("ConcatV2", list(x, y), 1L), ints(sample(0:7, 4)), 1L),
  function(x, y) {
    products <- op("BatchMatMulV2", reshape(x, -1, 2, 2), reshape(tanh(y), -1, 2, 2))
    reshape(products, -1, 4)
  },
  function(x, y) {
    step <- function(state, x) list(state = tanh(state + x))
    graph_scan(op("Pack", list(x, y), axis = 1L), y, step, axis = 2)$state
  }
)

across_rows <- list(
  function(x, y) x - op("Mean", y, 0L),
  function(x, y) op("Cumsum", x, 0L),
  function(x, y) op("ReverseV2", x, ints(0)) + y,
  function(x, y) x / op("Cast", row_count(y), DstT = "float32"),
  function(x, y) reshape(flip(x), -1, 4),
  function(x, y) flip(reshape(x, 4, -1)),
  function(x, y) flip(op("Softmax", flip(x))),
  function(x, y) op("MatMul", op("Softmax", op("MatMul", x, y, transpose_b = TRUE)), y),
  function(x, y) graph_if(op("Greater", row_count(x), 5L), function() x, function() x + 1),
  function(x, y) {
    step <- function(state, x) list(state = state / 2 + x, output = state + x)
    graph_scan(x, array(0, 4), step, axis = 1)$output
  }
)

# One chain of steps, which may use any earlier value too. At most one of them looks across rows.
random_model <- function(mixes) {
  steps <- sample(within_rows, sample(2:6, 1), replace = TRUE)
  if (mixes) steps[sample(length(steps), 1)] <- sample(across_rows, 1)
  values <- list(graph_input("b", c(NA, 4)), graph_input("a", c(NA, 4)))
  for (step in steps) {
    values <- c(values, list(step(values[[length(values)]], sample(values, 1)[[1]])))
  }
  build_model(list(y = values[[length(values)]] + values[[1]]))
}

test_that("predict() equals run_model() on random graphs, at any batch size", {
  for (seed in 1:60) {
    withr::local_seed(seed)
    mixes <- seed %% 2 == 0
    model <- random_model(mixes)
    inputs <- list(a = random_array(12, 4), b = random_array(12, 4))
    label <- paste("seed", seed)
    verdict <- if (mixes) "mixed" else "independent"
    expect_identical(find_rows(model, inputs)$rows, verdict, info = label)

    incomplete <- sample(12, 2)
    with_na <- inputs
    with_na$a[incomplete, 1] <- NA
    whole <- run_model(model, inputs)$y
    # Rows that are independent are dropped. Otherwise the graph carries the NA where it will.
    carried <- replace(whole, row(whole) %in% incomplete, NA)
    if (mixes) carried <- run_model(model, with_na)$y
    for (size in list(NULL, 1, sample(2:11, 1))) {
      expect_equal(predict(model, inputs, batch_size = size), whole, tolerance = 1e-4, info = label)
      predicted <- predict(model, with_na, batch_size = size)
      expect_equal(predicted, carried, tolerance = 1e-4, info = label)
    }
  }
})

# Ops with any axes and sizes. `x` and `y` are a graph value with its `dim` in a batch of six rows.
any_axis <- function(x) sample(length(x$dim), 1) - 1L
coin <- function() sample(c(TRUE, FALSE), 1)
size_at <- function(x, axis) op("GatherV2", op("Shape", x$value), axis, 0L)
arbitrary_steps <- list(
  function(x, y) x$value + y$value,
  function(x, y) x$value * array(sample(c(1, 1, 2), 1)^seq_len(prod(x$dim)), x$dim),
  function(x, y) op("Transpose", x$value, ints(sample(length(x$dim)) - 1)),
  function(x, y) op("Sum", x$value, any_axis(x), keep_dims = coin()),
  function(x, y) op("Cumsum", x$value, any_axis(x)),
  function(x, y) op("ExpandDims", x$value, any_axis(x)),
  function(x, y) op("ConcatV2", list(x$value, y$value), any_axis(x)),
  function(x, y) op("Split", any_axis(x), x$value, num_split = 2L)[[sample(2, 1)]],
  function(x, y) op("GatherV2", x$value, ints(1, 0), any_axis(x)),
  function(x, y) op("BatchMatMulV2", x$value, y$value, adj_x = coin(), adj_y = coin()),
  function(x, y) op("Tile", x$value, ints(replace(x$dim * 0 + 1, any_axis(x) + 1, 2))),
  function(x, y) op("BroadcastTo", x$value, op("Shape", y$value)),
  function(x, y) op("Reshape", x$value, ints(sample(c(-1, sample(c(1:3, 6), 1 + coin()))))),
  function(x, y) op("Reshape", x$value, op("Pack", sample(list(size_at(y, any_axis(y)), -1L)))),
  function(x, y) {
    mask <- function() sample(0:3, 1, prob = c(3, 1, 1, 3))
    ends <- op("Pack", list(size_at(y, 0L), size_at(y, any_axis(y))))
    op(
      "StridedSlice", x$value, ints(coin(), coin()), ends, ints(1, 1),
      begin_mask = mask(), end_mask = mask(),
      new_axis_mask = sample(0:2, 1), shrink_axis_mask = sample(0:2, 1)
    )
  }
)

arbitrary_values <- function(inputs, batch_size) {
  as_known <- function(value) list(value = value, dim = dim(evaluate(value, x = inputs$x)))
  known <- list(as_known(graph_input("x", c(batch_size, dim(inputs$x)[-1]))))
  for (step in sample(arbitrary_steps, 24, replace = TRUE)) {
    operands <- sample(known, 2, replace = TRUE)
    made <- tryCatch(as_known(do.call(step, operands)), thaw_error = function(error) NULL)
    if (length(made$dim) %in% 1:5 && prod(made$dim) %in% 1:2000) known <- c(known, list(made))
  }
  stats::setNames(lapply(known, `[[`, "value"), paste0("y", seq_along(known)))
}

test_that("no value of an arbitrary graph is wrongly called independent", {
  for (seed in 1:10) {
    withr::local_seed(seed)
    is_fixed <- seed %% 2 == 0
    inputs <- list(x = random_array(6, sample(c(1, 2, 6), 1), sample(c(2, 3), 1)))
    model <- build_model(arbitrary_values(inputs, if (is_fixed) 6 else NA))
    found <- find_rows(model, inputs, is_fixed = is_fixed)$rows
    shown <- model_outputs(model)$name[found != "mixed"]
    observed <- observed_rows(model, inputs, shown, is_fixed)
    expect_identical(observed, found[found != "mixed"], info = seed)
  }
})
