test_that("only large files show progress, and their names stay text", {
  rlang::local_interactive()
  work <- function(bytes) local_file_progress("Reading", "{model}", bytes)
  expect_silent(work(1e3))
  expect_match(capture_messages(work(2e8)), "Reading {model} (200 MB)", fixed = TRUE, all = FALSE)
})

test_that("a load leaves no progress bar behind", {
  rlang::local_interactive()
  before <- cli::cli_progress_num()
  mtcars_model()
  iris_model()
  expect_identical(cli::cli_progress_num(), before)
})
