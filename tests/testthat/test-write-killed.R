# Each writer is killed before each step that changes the disk.

test_that("a SavedModel is replaced by itself with new weights", {
  test <- environment()
  for (name in c("other-module", "two-tags")) {
    model <- doubled(read_model(local_written(name)))
    write <- function(path) write_model(model, path)
    expect_old_or_new(function() local_written(name, test), write, answer_at)
  }
})

test_that("a SavedModel is replaced by another, with the same keys and the same asset's name", {
  test <- environment()
  model <- read_model(local_written("other-module"))
  write <- function(path) write_model(model, path)
  expect_old_or_new(function() local_written("module", test), write, answer_at)

  in_cache <- function() {
    path <- local_written("module", test)
    local_download_cache(path, test)
    path
  }
  expect_old_or_new(in_cache, write, answer_at)
})

test_that("SavedModels with and without variables replace each other", {
  test <- environment()
  plain <- build_model(list(y = graph_input("x", c(NA, 1)) + 100))
  module <- read_model(local_written("module"))
  write_plain <- function(path) write_model(plain, path)
  expect_old_or_new(function() local_written("module", test), write_plain, answer_at)
  set_up <- function() write_plain(withr::local_tempfile(.local_envir = test))
  expect_old_or_new(set_up, function(path) write_model(module, path), answer_at)
})

test_that("a new SavedModel appears whole", {
  test <- environment()
  model <- read_model(local_written("module"))
  set_up <- function() file.path(withr::local_tempdir(.local_envir = test), "new")
  read <- function(path) if (dir.exists(path)) answer_at(path)
  expect_old_or_new(set_up, function(path) write_model(model, path), read)
})

test_that("a MetaGraph and its checkpoint are replaced", {
  test <- environment()
  replace <- function(old, new, read) {
    model <- doubled(read_model(local_written(new)))
    set_up <- function() file.path(local_written(old, test), "m.meta")
    expect_old_or_new(set_up, function(path) write_model(model, path), read)
  }
  by_each_route <- function(path) {
    c(answer_at(path), answer_at(dirname(path)), answer_at(path, checkpoint = path))
  }
  replace("meta", "meta", by_each_route)
  replace("meta", "other-meta", by_each_route)
  replace("v1", "v1", by_each_route)
  replace("v1-shards", "v1-shards", function(path) answer_at(dirname(path)))
})

test_that("a checkpoint is replaced by a store that still reads it", {
  test <- environment()
  for (shards in 1:2) {
    set_up <- function() write_checkpoint(list(a = 1, b = 1), local_prefix(test), shards = 2)
    write <- function(path) {
      store <- variable_store(path)
      assign_variable(get_variable(store, "a"), 2)
      write_checkpoint(store, path, shards = shards)
    }
    expect_old_or_new(set_up, write, function(path) read_checkpoint(dirname(path)))
  }
})

weights_at <- function(path) {
  lapply(store_variables(model_variables(read_model(path))), as.array)
}

test_that("a frozen graph and a CNTK model are replaced", {
  test <- environment()
  for (source in example_path(c("iris.pb", "lstm.cntk"))) {
    model <- doubled(read_model(source))
    write <- function(path) write_model(model, path)
    expect_old_or_new(function() local_copy(source, test), write, weights_at)
  }
})

test_that("Keras's files are replaced, zipped or not", {
  test <- environment()
  for (source in c(example_path("iris.keras"), keras_fixture("nested2.h5"))) {
    model <- doubled(read_model(source))
    write <- function(path) write_model(model, path)
    expect_old_or_new(function() local_copy(source, test), write, weights_at)
  }
  unzipped <- function() {
    folder <- withr::local_tempdir(.local_envir = test)
    zip::unzip(example_path("iris.keras"), exdir = folder)
    folder
  }
  model <- doubled(read_model(unzipped()))
  expect_old_or_new(unzipped, function(path) write_model(model, path), weights_at)
})

test_that("two writers at once leave one of their models", {
  skip_on_os("windows")
  skip_on_cran()
  models <- list(read_model(local_written("module")), read_model(local_written("other-module")))
  for (trial in 1:10) {
    path <- if (trial %% 2 == 0) local_written("two-tags") else withr::local_tempfile()
    jobs <- lapply(models, function(model) parallel::mcparallel(write_model(model, path)))
    expect_identical(unname(unlist(parallel::mccollect(jobs))), c(path, path))
    expect_true(answer_at(path) %in% c(2 * 11, 3 * 12))
    expect_false(any(grepl("thaw-", all_files(path))))
  }
})
