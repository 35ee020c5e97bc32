# For a small model, making sense of `newdata` takes far longer than the run. So once an array of
# numbers has turned out to go into one run just as it is, predict() sends others like it straight
# there: those with no class, names or NA, and no more rows than make one batch.

# `x` has just been made into `inputs`, and has given `results` for the model's own outputs.
note_shortcut <- function(model, x, inputs, results) {
  is_bare <- is.numeric(x) && identical(names(attributes(x)), "dim") && length(x) > 0 && !anyNA(x)
  if (!is_bare || length(results) != 1 || !is.numeric(results[[1]])) {
    return()
  }
  request <- prepare_request(model, inputs, names(results))
  if (identical(unname(request$values), list(x)) && length(request$fetches) == 1 &&
    identical(request$decode(unname(results)), results)) {
    fixed_size <- fixed_batch_size(model, names(inputs))
    most <- fixed_size %||% default_batch_size(model, inputs, names(results), nrow(x))
    model$memo$shortcut <- .Call(
      c_shortcut_create, model_native(model), request$ports, request$fetches,
      c(fixed_size %||% 1, dim(x)[-1]), c(most, dim(x)[-1])
    )
  }
}
