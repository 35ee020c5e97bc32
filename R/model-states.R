#' Put a stateful model back to its start
#'
#' A stateful model, such as one with a `stateful` recurrent layer from Keras, carries values from
#' one call to the next. This sets them to zero, as Keras's method of that name does. Weights and
#' the moving averages of batch normalization stay as they are. `print()` says whether a model has
#' state.
#'
#' @param model A model, as from [read_model()].
#' @returns `model`, invisibly. It is changed in place, as it is by a prediction.
#' @seealso [predict.thaw_model()]
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' reset_states(model) # This one has no state, so nothing changes.
#' @export
reset_states <- function(model) {
  check_model(model)
  for (variable in state_variables(model)) {
    assign_variable(variable, replace(as.array(variable), TRUE, 0))
  }
  invisible(model)
}

# Integer state is random seeds and their counters, which Keras does not reset.
state_variables <- function(model) {
  is_state <- function(x) identical(x$role, "state") && is_float_dtype(x$dtype)
  Filter(variable_has_value, Filter(is_state, model$slots))
}
