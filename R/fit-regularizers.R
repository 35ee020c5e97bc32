#' Penalties on the size of variables
#'
#' A regularizer is a `function(value)` that gives one number. Written with only arithmetic, [abs()]
#' and [sum()], it works both on an array and inside a graph, where training adds it to the loss.
#' These give `l1 * sum(abs(value)) + l2 * sum(value^2)`, as Keras's do.
#'
#' @param l1,l2 Numbers of at least 0.
#' @param store A [variable_store()].
#' @returns A regularizer, for [get_variable()]. `regularization_loss()` gives the sum of every
#'   variable's regularizer at its present value.
#' @examples
#' store <- variable_store()
#' get_variable(store, "weight", initializer = c(3, -4), regularizer = regularize_l2(0.1))
#' regularization_loss(store)
#' @export
regularize_l2 <- function(l2 = 0.01) {
  check_number(l2, min = 0)
  function(value) l2 * sum(value * value)
}

#' @rdname regularize_l2
#' @export
regularize_l1 <- function(l1 = 0.01) {
  check_number(l1, min = 0)
  function(value) l1 * sum(abs(value))
}

#' @rdname regularize_l2
#' @export
regularize_l1_l2 <- function(l1 = 0.01, l2 = 0.01) {
  lasso <- regularize_l1(l1)
  ridge <- regularize_l2(l2)
  function(value) lasso(value) + ridge(value)
}

#' @rdname regularize_l2
#' @export
regularization_loss <- function(store) {
  check_store(store)
  sum(vapply(store_variables(store), variable_penalty, 0))
}

variable_penalty <- function(variable) {
  if (is.null(variable$regularizer)) {
    return(0)
  }
  value <- as.array(variable)
  if (is.integer(value)) storage.mode(value) <- "double" # Squares of integers would overflow.
  if (!is.function(variable$regularizer)) value <- as_value(variable)
  penalty <- apply_weight_rule(variable, "regularizer", value)
  if (is_value(penalty)) penalty <- run_model(build_model(list(penalty = penalty)), list())$penalty
  if (!is.null(penalty) && (!is.numeric(penalty) || length(penalty) != 1)) {
    problem <- "has a regularizer that gave {describe_type(penalty)}, not one number."
    abort_request("argument", variable, problem)
  }
  sum(penalty)
}
