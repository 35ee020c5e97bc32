test_that("a store over a checkpoint is listed and edited without its values", {
  prefix <- local_checkpoint("v2-slices")
  unlink(data_files(prefix, 2))
  store <- variable_store(prefix)
  expect_identical(as.data.frame(store), as.data.frame(checkpoint_reader(prefix)))
  expect_output(print(store), "2 tensors, 880 B.*rows +float32 +\\(100, 2\\)")
  assign_variable(get_variable(store, "grid", dtype = NULL), matrix(1L, 4, 5))
  expect_identical(get_tensor(store, "grid"), matrix(1L, 4, 5))
  expect_error(get_tensor(store, "rows"), class = "thaw_file_error")
  expect_null(get_tensor(store, "columns"))
})

test_that("collections hold what they were given", {
  store <- variable_store(initializer = 1)
  weight <- get_variable(store, "weight")
  step <- get_variable(store, "step", trainable = FALSE)
  extra <- get_variable(store, "extra", collections = c("a", "b"))
  expect_identical(variable_collection(store, "global"), list(weight = weight, step = step))
  expect_identical(variable_collection(store, "trainable"), list(weight = weight, extra = extra))
  expect_named(variable_collection(store, "b"), "extra")
  expect_length(variable_collection(store, "c"), 0)
})

test_that("variables are renamed and dropped together, or not at all", {
  store <- variable_store()
  for (i in 1:3) get_variable(store, letters[[i]], initializer = i)
  first <- get_variable(store, "a")
  expect_error(rename_variables(store, c("a", "b"), c("x", "c")), class = "thaw_argument_error")
  expect_error(rename_variables(store, c("a", "b"), c("x", "x")), class = "thaw_argument_error")
  expect_error(drop_variables(store, c("a", "z")), class = "thaw_argument_error")
  expect_identical(names(store), c("a", "b", "c"))
  rename_variables(store, c("a", "b"), c("b", "a"))
  expect_identical(c(first$name, get_tensor(store, "a")), c("b", "2"))
  drop_variables(store, "b")
  expect_identical(names(store), c("a", "c"))
  expect_identical(as.array(first), 1)
  expect_identical(as.array(get_variable(store, "b", initializer = 9)), 9)
})

test_that("an alias finds its variable, unless two have it", {
  store <- variable_store()
  store_add(store, new_variable("a", "float32", NULL, 1), c("first", "both"))
  store_add(store, new_variable("b", "float32", NULL, 2), "both")
  for (copy in list(store, unserialize(serialize(store, NULL)))) {
    expect_identical(has_tensor(copy, c("first", "both")), c(TRUE, FALSE))
  }
})

test_that("a saved store keeps its values and its sharing after its files are gone", {
  prefix <- local_checkpoint("v2-slices")
  store <- variable_store(prefix)
  rename_variables(drop_variables(store, "grid"), "rows", "words")
  part <- get_partitioned_variable(store, "words")$parts[[2]]
  saved <- lapply(2:3, function(version) serialize(list(store, part), NULL, version = version))
  unlink(dirname(prefix), recursive = TRUE)
  for (loaded in lapply(saved, unserialize)) {
    expect_identical(loaded[[2]]$name, "words/part_1")
    assign_variable(loaded[[2]], matrix(0, 30, 2))
    wanted <- rbind(row_major_count(70, 2), matrix(0, 30, 2))
    expect_identical(get_tensor(loaded[[1]], "words"), wanted)
  }
})

test_that("stores and variables leave nothing behind", {
  blocks <- function() {
    gc()
    .Call(c_live_blocks)
  }
  before <- blocks()
  local({
    store <- unserialize(serialize(variable_store(checkpoint_fixture("v1-slices")), NULL))
    write_checkpoint(store, local_prefix())
  })
  expect_identical(blocks(), before)
})

test_that("a store's length counts its variables, and it prints their other names", {
  store <- model_variables(mtcars_model())
  expect_identical(length(store), 6L)
  expect_output(print(store), "kernel/\\* +float32 +\\(2, 8\\) +hidden/kernel")
})
