test_that("isolated work gives its value or its error, and draws no random numbers", {
  withr::local_seed(1)
  seed <- .Random.seed
  expect_identical(isolate(function(note_progress) list(a = 1:3), 10), list(a = 1:3))
  expect_identical(.Random.seed, seed)
  fail <- function(note_progress) abort_thaw("format", "It is damaged.")
  expect_error(isolate(fail, 10), "damaged", class = "thaw_format_error")
})

test_that("a crash or a hang in isolated work leaves R as it was", {
  skip_on_os("windows")
  skip_on_cran()
  kept <- withr::local_tempfile(lines = "kept")
  segmentation_fault <- 11
  crash <- function(note_progress) {
    tools::pskill(Sys.getpid(), segmentation_fault)
    Sys.sleep(60)
  }
  expect_null(isolate(crash, 120))
  expect_null(isolate(function(note_progress) Sys.sleep(60), 1))
  expect_identical(readLines(kept), "kept")
})
