through <- function(value, dtype, ...) as.array(new_variable("x", dtype, NULL, value), ...)

test_that("arrays of any shape come back as they went in", {
  shapes <- list(
    1, 70, c(1, 1), c(3, 1, 5), c(65, 33), c(130, 2, 3), c(2, 3, 70), c(2, 3, 4, 5, 6), c(4, 0, 2),
    c(2, 70, 67, 5) # Threads share its tiles.
  )
  for (shape in shapes) {
    x <- array(seq_len(prod(shape)) %% 127L, shape)
    for (dtype in c("int8", "int16", "int32")) expect_identical(through(x, dtype), x)
    for (dtype in c("float16", "float32", "int64")) expect_identical(through(x, dtype), x + 0)
    expect_identical(through(x * 1i, "complex128"), x * 1i)
    expect_identical(through(x > 50, "bool"), x > 50)
  }
})

test_that("a tensor is row-major", {
  prefix <- local_prefix()
  write_checkpoint(list(x = row_major_count(70, 3, 40)), prefix)
  expect_identical(readBin(only_data_file(prefix), "integer", 9000, endian = "little"), 0:8399)
})

test_that("a vector has rank 1, and one element is a scalar unless rank 1 is wanted", {
  expect_identical(through(1:2, "int32"), array(1:2))
  expect_identical(through(1L, "int32"), 1L)
  expect_identical(as.array(new_variable("x", "int32", 1, 1L)), array(1L))
})

test_that("a conversion that loses more than float precision is refused", {
  refused <- list(
    int32 = list(2.5, NA, NA_real_, 2^31, Inf, "1", 1i, factor("a")), uint8 = list(-1L, 256),
    int64 = list(2^63, "9223372036854775808", "1.5", "", NA_character_), uint64 = list("-1", -1),
    uint32 = list("4294967296"), bool = list(NA, 2), string = list(NA_character_, 1, list(1)),
    float32 = list(1e39, c(-1e39, NA, 1:20), c(1e39, 1:20), "1", data.frame(a = 1)),
    float16 = list(65520), complex64 = list(1e39i)
  )
  for (dtype in names(refused)) {
    for (value in refused[[dtype]]) expect_error(through(value, dtype), class = "thaw_dtype_error")
  }
  expect_error(through(sum, "float32"), class = "thaw_argument_error")
})

test_that("what a dtype can hold is accepted", {
  expect_identical(through(c(65519, Inf), "float16"), array(c(65504, Inf)))
  expect_true(all(is.na(through(c(NA, NA_integer_), "float32"))))
  expect_identical(through(-2^31, "int32"), -2^31)
  expect_identical(through(factor(c("b", "a")), "string"), array(c("b", "a")))
  expect_identical(through(iconv("\u00e9", "UTF-8", "latin1"), "string"), "\u00e9")
  expect_identical(through(as.raw(0:1), "string"), list(as.raw(0:1)))
})

test_that("64-bit integers are exact on request, and otherwise warn of rounding", {
  odd <- "9007199254740993"
  expect_identical(through(odd, "int64", int64 = "character"), odd)
  expect_warning(through(odd, "int64"), class = "thaw_precision_warning")
  expect_silent(through(-2^63, "int64"))
  skip_if_not_installed("bit64")
  wide <- bit64::as.integer64(odd)
  expect_identical(through(wide, "uint64", int64 = "integer64"), wide)
  expect_error(through(bit64::NA_integer64_, "int64"), class = "thaw_dtype_error")
  expect_warning(through(2^63, "uint64", int64 = "integer64"), class = "thaw_precision_warning")
})
