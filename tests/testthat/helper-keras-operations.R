# The models of tools/fixtures/keras_operations.py, and Keras's answers for them.

recorded_array <- function(record) {
  text <- strsplit(paste0(record$values, " ; "), " ; ", fixed = TRUE)[[1]]
  values <- switch(record$dtype, string = text, bool = text == "True", as.double(text))
  shape <- unlist(record$shape)
  if (is.null(shape)) values else array(values, shape)
}

# How `got`, of that `dtype`, differs from the record; NULL if it does not.
operation_fault <- function(got, dtype, record) {
  want <- recorded_array(record)
  if (dtype != widened_dtype(record$dtype)) {
    paste("dtype", dtype)
  } else if (!identical(as.integer(dim(got) %||% length(got)), as.integer(dim(want) %||% 1))) {
    paste("shape", toString(dim(got)))
  } else {
    is_right <- got == want | is.na(got) & is.na(want)
    if (is_float_dtype(dtype)) {
      is_right <- is_right | is.finite(want) & abs(got - want) <= 3e-5 * (abs(want) + 0.1)
    }
    if (!isTRUE(all(is_right))) paste("values", toString(got, 80))
  }
}

expect_keras_operations <- function(file) {
  path <- keras_fixture(file, "keras-operations")
  records <- jsonlite::read_json(paste0(path, ".json"))
  model <- read_model(path)
  got <- run_model(model, lapply(records$inputs, recorded_array))
  testthat::expect_length(got, length(records$outputs))
  faults <- Map(operation_fault, got, model_outputs(model)$dtype, records$outputs)
  names(faults) <- vapply(records$outputs, `[[`, "", "case")
  testthat::expect_null(unlist(faults), label = file)
}
