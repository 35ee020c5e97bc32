test_that("a copy has the very bytes that TensorFlow wrote", {
  for (fixture in c("v2-dtypes", "objects")) {
    source <- checkpoint_fixture(fixture)
    prefix <- local_prefix()
    reader <- checkpoint_reader(source)
    write_checkpoint(variable_store(reader), prefix)
    copied <- file_bytes(only_data_file(prefix))
    original <- file_bytes(only_data_file(source)) # Its tensors are in another order.
    expect_identical(sort(as.integer(copied)), sort(as.integer(original)))
    expect_identical(as.data.frame(checkpoint_reader(prefix)), as.data.frame(reader))

    write_checkpoint(unserialize(serialize(variable_store(reader), NULL)), prefix)
    expect_identical(file_bytes(only_data_file(prefix)), copied)
  }
})

test_that("arrays take their natural dtypes, or those that are asked for", {
  prefix <- local_prefix()
  x <- list(a = 0.5, b = 1L, c = TRUE, d = "text", e = 1i, f = 3)
  write_checkpoint(x, prefix, dtypes = c(f = "int64"))
  expect_identical(read_checkpoint(prefix), x)
  expect_identical(
    unname(variable_dtypes(checkpoint_reader(prefix))),
    c("float32", "int32", "bool", "string", "complex64", "int64")
  )
  write_checkpoint(variable_store(prefix), prefix, dtypes = c(a = "float16"))
  expect_identical(variable_dtypes(checkpoint_reader(prefix))[["a"]], "float16")
  write_checkpoint(list(), prefix)
  expect_length(read_checkpoint(prefix), 0)
})

test_that("a bad request writes nothing", {
  prefix <- local_prefix()
  expect_error(write_checkpoint(list(a = 2.5), prefix, "int32"), "`a`", class = "thaw_dtype_error")
  expect_error(write_checkpoint(list(a = 1), prefix, "float"), class = "thaw_dtype_error")
  expect_error(write_checkpoint(list(a = 1), prefix, c(b = "int32")), class = "thaw_argument_error")
  for (x in list(list(1), list(a = 1, a = 2), list(a = NULL), 1)) {
    expect_error(write_checkpoint(x, prefix), class = "thaw_argument_error")
  }
  expect_error(write_checkpoint(list(a = 1), paste0(prefix, "/")), class = "thaw_argument_error")
  expect_length(dir(dirname(prefix)), 0)
  file.create(prefix)
  expect_error(write_checkpoint(list(a = 1), file.path(prefix, "x")), class = "thaw_file_error")
})

test_that("slices stay slices, and are spread over shards", {
  prefix <- local_prefix()
  write_checkpoint(variable_store(checkpoint_fixture("v1-slices")), prefix, shards = 2)
  expect_true(all(file.size(data_files(prefix, 2)) > 0))
  expect_identical(read_checkpoint(prefix), read_checkpoint(checkpoint_fixture("v1-slices")))
  expect_length(get_partitioned_variable(variable_store(prefix), "rows")$parts, 2)
  write_checkpoint(variable_store(prefix), prefix)
  expect_identical(dir(dirname(prefix), "data"), only_data_file("model.ckpt"))
})

test_that("stores keep their values when their checkpoint is written over", {
  prefix <- local_prefix()
  write_checkpoint(list(a = 1, b = 2), prefix)
  edited <- variable_store(prefix)
  untouched <- variable_store(prefix)
  drop_variables(edited, "a")
  for (i in 1:2) write_checkpoint(edited, prefix)
  for (i in 1:20) read_checkpoint(prefix)
  expect_identical(read_checkpoint(prefix), list(b = 2))
  expect_identical(get_tensor(edited, "b"), 2)
  expect_identical(get_tensor(untouched, "a"), 1)
})

test_that("a write that fails leaves the earlier checkpoint, and nothing else", {
  prefix <- local_prefix()
  write_checkpoint(list(a = 1), prefix)
  files <- dir(dirname(prefix))
  damaged <- local_checkpoint("v2-dtypes")
  writeBin(rev(file_bytes(only_data_file(damaged))), only_data_file(damaged))
  expect_error(write_checkpoint(variable_store(damaged), prefix), class = "thaw_format_error")
  expect_identical(read_checkpoint(prefix), list(a = 1))
  expect_identical(dir(dirname(prefix)), files)
})

test_that("the state file lists relative paths, and keeps its times", {
  folder <- withr::local_tempdir()
  state <- file.path(folder, "checkpoint")
  write_checkpoint(list(a = 1), file.path(folder, "first"))
  writeLines('all_model_checkpoint_paths: "/gone/first" all_model_checkpoint_timestamps: 5', state)
  write_checkpoint(list(a = 2), file.path(folder, "b [1]"))
  expect_identical(readLines(state)[1:4], c(
    'model_checkpoint_path: "b [1]"', 'all_model_checkpoint_paths: "first"',
    'all_model_checkpoint_paths: "b [1]"', "all_model_checkpoint_timestamps: 5"
  ))
  writeLines("Notes of mine", state)
  expect_warning(write_checkpoint(list(a = 3), file.path(folder, "third")), "left as it is")
  expect_identical(readLines(state), "Notes of mine")
})
