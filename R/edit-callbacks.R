#' Supply an operator that a file names but does not hold
#'
#' A TensorFlow custom op, a CNTK user function or a Keras custom layer is saved as a name and some
#' state, without its code. A callback rebuilds it while the model is read.
#'
#' `callback(inputs, name, state)` is called once for each node of that op, in the file's order
#' (but after those that give the node its inputs).
#'
#' * `inputs` is a list of [graph values][graph_input], with `NA` in `$shape` for the batch and time
#'   axes.
#' * `name` is the node's own name.
#' * `state` is a named list: the node's attributes, its saved dictionary or the layer's config.
#'   Among attributes, a list of numbers, strings or bools is a vector, a type is its dtype's name,
#'   and a function is its name.
#'
#' It returns a [user_function()] or any other graph value, or a list of them for several outputs.
#' The model keeps what it returned, so later changes to the registry do not affect it, and it needs
#' no callback after [readRDS()]. An error in a callback is a `thaw_udf_error`.
#'
#' For each op, the first of these is used: `read_model(callbacks = )`; the registered callback; a
#' native function (see `vignette("user-defined-functions")`); a method of `udf_deserialize()`. The
#' last lets a package ship `udf_deserialize.ScaledTanh()`. With none of them the model still loads,
#' and only a run that needs the node fails.
#'
#' @param op_name The operator's name in the file, a string.
#' @param callback A `function(inputs, name, state)`, or `NULL` to remove the one that is there.
#' @param udf An object whose class is the one that the file names: the op, for TensorFlow.
#' @param inputs,name,state As a callback gets them.
#' @returns `register_udf_deserialize_callback()` gives the callback that it replaces, or `NULL`,
#'   invisibly. `udf_callbacks()` gives a list of what is registered, named by op, with a callback
#'   for each native function too.
#' @examples
#' register_udf_deserialize_callback("ScaledTanh", function(inputs, name, state) {
#'   state$alpha * tanh(state$beta * inputs[[1]])
#' })
#' names(udf_callbacks())
#' model <- read_model(system.file("extdata", "scaled-tanh", package = "thaw"))
#' predict(model, matrix(1, 2, model_inputs(model)$shape[[1]][[2]]))
#' register_udf_deserialize_callback("ScaledTanh", NULL)
#' @export
register_udf_deserialize_callback <- function(op_name, callback) {
  check_string(op_name)
  check_function(callback, allow_null = TRUE)
  invisible(.Call(c_registry_set, "callbacks", op_name, callback))
}

#' @rdname register_udf_deserialize_callback
#' @export
udf_callbacks <- function() {
  callbacks <- .Call(c_registry_list, "callbacks")
  native <- setdiff(names(.Call(c_registry_list, "native")), names(callbacks))
  c(callbacks, lapply(stats::setNames(nm = as.character(native)), native_callback))
}

#' @rdname register_udf_deserialize_callback
#' @export
udf_deserialize <- function(udf, inputs, name, state) UseMethod("udf_deserialize")

#' @export
udf_deserialize.default <- function(udf, inputs, name, state) NULL

native_callback <- function(op) {
  force(op)
  function(inputs, name, state) {
    found <- .Call(c_native_infer_shapes, op, lapply(inputs, .subset2, "type"), state)
    user <- list(native = TRUE, outputs = found$outputs, op = op, state = state)
    if (found$has_backward) user$backward <- TRUE
    one_or_several(pass_lengths_on(add_node(list(op = op, user = user), inputs), inputs))
  }
}

check_callbacks <- function(x, arg = rlang::caller_arg(x)) {
  check_named_list(x, allow_null = TRUE, arg = arg)
  for (callback in x) check_that(is.function(callback), "a list of functions", callback, arg, TRUE)
}

# A snapshot of the registry, so that a callback which changes it does not affect this load. Methods
# of udf_deserialize() are looked up from `caller`.
callbacks_for_load <- function(overrides, caller) {
  registered <- udf_callbacks()
  structure(c(overrides, registered[!names(registered) %in% names(overrides)]), caller = caller)
}

find_udf_method <- function(class, callbacks) {
  if (nzchar(class) && nchar(class, "bytes") < 400 && class != "default") {
    scope <- list2env(list(udf_deserialize = udf_deserialize), parent = attr(callbacks, "caller"))
    utils::getS3method("udf_deserialize", class, optional = TRUE, envir = scope)
  }
}

# The method is assigned in this frame for dispatch to find. So the closures that it returns do not
# capture the caller's environment.
method_callback <- function(method, op, class) {
  assign(paste0("udf_deserialize.", class), method)
  udf <- structure(list(op_name = op), class = class)
  function(inputs, name, state) udf_deserialize(udf, inputs, name, state)
}

# The function that rebuilds an op, or NULL. A callback may have registered it during this load.
find_callback <- function(callbacks, op, class = op) {
  known <- if (op %in% names(callbacks)) callbacks else udf_callbacks()
  callback <- known[match(op, names(known))][[1]]
  method <- if (is.null(callback)) find_udf_method(class, callbacks)
  if (is.null(method)) callback else method_callback(method, op, class)
}

# Calls a callback for `udf`, a list of `op`, `name`, `state` and `inputs`, and gives a list of
# graph values. An input that is a padded sequence holds the graph value of its `lengths`.
call_callback <- function(callback, udf) {
  outer <- mget(c("op", "state"), envir = current_udf, ifnotfound = list(NULL))
  on.exit(list2env(outer, envir = current_udf))
  list2env(udf[c("op", "state")], envir = current_udf)
  # Force the arguments: an unevaluated promise would keep this whole load alive in the callback's
  # closures.
  call <- function() forceAndCall(3, callback, udf$inputs, udf$name, udf$state)
  with_callback_errors(returned_values(call()), udf)
}

with_callback_errors <- function(code, udf) {
  what <- paste0("The callback for `", udf$op, "`, at node `", udf$name, "`,")
  with_udf_errors(code, what, op = udf$op, node = udf$name)
}
