#' An operator written in R
#'
#' `user_function()` makes a node that calls your R functions whenever the model runs. Return it
#' from a [callback][register_udf_deserialize_callback] or a [converter][register_converter], or use
#' it while you build a graph. If the operator can be written with [graph_op()] and
#' [arithmetic][graph-arithmetic], prefer that: it runs in C and needs no `backward`.
#'
#' An error in your functions, or a result that does not fit `outputs`, is a `thaw_udf_error`.
#'
#' A batch of sequences reaches them as one array (batch, time, ...), padded with zeros, with a
#' `lengths` attribute.
#'
#' @param inputs A graph value or a list of them.
#' @param forward A function that gets an array for each input, and returns an array, or a list for
#'   several outputs.
#' @param backward `NULL`, or a `function(gradient, ...)` that gets the gradient of the output (a
#'   list for several outputs) and then the same arrays. It returns the gradient of the input, or a
#'   list with one for each input, `NULL` where there is none.
#' @param outputs A list with a `list(shape, dtype)` for each output. An input will do as one. By
#'   default there is one output, like the first input.
#' @param ... Not used.
#' @param op_name,state The op name and the named list of attributes that [write_model()] gives the
#'   node. In a callback, they default to those of the node that is being read.
#' @returns A graph value, or a list of them for several outputs.
#' @examples
#' x <- graph_input("x", c(NA, 3))
#' y <- user_function(x, forward = pnorm, backward = function(gradient, x) gradient * dnorm(x))
#' predict(build_model(list(y = y)), c(-1, 0, 1))
#' @export
user_function <- function(inputs, forward, backward = NULL, outputs = NULL, ...,
                          op_name = NULL, state = NULL) {
  check_dots_unused(...)
  check_function(forward)
  check_function(backward, allow_null = TRUE)
  check_string(op_name, allow_null = TRUE)
  check_named_list(state, allow_null = TRUE)
  inputs <- unname(as_values(inputs))
  if (is.null(outputs)) outputs <- utils::head(inputs, 1)
  if (has_dtype(outputs) || "dtype" %in% names(outputs)) outputs <- list(outputs)
  check_that(is.list(outputs) && length(outputs) > 0, "a list of outputs", outputs, "outputs")

  # The lengths of sequences follow the inputs, as further operands.
  lengths <- values_without(as.list(unlist(lapply(inputs, .subset2, "lengths"))))
  user <- list(
    forward = forward,
    backward = backward,
    outputs = lapply(unname(outputs), declare_output, inputs),
    lengths = vapply(inputs, function(x) length(inputs) + index_among(x$lengths, lengths), 0L),
    op = op_name %||% current_udf$op %||% "UserFunction",
    state = state %||% current_udf$state
  )
  values <- add_node(list(op = user$op, user = user), c(inputs, lengths))
  one_or_several(pass_lengths_on(values, inputs))
}

# The node whose callback is running, if any.
current_udf <- new.env(parent = emptyenv())

# The index of the input whose type the output has, or else that type itself.
declare_output <- function(output, inputs) {
  index <- index_among(output, inputs)
  if (!is.na(index)) {
    return(index)
  }
  if (is.list(output) && length(output) == 2 && is.null(names(output))) {
    names(output) <- c("shape", "dtype")
  }
  holds <- has_dtype(output) || (is.list(output) && "dtype" %in% names(output))
  check_that(holds, "a list of `list(shape, dtype)`", output, "outputs")
  .Call(c_graph_type, list(dtype = output$dtype, shape = output$shape))
}

# Evaluates `code`, which is a user's. `what` names it, and `...` are the fields of the error.
with_udf_errors <- function(code, what, ...) {
  replacing_errors(code, function(error) {
    abort_thaw("udf", "{printable(what)} failed.", ..., parent = error)
  })
}

abort_in_native <- function(op, error) {
  abort_thaw("udf", "The native function `{printable(op)}` failed.", op = op, parent = error)
}

# call_forward() and call_backward() are called from C, with an array for each operand.

call_forward <- function(user, arrays) {
  results <- call_user(user, "forward", with_lengths(arrays, user$lengths))
  as_results(results, length(user$outputs), user, "forward")
}

call_backward <- function(user, arrays) {
  operand_count <- length(arrays) - length(user$outputs)
  inputs <- with_lengths(arrays, user$lengths)
  gradients <- Map(utils::tail(arrays, length(user$outputs)), user$outputs, f = function(x, type) {
    structure(x, lengths = output_lengths(x, type, inputs))
  })
  results <- call_user(user, "backward", c(list(one_or_several(gradients)), inputs))
  for_lengths <- vector("list", operand_count - length(inputs))
  c(as_results(results, length(inputs), user, "backward"), for_lengths)
}

call_user <- function(user, which, arguments) {
  # The wrapper keeps the arrays out of the call that an error message shows.
  run <- function(...) if (which == "forward") user$forward(...) else user$backward(...)
  what <- function() paste0("The `", which, "` of user function `", user$op, "`")
  with_udf_errors(do.call(run, arguments, quote = TRUE), what(), op = user$op)
}

with_lengths <- function(arrays, indices) {
  inputs <- arrays[seq_along(indices)]
  for (i in which(!is.na(indices))) {
    attr(inputs[[i]], "lengths") <- as.integer(arrays[[indices[[i]]]])
  }
  inputs
}

# The `lengths` of an output that is declared like a sequence input, or has its batch and time axes.
output_lengths <- function(array, declared, inputs) {
  if (is.integer(declared)) {
    return(attr(inputs[[declared]], "lengths"))
  }
  is_sequence <- length(declared$shape) >= 2 && all(is.na(declared$shape[1:2]))
  for (input in if (is_sequence) inputs) {
    if (!is.null(attr(input, "lengths")) && identical(dim(input)[1:2], dim(array)[1:2])) {
      return(attr(input, "lengths"))
    }
  }
}

as_results <- function(results, count, user, which) {
  if (!is_several(results)) results <- list(results)
  if (length(results) != count) {
    problem <- paste(
      "The `{which}` of user function `{printable(user$op)}` must give {count} result{?s},",
      "not {length(results)}."
    )
    abort_thaw("udf", problem, op = user$op)
  }
  results
}
