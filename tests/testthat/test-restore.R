test_that("restoring reports every name, and changes only what fits", {
  store <- variable_store(initializer = init_ones())
  get_variable(store, "new/dense/kernel", shape = c(4, 3))
  get_variable(store, "new/dense/bias", shape = 4)
  get_variable(store, "new/global_step", shape = integer())
  get_variable(store, "head", shape = 1)
  report <- restore_variables(store, example_checkpoint(), function(name) sub("new/", "", name))
  expect_identical(report, data.frame(
    name = c(names(store), "embedding"),
    status = c("restored", "mismatch", "mismatch", "missing", "unused")
  ))
  wanted <- read_checkpoint(example_checkpoint())[["dense/kernel"]]
  expect_identical(get_tensor(store, "new/dense/kernel"), wanted)
  expect_identical(get_tensor(store, "new/dense/bias"), array(1, 4))
  expect_error(restore_variables(store, example_checkpoint(), nchar), class = "thaw_argument_error")
})

test_that("a variable restores from a checkpoint that was split differently, or not at all", {
  store <- variable_store()
  thirds <- partition_fixed(3)
  rows <- get_partitioned_variable(store, "rows", shape = c(100, 2), partitioner = thirds)
  cube <- get_partitioned_variable(store, "cube", shape = 2:4, partitioner = partition_fixed(2, 3))
  grid <- get_variable(store, "grid", "int32", c(4, 5))
  for (name in c("v2-slices", "v1-dtypes")) restore_variables(store, checkpoint_fixture(name))
  expect_equal(as.array(rows$parts[[3]]), row_major_count(100, 2)[68:100, ])
  expect_equal(as.array(cube), row_major_count(2, 3, 4))
  expect_identical(as.array(grid), row_major_count(4, 5))
})

test_that("one slice is read from the pieces that hold it", {
  reader <- checkpoint_reader(checkpoint_fixture("v2-slices"))
  part <- new_variable("part", "int32", c(2, 3))
  restore_slices(list(part), reader, "grid", list(c(0, 2)))
  expect_identical(as.array(part), row_major_count(4, 5)[1:2, 3:5])
  outside <- list(c(3, 0))
  expect_error(restore_slices(list(part), reader, "grid", outside), class = "thaw_shape_error")
  expect_error(restore_variable(part, reader, "rows"), class = "thaw_dtype_error")
})

test_that("many parts are restored from a tensor that was saved whole", {
  prefix <- local_prefix()
  whole <- row_major_count(200, 3) + 0
  write_checkpoint(list(a = whole, b = -whole), prefix)
  store <- variable_store()
  for (name in c("a", "b")) {
    get_partitioned_variable(store, name, shape = c(200, 3), partitioner = partition_fixed(50))
  }
  expect_no_leak(restore_variables(store, prefix))
  expect_identical(list(get_tensor(store, "a"), get_tensor(store, "b")), list(whole, -whole))
})

test_that("a damaged checkpoint changes no variable", {
  prefix <- local_prefix()
  write_checkpoint(list(a = 5, b = 5), prefix)
  writeBin(replace(file_bytes(only_data_file(prefix)), 8, as.raw(0)), only_data_file(prefix))
  store <- variable_store(initializer = 1)
  for (name in c("a", "b")) get_variable(store, name)
  expect_error(restore_variables(store, prefix), "checksum", class = "thaw_format_error")
  expect_identical(get_tensor(store, "a"), 1)
})
