# The program that runs the HDF5 library, and what it must spare R.

children_of_r <- function() {
  scan(file.path("/proc/self/task", Sys.getpid(), "children"), quiet = TRUE)
}

test_that("a file that crashes or hangs the library is an error, and leaves no process", {
  skip_if_not(file.exists(file.path("/proc/self/task", Sys.getpid(), "children")))
  before <- children_of_r()
  bytes <- file_bytes(keras_fixture("nested2.h5"))
  # The global heap holds the strings. Its first object's size is a number that the library trusts.
  heap <- grepRaw("GCOL", bytes, fixed = TRUE)
  too_long <- replace(bytes, heap + 24 + 3, as.raw(0x7f))
  # An object of index 0 and size 0 makes it walk the heap without moving.
  endless <- replace(bytes, heap + 16 + 0:15, as.raw(0))
  for (damaged in list(too_long, endless)) {
    expect_error(read_model(damaged), "damaged", class = "thaw_format_error")
  }
  read_model(bytes)
  expect_identical(children_of_r(), before)
})

test_that("reading and writing need no temporary folder, and load neither rlang nor cli", {
  skip_if_not_installed("callr")
  skip_on_cran()
  copy <- withr::local_tempfile(fileext = ".keras")
  found <- callr::r(args = list(example_path("iris.keras"), copy), function(path, copy) {
    unlink(tempdir(), recursive = TRUE)
    model <- thaw::read_model(path)
    loaded <- loadedNamespaces()
    thaw::write_model(model, copy)
    list(loaded = loaded, has_folder = dir.exists(tempdir()))
  })
  expect_false(found$has_folder)
  expect_false(any(c("rlang", "cli") %in% found$loaded))
  expect_s3_class(read_model(copy), "thaw_keras_model")
})

test_that("a lack of memory is not taken for damage", {
  too_much <- function() with_memory_errors(with_format_errors("It is damaged.", raw(2^50)))
  expect_error(too_much(), "not enough memory", class = "thaw_limit_error")
  path <- keras_fixture("nested2.h5")
  withr::local_options(thaw.max_memory = 1000)
  expect_error(read_model(path), class = "thaw_limit_error")
})

test_that("a long list of names, and text that is not ASCII, are written and read back", {
  names <- sprintf("\u00e9%d", 1:4500)
  edits <- c(set_hdf5_names("/", "layer_names", names), set_hdf5_text("/", "note", "\u6570"))
  root <- read_hdf5(edit_hdf5(raw_extents(list()), edits))$attributes[["/"]]
  expect_identical(split_attribute(root, "layer_names"), names)
  expect_identical(root$note, "\u6570")
})
