# tools/fixtures/stateful_models.py made this model.
local_tables <- function(frame = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = frame)
  original <- testthat::test_path("fixtures", "tables")
  file.copy(original, folder, recursive = TRUE, copy.mode = FALSE)
  file.path(folder, "tables")
}

words <- list(word = c("gr\u00fcn", "red", "none"))

test_that("tables are filled from the columns and lines of an asset", {
  result <- run_model(read_model(local_tables()), words)
  expect_identical(c(result$price), c(1.5, 0.5, 0))
  expect_identical(c(result$line), c("red,0.5", "gr\u00fcn,1.5", "?"))
})

test_that("a mutable table is restored, carries on between runs, and survives serialize()", {
  model <- read_model(local_tables())
  expect_identical(c(run_model(model, words)$count), c(1, 11, 1))
  copy <- unserialize(serialize(model, NULL))
  expect_identical(c(run_model(model, words)$count), c(2, 12, 2))
  result <- run_model(copy, words)
  expect_identical(c(result$count), c(2, 12, 2))
  expect_identical(c(result$price), c(1.5, 0.5, 0))
})

test_that("an asset that is missing or damaged is named with the cause", {
  folder <- local_tables()
  asset <- file.path(folder, "assets", "words.csv")
  run <- function() run_model(read_model(folder), words)
  writeLines(c("red,1", "", "blue,2"), asset)
  expect_error(run(), "Line 2 of the file is empty", class = "thaw_format_error")
  writeLines(c("red,1", "blue"), asset)
  expect_error(run(), "too few columns", class = "thaw_format_error")
  writeLines("red,1", asset)
  expect_error(run(), "expects 2", class = "thaw_format_error")
  unlink(asset)
  expect_error(run(), "words.csv", class = "thaw_file_error")
})

test_that("an asset cannot be a file outside the model's folder", {
  folder <- local_tables()
  asset <- file.path(folder, "assets", "words.csv")
  file.rename(asset, file.path(dirname(folder), "w"))
  graph <- file.path(folder, "saved_model.pb")
  original <- bytes <- read_bytes(graph)
  for (at in grepRaw("words.csv", bytes, fixed = TRUE, all = TRUE)) {
    bytes[at + 0:8] <- charToRaw("./../../w")
  }
  writeBin(bytes, graph)
  expect_error(run_model(read_model(folder), words), class = "thaw_file_error")

  skip_on_os("windows")
  writeBin(original, graph)
  file.symlink("../../w", asset)
  expect_error(read_model(folder), "out of the model's folder", class = "thaw_file_error")
  file.rename(file.path(dirname(folder), "w"), file.path(folder, "w"))
  unlink(asset)
  file.symlink("../w", asset)
  expect_identical(c(run_model(read_model(folder), words)$price), c(1.5, 0.5, 0))
})

# TensorFlow 2.19 gives these for the same starts and ends of lines.
test_that("a vocabulary from a Windows editor is read as TensorFlow reads it", {
  folder <- local_tables()
  lines_of <- function(text) {
    writeBin(charToRaw(text), file.path(folder, "assets", "words.csv"))
    c(run_model(read_model(folder), list(word = c("a", "b")))$line)
  }
  expect_identical(lines_of("a,1\r\nb,2\r\n\r"), c("a,1", "b,2"))
  expect_identical(lines_of("\ufeffa,1\r\nb,2"), c("\ufeffa,1", "b,2"))
  expect_identical(lines_of("a,1\r\r\nb\r,2\r\r"), c("a,1\r", "b\r,2\r"))
  expect_error(lines_of("a,1\r\nb,2\r\n\r\n"), "Line 3", class = "thaw_format_error")
})

# Each run inserts, removes or exports, by the output that it asks for.
mutable_table_model <- function(dtype) {
  types <- text_attrs(key_dtype = paste("type:", dtype), value_dtype = paste("type:", dtype))
  after <- function(name, change) {
    text_node(name, "LookupTableSizeV2", c("table", paste0("^", change)))
  }
  text_model(
    text_input("keys", NA, dtype), text_input("values", NA, dtype),
    text_node("table", "MutableHashTableV2", attrs = types),
    text_node("insert", "LookupTableInsertV2", c("table", "keys", "values")),
    text_node("remove", "LookupTableRemoveV2", c("table", "keys")),
    after("inserted", "insert"), after("removed", "remove"),
    text_node("found", "LookupTableFindV2", c("table", "keys", "values")),
    text_node("before", "LookupTableExportV2", "table"),
    text_node("late", "LookupTableInsertV2", c("table", "keys", "values", "^before")),
    text_node("kept", "Identity", c("before:1", "^late"))
  )
}

test_that("a table grows a key at a time, and leaves what was read from it alone", {
  for (dtype in c("DT_INT32", "DT_STRING")) {
    model <- mutable_table_model(dtype)
    typed <- if (dtype == "DT_STRING") as.character else as.integer
    run <- function(model, output, keys, values = keys) {
      c(run_model(model, list(keys = typed(keys), values = typed(values)), output)[[1]])
    }
    for (key in 1:40) run(model, "inserted", key)
    copy <- round_trip(model)
    expect_equal(run(model, "inserted", c(2, 41, 41), c(-2, 0, -41)), 41)
    expect_identical(run(model, "kept", 1, -1), typed(c(1, -2, 3:40, -41)))
    expect_equal(run(model, "removed", c(3, 99)), 40)
    expect_identical(run(model, "found", c(1:4, 41), 0), typed(c(-1, -2, 0, 4, -41)))
    expect_identical(run(copy, "found", c(1:4, 41), 0), typed(c(1:4, 0)))
  }
  expect_no_leak(for (key in 1:9) run(mutable_table_model("DT_STRING"), "inserted", key))
})
