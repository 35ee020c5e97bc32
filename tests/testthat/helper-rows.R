# What the engine shows of the outputs' rows. The inputs that have a `dim` are batched.
find_rows <- function(model, inputs, outputs = model_outputs(model)$name, is_fixed = FALSE) {
  request <- prepare_request(model, inputs, outputs)
  ports <- as.list(request$ports)
  is_batched <- unname(!vapply(request$values, function(x) is.null(dim(x)), NA))
  ports$shape <- unname(lapply(request$values, array_shape))
  if (!is_fixed) ports$shape[is_batched] <- lapply(ports$shape[is_batched], replace, 1, NA)
  .Call(c_model_rows, model_native(model), ports, NULL, request$fetches, is_batched, "predict")
}

rows_of <- function(x, rows) {
  if (is.null(dim(x))) {
    return(x)
  }
  do.call(`[`, c(list(x, rows), lapply(dim(x)[-1], seq_len), drop = FALSE))
}

# For each output, whether other choices of the same rows give it the same rows, or the same value.
observed_rows <- function(model, inputs, outputs = model_outputs(model)$name, is_fixed = FALSE) {
  count <- nrow(inputs[[1]])
  choices <- list(count:1, rep(2, count), c(2:count, 1))
  if (!is_fixed) choices <- c(choices, seq_len(count), list(c(count, 1:count)))
  whole <- run_model(model, inputs, outputs)
  parts <- lapply(choices, function(rows) run_model(model, lapply(inputs, rows_of, rows), outputs))
  vapply(outputs, FUN.VALUE = "", USE.NAMES = FALSE, function(name) {
    holds <- function(expected) {
      agrees <- function(part, rows) {
        isTRUE(all.equal(part[[name]], expected(rows), tolerance = 1e-4))
      }
      all(mapply(agrees, parts, choices))
    }
    has_rows <- isTRUE(nrow(whole[[name]]) == count)
    if (has_rows && holds(function(rows) rows_of(whole[[name]], rows))) {
      "independent"
    } else if (holds(function(rows) whole[[name]])) {
      "constant"
    } else {
      "mixed"
    }
  })
}

# The verdict on each of the named graph values is that, and runs on other batches bear it out.
expect_rows <- function(verdict, values, inputs, is_fixed = FALSE) {
  model <- build_model(values)
  inputs <- inputs[intersect(names(inputs), model_inputs(model)$name)]
  expected <- rlang::rep_named(names(values), verdict)
  found <- find_rows(model, inputs, is_fixed = is_fixed)$rows
  expect_identical(stats::setNames(found, names(values)), expected)
  observed <- observed_rows(model, inputs, is_fixed = is_fixed)
  expect_identical(stats::setNames(observed, names(values)), expected)
}

ints <- function(...) array(as.integer(c(...)))

random_array <- function(...) array(stats::rnorm(prod(...)), c(...))
