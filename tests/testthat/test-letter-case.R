# Windows and macOS ignore the case of a file's name. tools/platforms/foreign-habits does on Linux.

local_caseless_folder <- function(frame = parent.frame()) {
  folder <- withr::local_tempdir("lower", .local_envir = frame)
  same <- file.path(dirname(folder), sub("lower", "LOWER", basename(folder)))
  testthat::skip_if_not(dir.exists(same), "This file system minds case.")
  folder
}

test_that("a checkpoint replaces one whose name differs in case, and leaves none of its shards", {
  folder <- local_caseless_folder()
  write_checkpoint(list(a = 1, b = 2), file.path(folder, "model"), shards = 2)
  write_checkpoint(list(a = 3), file.path(folder, "MODEL"))
  expect_identical(read_checkpoint(file.path(folder, "Model")), list(a = 3))
  files <- c("checkpoint", "model.data-00000-of-00001", "model.index")
  expect_setequal(tolower(list.files(folder)), files)
})

test_that("an asset stays when the model that is replaced spelled its name in another case", {
  folder <- local_caseless_folder()
  source <- local_written("module")
  file.copy(list.files(source, full.names = TRUE), folder, recursive = TRUE)
  graph <- file.path(folder, "saved_model.pb")
  bytes <- read_bytes(graph)
  bytes[grepRaw("words.txt", bytes, fixed = TRUE, all = TRUE)] <- charToRaw("W")
  writeBin(bytes, graph)

  write_model(read_model(source), folder)
  asset <- file.path(c(folder, source), "assets", "words.txt")
  expect_identical(read_bytes(asset[[1]]), read_bytes(asset[[2]]))
})

test_that("two new files do not become one", {
  files <- list(words.txt = as.raw(1), WORDS.txt = as.raw(2))
  expect_error(write_new_files(files, local_caseless_folder()), "case", class = "thaw_file_error")
})
