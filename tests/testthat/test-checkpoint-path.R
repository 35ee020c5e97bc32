step_at <- function(path) read_checkpoint(path)$step

local_run <- function(steps, frame = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = frame)
  for (step in steps) write_checkpoint(list(step = step), file.path(folder, paste0("ckpt-", step)))
  folder
}

test_that("any file of a checkpoint opens it", {
  folder <- local_run(c(30, 4))
  file.create(file.path(folder, "ckpt-30.meta"))
  for (suffix in c("", ".index", ".meta", ".data-00000-of-00001", ".data-?????-of-?????")) {
    expect_identical(step_at(file.path(folder, paste0("ckpt-30", suffix))), 30)
  }
  for (suffix in c("", "-00001-of-00002", "-?????-of-00002", "-?????-of-?????")) {
    expect_length(read_checkpoint(checkpoint_fixture(paste0("v1-slices", suffix)))$rows, 200)
  }
})

test_that("a folder gives the state file's checkpoint, or else the highest step", {
  folder <- local_run(c(30, 4))
  expect_identical(step_at(folder), 4)
  expect_identical(step_at(file.path(folder, "checkpoint")), 4)
  unlink(file.path(folder, "checkpoint"))
  expect_identical(step_at(paste0(folder, "/")), 30)
  file.copy(file.path(folder, "ckpt-4.index"), file.path(folder, "best.index"))
  expect_error(step_at(folder), "several", class = "thaw_file_error")
  expect_length(read_checkpoint(dirname(local_checkpoint("v1-slices"))), 2)
})

test_that("a state file is understood however it was saved, and wherever from", {
  folder <- local_run(c(30, 4))
  state <- file.path(folder, "checkpoint")
  texts <- c(
    'model_checkpoint_path: "/gone/run/ckpt-30"',
    '\ufeffmodel_checkpoint_path: "C:\\\\run\\\\ckpt-30"\r\nall_model_checkpoint_paths: "x"\r\n',
    "# A note\nnew_field { a: [1, 2] b <c: 'd'> }; model_checkpoint_path: 'ck' \"\\160t-\\x330\""
  )
  for (text in texts) {
    writeBin(charToRaw(text), state)
    expect_identical(step_at(folder), 30)
  }
  writeLines(c("", "model_checkpoint_path: ckpt-30"), state)
  error <- expect_error(step_at(folder), class = "thaw_format_error")
  expect_match(conditionMessage(error$parent), "Line 2")
  writeLines(strrep("a {", 1e4), state)
  expect_error(step_at(folder), class = "thaw_limit_error")
  writeLines('model_checkpoint_path: "ckpt-{5}"', state)
  expect_error(step_at(folder), "ckpt-30", class = "thaw_file_error")
})

test_that("a SavedModel gives its variables", {
  folder <- withr::local_tempdir()
  file.create(file.path(folder, "saved_model.pb"))
  expect_error(step_at(folder), "variables.index", class = "thaw_file_error")
  write_checkpoint(list(step = 1), file.path(folder, "variables", "variables"))
  expect_identical(step_at(folder), 1)
  expect_identical(step_at(file.path(folder, "saved_model.pb")), 1)
})

test_that("what is missing is named", {
  folder <- local_run(1)
  expect_error(step_at(file.path(folder, "ckpt")), "ckpt-1", class = "thaw_file_error")
  unlink(file.path(folder, "ckpt-1.index"))
  data <- only_data_file(file.path(folder, "ckpt-1"))
  expect_error(step_at(data), "ckpt-1.index", class = "thaw_file_error")
  expect_error(step_at(withr::local_tempdir()), class = "thaw_file_error")
  expect_error(step_at(""), class = "thaw_file_error")
  prefix <- local_checkpoint("v1-slices")
  unlink(paste0(prefix, "-00001-of-00002"))
  expect_error(checkpoint_reader(prefix), "00001-of-00002", class = "thaw_file_error")
})
