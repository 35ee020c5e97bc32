# Keras's files and answers, from tools/fixtures/keras_preprocessing.py.

preprocessing_fixture <- function(file) keras_fixture(file, "keras-preprocessing")

# An input that is not stored follows a pattern.
stored_array <- function(x) {
  shape <- unlist(x$shape)
  if (!is.null(x$values)) {
    return(array(unlist(x$values), shape))
  }
  i <- seq_len(prod(shape)) - 1
  aperm(array((i * i * 7 + i * 31) %% 1019 / 4 + 0.1, rev(shape)))
}

preprocessing_case <- function(file) {
  path <- preprocessing_fixture(file)
  case <- jsonlite::read_json(paste0(path, ".json"))
  case$inputs <- lapply(case$inputs, stored_array)
  c(case, path = path)
}

# Three for each row, whose weights differ from one element to the next.
weighted_sums <- function(x) {
  rows <- matrix(x, nrow(x))
  rows %*% cos(outer(seq_len(ncol(rows)) - 1, c(0, 1.1, 2.3)))
}

expect_stored_outputs <- function(got, outputs, label) {
  if (!is.list(got)) got <- list(got)
  testthat::expect_length(got, length(outputs))
  Map(got, outputs, paste(label, names(got)), f = function(x, stored, label) {
    testthat::expect_equal(dim(as.array(x)), unlist(stored$shape), label = label)
    if (is.null(stored$sums)) {
      testthat::expect_equal(c(x), c(stored_array(stored)), tolerance = 1e-5, label = label)
    } else {
      gaps <- abs(weighted_sums(x) - stored_array(stored$sums))
      testthat::expect_lt(max(gaps), 5e-6 * max(rowSums(abs(x))), label = label)
    }
  })
}

expect_preprocessing <- function(file, model = read_model(case$path)) {
  case <- preprocessing_case(file)
  expect_stored_outputs(predict(model, case$inputs), case$outputs, file)
}

expect_preprocessing_fit <- function(file) {
  case <- preprocessing_case(file)
  model <- read_model(case$path)
  expect_preprocessing(file, model)
  tuned <- fit(
    model, case$inputs, matrix(0:5),
    loss = "mse", optimizer = "sgd", epochs = 2, batch_size = 3, shuffle = FALSE
  )
  losses <- fit_history(tuned)$loss
  testthat::expect_equal(losses, unlist(case$losses), tolerance = 1e-5, label = file)
}

# Models that are read meanwhile make the draws that Keras was given.
local_fixed_draws <- function(frame = parent.frame()) {
  spread <- function(sizes, dtype) {
    count <- Reduce(`*`, sizes, 1)
    places <- cast_value(graph_op("Range", 0, count, 1), "float64")
    reshape_to(cast_value((0.3 + 0.618034 * places) %% 1, dtype), as.list(sizes))
  }
  stand_ins <- list(
    random_values = function(op, sizes, dtype) {
      if (op == "RandomUniform") spread(sizes, dtype) else 4 * spread(sizes, dtype) - 2
    },
    draw_gamma = function(sizes, shape, dtype) spread(sizes, dtype) + 0.5,
    draw_beta = function(sizes, shape, dtype) spread(sizes, dtype),
    draw_order = function(count) count - 1 - graph_op("Range", 0, count, 1)
  )
  Map(names(stand_ins), stand_ins, f = function(name, stand_in) {
    usual <- utils::getFromNamespace(name, "thaw")
    withr::defer(utils::assignInNamespace(name, usual, "thaw"), frame)
    utils::assignInNamespace(name, stand_in, "thaw")
  })
}
