# For a small model, making sense of `newdata` takes far longer than the run. So once a bare array
# has turned out to go into one run just as it is, others with rows of that shape go straight there.

is_bare_array <- function(x) {
  is.numeric(x) && length(attributes(x)) == 1L && !is.null(dim(x)) && !anyNA(x)
}

# The prediction, or NULL if there is no shortcut for `x`.
take_shortcut <- function(model, x) {
  shortcut <- .subset2(model, "memo")$shortcut
  if (is.null(shortcut) || !is_bare_array(x)) {
    return(NULL)
  }
  sizes <- dim(x)
  rows <- shortcut$rows
  if (sizes[[1L]] < rows[[1L]] || sizes[[1L]] > rows[[2L]] || !identical(sizes[-1L], shortcut$row)) {
    return(NULL)
  }
  native <- model_native(model)
  .Call(c_model_run, native, shortcut$ports, list(x), shortcut$fetches, NULL, "double")[[1L]]
}

# `x` has just been made into `inputs`, and has given `results` for the model's own outputs.
note_shortcut <- function(model, x, inputs, results) {
  if (!is_bare_array(x) || nrow(x) == 0 || length(results) != 1 || length(dim(x)) < 2) {
    return()
  }
  request <- prepare_request(model, inputs, names(results))
  is_direct <- identical(unname(request$values), list(x)) && length(request$fetches) == 1 &&
    is.numeric(results[[1]]) && identical(request$decode(unname(results)), results)
  if (is_direct) {
    size <- fixed_batch_size(model, names(inputs))
    rows <- c(size %||% 1, size %||% default_batch_size(model, inputs, names(results), nrow(x)))
    model$memo$shortcut <- c(request[c("ports", "fetches")], list(row = dim(x)[-1], rows = rows))
  }
}
