# It takes 1 MB.
new_table <- function() {
  get_variable(variable_store(), "table", shape = c(1024, 256), initializer = init_ones())
}

# The rows of the table are scaled to length one, and the result is packed for a matmul.
folding_model <- function(table) {
  unit <- table / sqrt(graph_op("Sum", table * table, 1L, keep_dims = TRUE))
  build_model(list(y = graph_op("MatMul", graph_input("x", c(NA, 1024)), unit)))
}

live_bytes <- function() {
  gc()
  .Call(c_live_bytes)
}

test_that("plans for other batch sizes share what is folded and packed", {
  before <- live_bytes()
  model <- folding_model(new_table())
  run <- function(rows) run_model(model, list(x = matrix(1, rows, 1024)))$y
  run(8)
  with_one_plan <- live_bytes()
  for (rows in 9:18) expect_equal(run(rows), matrix(64, rows, 256))
  expect_lt(live_bytes() - with_one_plan, 2^19)
  rm(model)
  gc()
  expect_lt(live_bytes() - before, 2^19)
})

test_that("a changed variable reaches every plan, and none keeps its old weights", {
  table <- new_table()
  model <- folding_model(table)
  run <- function(rows) run_model(model, list(x = matrix(1, rows, 1024)))$y
  run(8)
  with_one_plan <- live_bytes()
  for (rows in c(9:14, 8:14)) {
    assign_variable(table, matrix(rep(c(1, 0), 1024 * c(rows, 256 - rows)), 1024))
    expect_close(run(rows)[1, ], rep(c(1024 / sqrt(rows), 0), c(rows, 256 - rows)))
  }
  expect_lt(live_bytes() - with_one_plan, 2^19)
})
