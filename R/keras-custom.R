# Layers and activations whose code is not in the file.

# Keras's own prefix for a registered class keeps a name apart from that of a TensorFlow operator.
custom_op_name <- function(op) if (.Call(c_op_is_known, op)) paste0("Custom>", op) else op

# The callback for the most specific of `ops` that has one, with its `op`; or NULL.
find_keras_callback <- function(import, ops) {
  if (is.null(import$callbacks)) {
    return(NULL)
  }
  # Looking for a method is slow, and most layers share their class with others.
  known <- import$found_callbacks <- import$found_callbacks %||% utils::hashtab()
  if (is.null(known[[ops]])) known[[ops]] <- list(look_for_callback(import, ops))
  known[[ops]][[1]]
}

look_for_callback <- function(import, ops) {
  for (op in unique(c(rev(ops[-1]), custom_op_name(ops[[1]]), ops[[1]]))) {
    callback <- import$callbacks[[op]]
    is_builtin <- !grepl(">", op, fixed = TRUE) && op %in% names(keras_kinds(op))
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
