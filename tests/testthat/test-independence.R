row_data <- withr::with_seed(1, list(
  x = random_array(6, 4), y = random_array(6, 4), steps = random_array(6, 3, 4),
  images = random_array(6, 4, 4, 2), ids = matrix(c(0:3, 2:1, 3:0, 0L, 2L), 6)
))
weights <- withr::with_seed(2, random_array(4, 4))

op <- graph_op
size_of <- function(x, axis = 1) op("GatherV2", op("Shape", x), as.integer(axis) - 1L, 0L)
sizes <- function(...) {
  op("Pack", lapply(list(...), function(x) if (is.numeric(x)) as.integer(x) else x))
}
as_float <- function(x) op("Cast", x, DstT = "float32")
add_step <- function(state, x) list(state = tanh(state + x), output = state * x)

test_that("ops that work within each row keep rows independent", {
  x <- graph_input("x", c(NA, 4))
  y <- graph_input("y", c(NA, 4))
  steps <- graph_input("steps", c(NA, 3, 4))
  images <- graph_input("images", c(NA, 4, 4, 2))
  ids <- graph_input("ids", c(NA, 2), "int32")
  kernel <- array(1:16 / 16, c(2, 2, 2, 2))
  ones <- ints(1, 1, 1, 1)
  square <- op("BatchMatMulV2", steps, steps, adj_y = TRUE)
  expect_rows("independent", inputs = row_data, list(
    elementwise = op("SelectV2", x > y, tanh(x), y * array(1:4, c(1, 4))),
    matmul = op("MatMul", x, weights),
    matmul_on_the_right = op("Transpose", op("MatMul", weights, x, transpose_b = TRUE), ints(1, 0)),
    attention = op("BatchMatMulV2", op("Softmax", square), steps),
    einsum = op("Einsum", list(steps, weights), equation = "btd,de->bte"),
    reduction = op("Mean", steps, ints(1, 2)),
    argmax = op("ArgMax", x, 1L),
    cumsum = op("Cumsum", x, 1L),
    top_k = op("TopKV2", x, 2L)[[1]],
    isotonic = op("IsotonicRegression", x)[[1]],
    convolution = op("Conv2D", images, kernel, strides = ones, padding = "SAME"),
    transposed_convolution = op(
      "Conv2DBackpropInput", op("Shape", images), kernel, images,
      strides = ones, padding = "SAME"
    ),
    pooling = op("MaxPool", images, ksize = ints(1, 2, 2, 1), strides = ones, padding = "VALID"),
    resize = op("ResizeBilinear", images, ints(3, 5)),
    warp = op(
      "ImageProjectiveTransformV3", images, op("ConcatV2", list(x, y), 1L), ints(3, 5), 0,
      interpolation = "BILINEAR"
    ),
    embedding = op("GatherV2", weights, ids, 0L),
    gather_in_rows = op("GatherV2", x, ids, 1L, batch_dims = 1L),
    one_hot = op("OneHot", ids, 4L, 1, 0),
    concat = op("ConcatV2", list(x, y), 1L),
    slice = op("Slice", x, ints(0, 1), sizes(size_of(x), 2)),
    pad = op("Pad", x, matrix(c(0L, 1L, 0L, 2L), 2)),
    determinant = op("MatrixDeterminant", square),
    strings = op("StringToHashBucketFast", op("AsString", ids), num_buckets = 100L)
  ))
})

test_that("ops that work along the batch mix rows", {
  x <- graph_input("x", c(NA, 4))
  y <- graph_input("y", c(NA, 4))
  expect_rows("mixed", inputs = row_data, list(
    centred = x - op("Mean", x, 0L),
    against_each_other = op("MatMul", x, y, transpose_b = TRUE),
    gram = op("MatMul", x, op("MatMul", x, x, transpose_a = TRUE)),
    outer = op("Sum", op("ExpandDims", x, 0L) * op("ExpandDims", y, 1L), 1L),
    cumsum = op("Cumsum", x, 0L),
    isotonic = op("IsotonicRegression", op("Sum", x, 1L))[[1]],
    reversed = op("ReverseV2", x, ints(0)),
    shifted = op("Slice", op("Pad", x, matrix(c(1L, 0L, 0L, 0L), 2)), ints(0, 0), op("Shape", x)),
    first_row = x + op("GatherV2", x, 0L, 0L),
    softmax = op("Transpose", op("Softmax", op("Transpose", x, ints(1, 0))), ints(1, 0)),
    transposed = op("Transpose", x, ints(1, 0)),
    stacked = op("ConcatV2", list(x, y), 0L),
    filtered = op("Where", x > 0)
  ))
})

test_that("the number of rows may shape a value, but not enter it", {
  x <- graph_input("x", c(NA, 4))
  steps <- graph_input("steps", c(NA, 3, 4))
  count <- size_of(x)
  flat <- op("MatMul", op("Reshape", steps, ints(-1, 4)), weights)
  time_major <- op("Reshape", op("Transpose", steps, ints(1, 0, 2)), ints(-1, 4))
  twins <- op("Split", 0L, tanh(op("ConcatV2", list(x, x * x), 0L)), num_split = 2L)
  expect_rows("independent", inputs = row_data, list(
    computed = op("Reshape", x, sizes(count, 2, -1)),
    from_size = op("Reshape", x, sizes(op("FloorDiv", op("Size", x), 4L), 4)),
    merged_and_split = op("Reshape", flat, ints(-1, 12)),
    merged_by_product = op("Reshape", op("Reshape", x, sizes(count * 2L, 2)), sizes(count, 4)),
    time_major = op("Sum", op("Reshape", time_major, ints(3, -1, 4)), 0L),
    twins = twins[[1]] - twins[[2]],
    filled = x + op("Fill", sizes(count, 4), 1),
    tiled = x + op("Tile", array(1:4 / 2, c(1, 4)), sizes(count, 1)),
    by_width = x / as_float(size_of(x, 2))
  ))
  expect_rows("mixed", inputs = row_data, list(
    count = op("Size", x),
    divided = x / as_float(count),
    numbered = op("Sum", x, 1L) + as_float(op("Range", 0L, count, 1L)),
    split_wrongly = op("Reshape", time_major, ints(-1, 12)),
    scrambled = op("Transpose", op("Reshape", x, ints(4, -1)), ints(1, 0)),
    as_wide_as_long = op("Tile", x, sizes(1, count)),
    capped = op("Slice", x, ints(0, 0), sizes(op("Minimum", count, 4L), 4)),
    still_merged = flat
  ))
})

test_that("each output has its own verdict, and a mixed one names its cause", {
  x <- graph_input("x", c(NA, 4))
  w <- get_variable(variable_store(), "w", shape = c(4, 50))
  model <- build_model(list(
    class = op("ArgMax", op("MatMul", x, w), 1L), total = sum(w), width = size_of(x, 2),
    centred = tanh(x - op("Mean", x, 0L, .name = "centre"))
  ))
  found <- find_rows(model, row_data["x"])
  expect_identical(found$rows, c("independent", "constant", "constant", "mixed"))
  expect_identical(found$node, c(NA, NA, NA, "centre"))
  expect_identical(found$op, c(NA, NA, NA, "Mean"))
  expect_identical(found$row_bytes, 200)
  expect_false(found$writes_state)
})

test_that("noise, closures and state are not independent", {
  x <- graph_input("x", c(NA, 4))
  model <- build_model(list(
    noise = x + op("RandomUniform", ints(4), dtype = "float32"),
    closure = user_function(x, function(x) x)
  ))
  expect_identical(find_rows(model, row_data["x"])$rows, c("mixed", "mixed"))

  counter <- text_model(
    text_input("x", c(NA, 4)), text_constant("one", 1), text_variable("calls"),
    text_node("count", "AssignAdd", c("calls", "one")),
    text_node("y", "Mul", c("x", "count")), text_node("z", "Neg", c("x", "^count"))
  )
  found <- find_rows(counter, row_data["x"], c("y", "z"))
  expect_identical(found$rows, c("mixed", "independent"))
  expect_true(found$writes_state)
})

test_that("rows are followed through loops and branches", {
  x <- graph_input("x", c(NA, 4))
  steps <- graph_input("steps", c(NA, 3, 4))
  w <- get_variable(variable_store(), "w", shape = c(4, 4))
  scanned <- graph_scan(steps, x, add_step, axis = 2)
  expect_rows("independent", inputs = row_data, list(
    state = scanned$state, output = scanned$output,
    branch = graph_if(sum(w) > 0, function() x * 2, function() -x)
  ))
  # The mixing takes three steps to reach the first state.
  relay <- function(state, x) list(state = list(state[[2]], state[[3]], x - op("Mean", x, 0L)))
  expect_rows("mixed", inputs = row_data, list(
    along_the_batch = graph_scan(x, array(0, 4), add_step, axis = 1)$output,
    relayed = graph_scan(steps, list(x, x, x), relay, axis = 2)$state[[1]],
    by_data = graph_if(max(x) > 1.55, function() x * 2, function() -x),
    by_count = graph_if(size_of(x) > 1L, function() x * 2, function() -x),
    one_branch = graph_if(sum(w * w) > 0, function() op("Cumsum", x, 0L), function() x)
  ))
})

test_that("in a fixed batch, a constant with a slice for each row must treat them alike", {
  x <- graph_input("x", c(6, 4))
  steps <- graph_input("steps", c(6, 3, 4))
  w <- get_variable(variable_store(), "w", shape = c(4, 4))
  zeros <- array(0, c(6, 4))
  expect_rows("independent", inputs = row_data, is_fixed = TRUE, list(
    reshaped = op("Reshape", op("Reshape", steps, ints(18, 4)), ints(6, 12)),
    zero_state = graph_scan(steps, zeros, add_step, axis = 2)$output,
    unrolled = x + tanh(op("MatMul", zeros + 1, w))
  ))
  expect_rows("mixed", inputs = row_data, is_fixed = TRUE, list(
    constant = x + array(1:6, c(6, 1)),
    variable = x + get_variable(variable_store(), "places", shape = c(6, 4)),
    summed_ones = x + op("Cumsum", op("MatMul", zeros + 1, w), 0L),
    pairs = op("Reshape", op("Softmax", op("Reshape", x, ints(3, 8))), ints(6, 4))
  ))
})

test_that("a graph that suits one batch size only is independent only if it says so", {
  verdict <- function(size, make) {
    model <- build_model(list(y = make(graph_input("x", c(size, 4)))))
    find_rows(model, list(x = matrix(0, 1, 4)), is_fixed = !is.na(size))$rows
  }
  expect_identical(verdict(1, function(x) x - mean(x)), "independent")
  expect_identical(verdict(1, function(x) op("Reshape", x, ints(4))), "mixed")
  expect_identical(verdict(NA, function(x) op("Reshape", x, ints(1, 4))), "mixed")
  expect_identical(verdict(NA, function(x) x + array(0, c(6, 4))), "mixed")
})

test_that("TensorFlow's sparse columns, text, recurrences and maps get the right verdict", {
  path <- test_path("fixtures", "row-graphs.pb.xz")
  model <- read_model(memDecompress(readBin(path, "raw", file.size(path)), "xz"))
  outputs <- grep("^out/", .Call(c_model_node_names, model_native(model)), value = TRUE)
  inputs <- list(
    x = row_data$x[, 1:3], steps = aperm(row_data$steps, c(1, 3, 2))[, , 1:2],
    lengths = ints(1, 4, 2, 3, 1, 2), "all/choice" = 2L,
    codes = matrix(c(0L, -1L, 4L, 2L, 0L, -1L, 3L, 1L, -1L, 2L, 1L, -1L), 6),
    words = matrix(c("a b c", "", "d", "", "e f", "a", "g h", "", "a", "b", "", "c d"), 6)
  )
  expected <- ifelse(startsWith(outputs, "out/mixed"), "mixed", "independent")
  names(expected) <- outputs
  expect_length(outputs, 28)
  expect_identical(stats::setNames(find_rows(model, inputs, outputs)$rows, outputs), expected)
  expect_identical(stats::setNames(observed_rows(model, inputs, outputs), outputs), expected)
})

test_that("rows are followed through loops inside loops", {
  steps <- graph_input("steps", c(NA, 3, 4))
  nest <- function(state, depth) {
    if (depth == 0) {
      return(tanh(state))
    }
    step <- function(state, x) list(state = nest(state + x, depth - 1))
    graph_scan(steps, state, step, axis = 2)$state
  }
  model <- build_model(list(y = nest(graph_input("x", c(NA, 4)), 5)))
  expect_identical(find_rows(model, row_data[c("x", "steps")])$rows, "independent")
})
