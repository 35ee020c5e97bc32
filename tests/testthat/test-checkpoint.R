test_that("both versions give TensorFlow's values for every dtype", {
  for (fixture in c("v1-dtypes", "v2-dtypes")) {
    got <- read_checkpoint(checkpoint_fixture(fixture), int64 = "character")
    for (name in c("float16", "float32", "float64")) {
      expect_identical(got[[name]], array(c(1.5, -Inf, NaN)))
    }
    expect_identical(got$int8, array(c(-128L, 1L, 127L)))
    expect_identical(got$uint16, array(c(0L, 1L, 65535L)))
    expect_identical(got$int32, array(c(-2^31, 1, 2^31 - 1)))
    expect_identical(got$int64, array(c("-9223372036854775808", "1", "9223372036854775807")))
    expect_identical(got$qint8, array(c(-128L, 127L)))
    expect_identical(got$bool, array(c(TRUE, FALSE)))
    expect_identical(got$complex64, array(c(1 + 2i, -0.5i)))
    expect_identical(got$text, rbind(c("", "\u00e9"), c("b", "c")))
    expect_identical(got$bytes, array(list(as.raw(c(0x61, 0, 0x62)), as.raw(0xff))))
    expect_identical(got$scalar, 7)
    expect_identical(got$empty, array(0, c(0, 3)))
    expect_identical(got$cube, row_major_count(2, 3, 4) + 0)
  }
  expect_identical(got$bfloat16, array(c(1.5, -Inf, NaN)))
  expect_identical(got$uint64, array(c("0", "18446744073709551615")))
})

test_that("slices in several shards are put together", {
  for (fixture in c("v1-slices", "v2-slices")) {
    expect_identical(
      read_checkpoint(checkpoint_fixture(fixture)),
      list(grid = row_major_count(4, 5), rows = row_major_count(100, 2) + 0)
    )
  }
  expect_error(read_checkpoint(checkpoint_fixture("v2-gap")), "slices", class = "thaw_format_error")
})

test_that("a compressed index is read", {
  expect_length(read_checkpoint(checkpoint_fixture("v2-snappy")), 150)
})

test_that("tensors that span many blocks are read whole", {
  prefix <- local_prefix()
  x <- lapply(list(a = c(701, 301), b = 200001, c = c(129, 40, 30)), row_major_count)
  write_checkpoint(x, prefix, dtypes = "float32")
  expect_true(identical(read_checkpoint(prefix), lapply(x, `+`, 0)))
})

test_that("a reader lists and finds tensors", {
  reader <- checkpoint_reader(example_checkpoint())
  expect_identical(unname(variable_shapes(reader)), list(3L, 4:3, c(10L, 4L), integer()))
  expect_identical(variable_dtypes(reader)[["global_step"]], "int64")
  expect_identical(as.data.frame(reader)$bytes, c(12, 48, 160, 8))
  expect_identical(has_tensor(reader, c("embedding", "dense", "")), c(TRUE, FALSE, FALSE))
  expect_null(get_tensor(reader, "dense"))
  expect_named(read_checkpoint(example_checkpoint(), "embedding"), "embedding")
  expect_error(read_checkpoint(reader, "embeding"), "`embedding`", class = "thaw_argument_error")
  expect_error(get_tensor(reader, 1), class = "thaw_argument_error")
  expect_error(variable_shapes("a path"), class = "thaw_argument_error")
  expect_output(print(reader, n = 2), "dense/kernel +float32 +\\(4, 3\\).*2 more")
})

test_that("an object-based checkpoint prints its variables' Python names", {
  reader <- checkpoint_reader(checkpoint_fixture("objects"))
  expect_output(print(reader), "layer/kernel/\\* +float32 +\\(2, 2\\) +dense/kernel")
  variant <- names(which(variable_dtypes(reader) == "variant"))
  expect_type(get_tensor(reader, variant)[[1]], "raw")
})

test_that("a closed reader is unavailable, and a saved one opens again", {
  prefix <- local_checkpoint("v2-dtypes")
  reader <- checkpoint_reader(prefix)
  saved <- serialize(reader, NULL)
  close(reader)
  expect_silent(close(reader))
  expect_output(print(reader), "closed")
  expect_output(str(reader), "thaw_reader")
  expect_error(get_tensor(reader, "scalar"), class = "thaw_unavailable_error")
  expect_error(names(unserialize(serialize(reader, NULL))), class = "thaw_unavailable_error")
  expect_identical(get_tensor(unserialize(saved), "scalar"), 7)
  unlink(paste0(prefix, ".index"))
  expect_error(get_tensor(unserialize(saved), "scalar"), class = "thaw_file_error")
})

test_that("readers that are left open hold few files", {
  skip_if_not(dir.exists("/proc/self/fd"))
  before <- length(dir("/proc/self/fd"))
  readers <- replicate(100, checkpoint_reader(checkpoint_fixture("v2-dtypes")))
  expect_identical(vapply(c(readers, readers), get_tensor, 0, "scalar"), rep(7, 200))
  expect_lte(length(dir("/proc/self/fd")) - before, 16)
})

test_that("listing needs only the index, and a tensor only its own bytes", {
  prefix <- local_prefix()
  write_checkpoint(list(a = 1, b = 2), prefix)
  writeBin(file_bytes(only_data_file(prefix))[1:6], only_data_file(prefix))
  expect_identical(read_checkpoint(prefix, "a"), list(a = 1))
  expect_error(read_checkpoint(prefix, "b"), "shorter", class = "thaw_format_error")
  unlink(only_data_file(prefix))
  expect_named(variable_shapes(checkpoint_reader(prefix)), c("a", "b"))
  expect_error(read_checkpoint(prefix), "data-00000", class = "thaw_file_error")
})

test_that("a changed byte is refused or harmless, and leaks nothing", {
  prefix <- local_checkpoint("v2-dtypes")
  read <- function() read_checkpoint(prefix, int64 = "character")
  whole <- read()
  gc()
  blocks <- .Call(c_live_blocks)
  for (path in c(only_data_file(prefix), paste0(prefix, ".index"))) {
    bytes <- file_bytes(path)
    for (at in seq(1, length(bytes), by = 23)) {
      writeBin(replace(bytes, at, !bytes[[at]]), path)
      expect_identical(tryCatch(read(), thaw_format_error = function(error) whole), whole)
    }
    writeBin(bytes, path)
  }
  expect_identical(.Call(c_live_blocks), blocks)
})

test_that("a file that is no checkpoint is named, with the cause", {
  path <- withr::local_tempfile()
  writeLines("version https://git-lfs.github.com/spec/v1", path)
  error <- expect_error(checkpoint_reader(path), "Git LFS", class = "thaw_format_error")
  expect_identical(basename(error$path), basename(path))
  writeBin(c(raw(4), charToRaw("TFL3")), path)
  expect_error(checkpoint_reader(path), "Lite", class = "thaw_format_error")
  writeBin(raw(), path)
  expect_error(checkpoint_reader(path), "empty", class = "thaw_format_error")
  writeBin(as.raw(1:100), path)
  expect_error(checkpoint_reader(path), "read_model", class = "thaw_format_error")
  prefix <- local_checkpoint("v2-dtypes")
  writeLines("version https://git-lfs.github.com/spec/v1", only_data_file(prefix))
  expect_error(read_checkpoint(prefix, "uint8"), "git lfs pull", class = "thaw_format_error")
})

test_that("many small tensors are read together, and damage to one still names it", {
  tensors <- lapply(1:300, function(i) matrix(i + seq_len(7 * i), 7) / 2)
  names(tensors) <- sprintf("t%03d", 1:300)
  path <- tempfile()
  write_checkpoint(tensors, path)
  expect_identical(read_checkpoint(path), tensors)

  shard <- paste0(path, ".data-00000-of-00001")
  bytes <- readBin(shard, "raw", file.size(shard))
  writeBin(replace(bytes, 30, as.raw(255)), shard)
  expect_error(read_checkpoint(path), "t002", class = "thaw_format_error")
})
