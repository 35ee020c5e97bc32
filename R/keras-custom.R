# Layers and activations whose code is not in the file.

# Keras's own prefix for a registered class keeps a name apart from that of a TensorFlow operator.
custom_op_name <- function(op) if (.Call(c_op_is_known, op)) paste0("Custom>", op) else op

# The callback for the most specific of `ops` that has one, with its `op`; or NULL.
find_keras_callback <- function(import, ops) {
  if (is.null(import$callbacks)) {
    return(NULL)
  }
  for (op in unique(c(rev(ops[-1]), custom_op_name(ops[[1]]), ops[[1]]))) {
    callback <- import$callbacks[[op]]
    is_builtin <- op %in% names(keras_kinds())
    if (is.null(callback) && !is_builtin) callback <- find_callback(import$callbacks, op)
    if (!is.null(callback)) {
      return(list(op = op, run = callback))
    }
  }
}

build_custom_layer <- function(layer, args, kwargs) {
  if (is.null(layer$callback)) signal_missing(layer$ops[[1]])
  mask <- kwargs[["mask"]]
  kwargs <- kwargs[setdiff(names(kwargs), c("mask", if (is.na(kwargs$training)) "training"))]
  given <- c(args, kwargs)
  has_tensors <- vapply(given, function(x) length(flatten_nest(x, is_value)) > 0, NA)
  state <- lapply(layer$config, simplify_json)
  state$weights <- as.list(layer$weights)
  state$mask <- if (is_value(mask)) mask
  state$call_arguments <- if (!all(has_tensors)) lapply(given[!has_tensors], simplify_json)
  call_keras_callback(layer$callback, flatten_nest(unname(given), is_value), layer$name, state)
}

call_keras_callback <- function(callback, inputs, name, state) {
  # A user function is written with its state as attributes, which variables and tensors cannot be.
  run <- function(inputs, name, state) {
    current_udf$state <- Filter(function(x) is.atomic(x) && length(x) > 0 && !anyNA(x), state)
    forceAndCall(3, callback$run, inputs, name, state)
  }
  call_callback(run, list(op = callback$op, name = name, state = state, inputs = unname(inputs)))
}

# Gives up on the layer that is being built. The model still loads: see stand_in().
signal_missing <- function(op) rlang::signal("", class = "thaw_keras_missing", op = op)

# A node of an unknown operator, in the place of a layer. Nothing is known of its result, so the
# layers that take it get one too.
stand_in <- function(op, inputs) {
  type <- list(dtype = "float32", shape = NULL)
  value <- add_node(list(op = custom_op_name(op)), unname(inputs), list(type))[[1]]
  value$missing_op <- op
  value
}

first_missing_op <- function(values) unlist(lapply(values, .subset2, "missing_op"))[1]

# `missing` has the op of each layer that was given up on, by the layer's path.
abort_missing_layers <- function(ops, missing) {
  layers <- printable(names(missing)[missing %in% ops])
  example <- paste0(
    "register_udf_deserialize_callback(", encodeString(ops[[1]], quote = '"'),
    ", function(inputs, name, state) 2 * inputs[[1]])"
  )
  abort_thaw("unsupported", c(
    "This run needs code that thaw does not have: {toString(printable(ops))}.",
    x = "It is used by {cli::qty(layers)}layer{?s} {.code {layers}}.",
    i = if ("Lambda" %in% ops) "A Lambda's code is never run. {.arg name} tells them apart.",
    i = "Write what it computes in R, like this, and then read the model again:",
    " " = "{example}",
    i = "{.code state} has the layer's config, and {.code state$weights} its weights."
  ), ops = ops)
}
