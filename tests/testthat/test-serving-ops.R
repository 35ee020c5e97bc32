# tools/fixtures/serving.py has TensorFlow's answers.

test_that("CTC's beam search and loss give TensorFlow's answers", {
  expect_op_cases("serving", "^CTC")
})

test_that("sets, crosses and edit distances give TensorFlow's answers", {
  expect_op_cases("serving", "^(Set|SparseCross|EditDistance)")
})

test_that("serialized tensors and sequence examples are read as in TensorFlow", {
  expect_op_cases("serving", "^(Serialize|Parse|DecodePadded)")
})

test_that("boxes are drawn and tensors are formatted as in TensorFlow", {
  expect_op_cases("serving", "^(Draw|StringFormat)")
})

test_that("XLA's ops, batching, summaries and the gradients of loops run", {
  expect_op_cases("serving", "^(Xla|ApproxTopK|BatchFunction|Summary|Saliency)")
})

test_that("an export's stripped attributes and its dense table's empty buckets count for nothing", {
  folder <- archived_fixture("exported", ".") # From tools/fixtures/exported.py.
  answers <- jsonlite::read_json(file.path(folder, "answers.json"), simplifyVector = TRUE)
  results <- run_model(read_model(folder), list(records = as.raw(answers$record)))
  expect_equal(lapply(results[c("x", "steps", "size")], c), answers[c("x", "steps", "size")])
})

# The indices, values and shape of an integer matrix without its zeros.
sparse_parts <- function(x) {
  indices <- graph_op("Where", x)
  list(indices, graph_op("GatherNd", x, indices), graph_op("Shape", x, out_type = "int64"))
}

sequence_values <- function() {
  logits <- graph_op("Transpose", graph_input("logits", c(NA, 5, 4)), ints(1, 0, 2))
  steps <- graph_op("Squeeze", graph_input("steps", c(NA, 1), "int32"), squeeze_dims = 1L)
  labels <- sparse_parts(graph_input("labels", c(NA, 2), "int32"))
  list(logits = logits, steps = steps, labels = labels)
}

sequence_inputs <- function() {
  list(
    logits = random_array(3, 5, 4), steps = matrix(c(5L, 3L, 4L)),
    labels = rbind(1:2, c(2L, 0L), c(1L, 1L)), guess = rbind(2:1, c(0L, 0L), c(1L, 3L))
  )
}

test_that("the gradient of the CTC loss is its slope", {
  withr::local_seed(1)
  x <- sequence_values()
  loss <- graph_op("CTCLoss", x$logits, x$labels[[1]], x$labels[[2]], x$steps)[[1]]
  model <- build_model(list(y = loss * array(c(1, -2, 3))))
  inputs <- sequence_inputs()[1:3]
  total <- function(logits) sum(run_model(model, replace(inputs, 1, list(logits)))$y)
  slopes <- vapply(seq_along(inputs$logits), FUN.VALUE = 0, function(i) {
    step <- replace(0 * inputs$logits, i, 0.01)
    (total(inputs$logits + step) - total(inputs$logits - step)) / 0.02
  })
  expect_equal(c(model_gradients(model, inputs, wrt = "logits")$logits), slopes, tolerance = 1e-3)
})

test_that("sequences, sets and drawings are shown to keep rows apart", {
  withr::local_seed(1)
  x <- sequence_values()
  guess <- sparse_parts(graph_input("guess", c(NA, 2), "int32"))
  paths <- graph_op("CTCBeamSearchDecoder", x$logits, x$steps, beam_width = 3L, top_paths = 1L)
  operands <- c(guess, x$labels, set_operation = "union")
  union <- do.call(graph_op, c("SparseToSparseSetOperation", operands))
  text <- graph_op("AsString", x$steps)
  values <- list(
    loss = graph_op("CTCLoss", x$logits, x$labels[[1]], x$labels[[2]], x$steps)[[1]],
    likelihood = paths[[4]],
    distance = do.call(graph_op, c("EditDistance", guess, x$labels)),
    size = do.call(graph_op, c("SetSize", unname(union))),
    bytes = graph_op("DecodePaddedRaw", text, 2L, out_type = "uint8"),
    drawn = graph_op(
      "DrawBoundingBoxes", graph_input("images", c(NA, 4, 4, 1)), graph_input("boxes", c(NA, 1, 4))
    )
  )
  boxes <- array(sort(stats::runif(12)), c(3, 1, 4))
  inputs <- c(sequence_inputs(), list(images = random_array(3, 4, 4, 1), boxes = boxes))
  expect_rows("independent", values, inputs)
  expect_rows("mixed", list(shown = graph_op("StringFormat", list(x$steps))), inputs)
})

test_that("of a sequence example, the context and the lengths keep rows apart", {
  path <- test_path("fixtures", "ops", "serving.pb.xz")
  model <- read_model(memDecompress(readBin(path, "raw", file.size(path)), "xz"), outputs = "cases")
  case <- op_cases(model, "^ParseSequenceExampleV2")[[1]]
  records <- stats::setNames(run_model(model, outputs = case$values), case$inputs)
  outputs <- case$outputs[c(1, 9, 5)] # A context feature, a dense list's lengths, and that list.
  expect_identical(find_rows(model, records, outputs)$rows, c(rep("independent", 2), "mixed"))
  expect_identical(observed_rows(model, records, outputs[1:2]), rep("independent", 2))
  records[[1]] <- "not one"
  expect_error(run_model(model, records, outputs[1]), "tf.SequenceExample", class = "thaw_error")
})

test_that("a gradient that would pass through a variant is refused, and not lost", {
  x <- graph_input("x", 2)
  sparse <- graph_op("SerializeSparse", matrix(0:1), x, ints(2), out_type = "variant")
  y <- graph_op("DeserializeSparse", sparse, dtype = "float32")[[2]]
  model <- build_model(list(y = y * x))
  inputs <- list(x = c(1, 2))
  expect_error(model_gradients(model, inputs, wrt = "x"), class = "thaw_unsupported_error")
})
