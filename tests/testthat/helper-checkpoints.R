# tools/fixtures/checkpoints.py made these, but for v2-snappy, which TensorFlow's table builder did.
checkpoint_fixture <- function(name) test_path("fixtures", "checkpoints", name)

example_checkpoint <- function() system.file("extdata", "checkpoint", package = "thaw")

local_prefix <- function(frame = parent.frame()) {
  file.path(withr::local_tempdir(.local_envir = frame), "model.ckpt")
}

# A copy of a fixture, under the prefix that this gives.
local_checkpoint <- function(name, frame = parent.frame()) {
  prefix <- local_prefix(frame)
  files <- Sys.glob(paste0(checkpoint_fixture(name), "*"))
  file.copy(files, paste0(prefix, substring(basename(files), nchar(name) + 1)), copy.mode = FALSE)
  prefix
}

# What NumPy's `arange(n).reshape(...)` holds.
row_major_count <- function(...) aperm(array(seq_len(prod(...)) - 1L, rev(c(...))))

file_bytes <- function(path) readBin(path, "raw", file.size(path))

only_data_file <- function(prefix) paste0(prefix, ".data-00000-of-00001")
