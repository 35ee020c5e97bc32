test_that("the first parts take the remainder, and each is initialized knowing its place", {
  calls <- list()
  record <- function(dtype, shape, partition) {
    calls[[length(calls) + 1]] <<- c(shape, partition$full_shape, partition$offset)
    array(length(calls), shape)
  }
  store <- variable_store()
  whole <- get_partitioned_variable(store, "w", "int32", c(10, 2), record, NULL, partition_fixed(3))
  expect_equal(calls, list(c(4, 2, 10, 2, 0, 0), c(3, 2, 10, 2, 4, 0), c(3, 2, 10, 2, 7, 0)))
  expect_identical(vapply(whole$parts, `[[`, "", "name"), paste0("w/part_", 0:2))
  expect_identical(as.array(whole), matrix(rep(1:3, c(4, 3, 3)), 10, 2))
  expect_identical(names(store), "w")
  expect_identical(get_variable(store, "w/part_1", "int32"), whole$parts[[2]])
  expect_identical(get_partitioned_variable(store, "w", "int32"), whole)
})

test_that("the whole and its parts see each other's assignments", {
  for (value in list(matrix(1:6, 2), matrix(letters[1:6], 2))) {
    whole <- get_partitioned_variable(
      variable_store(), "w", array_dtype(value),
      initializer = value, partitioner = partition_fixed(2, axis = 2)
    )
    expect_identical(as.array(whole$parts[[1]]), value[, 1:2])
    assign_variable(whole$parts[[2]], value[, 1, drop = FALSE])
    expect_identical(as.array(whole), value[, c(1, 2, 1)])
    assign_variable(whole, value[, 3:1])
    expect_identical(as.array(whole$parts[[1]]), value[, 3:2])
  }
})

test_that("the stock partitioners keep their limits", {
  expect_identical(partition_fixed(5, axis = 2)("float32", c(10, 3)), c(1L, 3L))
  expect_identical(partition_max_bytes(50)("float32", c(10, 4)), c(4L, 1L))
  expect_identical(partition_max_bytes(1)("float32", c(10, 4)), c(10L, 1L))
  expect_identical(partition_max_bytes(1, max_parts = 2)("float32", c(10, 4)), c(2L, 1L))
  expect_identical(partition_min_bytes(40)("float32", c(10, 4)), c(3L, 1L))
  expect_identical(partition_min_bytes(1e6)("float64", c(10, 0)), c(1L, 1L))
  expect_error(partition_fixed(2, axis = 3)("float32", c(4, 4)), class = "thaw_argument_error")
  expect_error(partition_fixed(0), class = "thaw_argument_error")
})
