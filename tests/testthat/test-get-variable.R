test_that("asking twice gives the same variable, with what was first asked for", {
  store <- variable_store()
  device <- function(name) paste0("/cpu:0/", name)
  made <- get_variable(store, "w", "float64", c(2, 1), trainable = FALSE, caching_device = device)
  again <- get_variable(store, "w", "float64", c(NA, 1), reuse = "reuse_only")
  expect_identical(again, made)
  expect_identical(
    mget(c("name", "dtype", "shape", "trainable", "caching_device"), again),
    list(name = "w", dtype = "float64", shape = 2:1, trainable = FALSE, caching_device = "/cpu:0/w")
  )
  assign_variable(made, rbind(0.1, 0.2))
  expect_identical(as.array(again), rbind(0.1, 0.2))
})

test_that("the initializer is the call's, else the store's, else the dtype's", {
  store <- variable_store(initializer = init_ones())
  expect_identical(as.array(get_variable(store, "a", shape = integer())), 1)
  expect_identical(as.array(get_variable(store, "b", initializer = diag(2))), diag(2))
  store <- variable_store()
  expect_identical(as.array(get_variable(store, "i", "int32", 2)), array(c(0L, 0L)))
  expect_identical(as.array(get_variable(store, "b", "bool", 1)), array(FALSE))
  weights <- as.array(get_variable(store, "w", shape = c(100, 50)))
  expect_equal(max(abs(weights)), sqrt(6 / 150), tolerance = 0.01)
})

test_that("each refusal has its class, and leaves the store as it was", {
  store <- variable_store()
  get_variable(store, "plain", shape = c(4, 2))
  get_variable(store, "taken/part_1", shape = 1)
  get_partitioned_variable(store, "split", shape = c(4, 2), partitioner = partition_fixed(2))
  before <- serialize(as.data.frame(store), NULL)
  refuses <- function(kind, request) {
    expect_error(request, class = paste0("thaw_", kind, "_error"))
    expect_identical(serialize(as.data.frame(store), NULL), before)
  }
  split_new <- function(counts, name = "new", ...) {
    partitioner <- function(dtype, shape) counts
    get_partitioned_variable(store, name, shape = c(4, 2), partitioner = partitioner, ...)
  }
  refuses("argument", get_variable(store, "plain", reuse = "create_only"))
  refuses("argument", get_variable(store, "new", shape = 1, reuse = "reuse_only"))
  for (shape in list(NULL, c(NA, 2), -1, 1.5, "1")) {
    refuses("argument", get_variable(store, "new", shape = shape))
  }
  refuses("argument", get_variable(store, "", shape = 1))
  refuses("argument", get_variable(store, "new", shape = 1, caching_device = function(name) 1))
  refuses("argument", get_partitioned_variable(store, "new", shape = 4))
  refuses("argument", get_variable(store, "split"))
  refuses("argument", get_partitioned_variable(store, "plain"))
  refuses("argument", split_new(c(3, 1), "split"))
  refuses("argument", split_new(c(1, 2), "split"))
  refuses("argument", split_new(c(2, 1), "taken"))
  for (counts in list(2, c(2, 2), c(0, 1), c(5, 1), c(1.5, 1), c(NA, 1), NULL)) {
    refuses("argument", split_new(counts))
  }
  refuses("dtype", get_variable(store, "plain", "int32"))
  refuses("dtype", get_variable(store, "new", "float", 1))
  refuses("dtype", get_variable(store, "new", "int32", 1, init_normal()))
  refuses("shape", get_variable(store, "plain", shape = c(NA, 3)))
  refuses("shape", get_variable(store, "plain", shape = 8))
  refuses("shape", get_variable(store, "new", shape = c(2, 2), initializer = 1:4))
  refuses("limit", get_variable(store, "new", shape = c(2^30, 2^30)))
  fails_late <- function(dtype, shape, partition) {
    if (partition$offset[[1]] > 0) stop("No more.") else array(0, shape)
  }
  refuses("udf", split_new(c(2, 1), initializer = fails_late))
})

test_that("scopes nest, and give the defaults that a call leaves out", {
  store <- variable_store()
  outer <- variable_scope(store, "outer", dtype = "int32", initializer = init_ones())
  inner <- variable_scope(outer, "inner", initializer = init_constant(2), reuse = "create_only")
  expect_identical(as.array(get_variable(outer, "x", shape = 1)), array(1L))
  expect_identical(as.array(get_variable(inner, "x", shape = 1)), array(2L))
  expect_identical(as.array(get_variable(inner, "y", "float32", 1, init_zeros())), array(0))
  expect_identical(names(store), c("outer/x", "outer/inner/x", "outer/inner/y"))
  expect_error(get_variable(inner, "x"), "create_only", class = "thaw_argument_error")
  expect_identical(get_variable(inner, "x", reuse = "reuse_or_create")$name, "outer/inner/x")

  split <- variable_scope(store, "", partitioner = partition_fixed(2))
  expect_length(get_partitioned_variable(split, "z", shape = 4)$parts, 2)
  expect_identical(get_variable(split, "plain", shape = 4), get_variable(split, "plain"))
})
