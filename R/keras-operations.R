# The layers that stand for a plain operation in a Functional model: `keras.ops` in Keras 3
# (R/keras-ops-*.R), and TensorFlow's functions in Keras 2 (R/keras-tf-*.R).
#
# Each is an R function that is called as Python would call it, so its formals say what is honoured
# and give Python's defaults. Its axes count from 0. It may also ask for `layer`.

# The name under which a layer's operation takes a callback, or NULL if it is a true layer.
operation_name <- function(layer, entry) {
  if (!layer$import$is_keras3) {
    config <- layer$config
    return(switch(layer$class,
      TFOpLambda = ,
      SlicingOpLambda = config[["function"]],
      TensorFlowOpLayer = layer$class,
      InstanceProperty = ,
      InstanceMethod = paste0("input.", config[["attr_name"]]),
      ClassMethod = paste0(config[["cls_symbol"]], ".", config[["method_name"]])
    ))
  }
  module <- entry[["module"]]
  is_operation <- if (is.null(module)) {
    !is.null(entry[["inbound_nodes"]]) && !"trainable" %in% names(layer$config) &&
      !layer$class %in% c("InputLayer", "Discretization", "HashedCrossing", "Pipeline")
  } else {
    grepl("^keras[.](src[.])?(ops|activations|quantizers)", module)
  }
  if (is_operation) paste0("ops.", snake_case(layer$class))
}

operation_settings <- function(layer) {
  naming <- c("function", "attr_name", "cls_symbol", "method_name", "dtype", "batch_input_shape")
  own <- c("name", "trainable", if (!layer$import$is_keras3) naming)
  layer$config[!names(layer$config) %in% own]
}

# Keras 3's operations, by class.
keras_ops <- local({
  table <- NULL
  function() {
    table <<- table %||% c(
      unary_ops_by_class(), binary_ops_by_class(), conversion_ops(), reduction_ops(),
      nan_reduction_ops(), ordering_ops(), shape_ops(), joining_ops(), indexing_ops(),
      diagonal_ops(), product_ops(), linalg_ops(), activation_ops(), window_ops(),
      normalization_ops(), loss_ops(), signal_ops(), image_ops()
    )
    table
  }
})

# NULL for an operation that thaw lacks.
operation_kind <- function(layer) {
  name <- layer$ops[[1]]
  build <- if (layer$import$is_keras3) keras_ops()[[layer$class]] else tensorflow_function(name)
  # With nothing to convert, these give back their argument itself, and so its mask.
  keeps_mask <- sub("^ops[.]", "", name) %in% c("cast", "convert_to_tensor", "array")
  if (!is.null(build)) keras_kind(build, masks = if (keeps_mask) "own" else "drops", ignores = "*")
}

# Gives a list of the operation's outputs.
build_operation <- function(layer, args, kwargs) {
  build <- layer$kind$build
  named <- c(kwargs[!names(kwargs) %in% c("name", "training")], layer$settings)
  # To TensorFlow's functions, None means the default.
  if (!layer$import$is_keras3) named <- unaliased(Filter(Negate(is.null), named), build)
  call <- lapply(c(args, honoured_arguments(named, build, layer)), stack_constants)
  half <- operation_half_dtype(call)
  if (is_string(call[["dtype"]])) call$dtype <- widened_dtype(standard_dtype(call[["dtype"]]))
  call <- map_values(call, without_rounding)
  if ("layer" %in% names(formals(build))) call$layer <- layer
  outputs <- withCallingHandlers(
    do.call(build, call, quote = TRUE),
    thaw_keras_refusal = function(x) refuse_setting(layer, x$arg, x$value, "argument")
  )
  lapply(as_values(outputs), round_to_half, half, layer)
}

# What Keras adds from one version to the next is null or false until it is used.
honoured_arguments <- function(named, build, layer) {
  formals <- names(formals(build))
  is_known <- names(named) %in% formals | utils::tail(formals, 1) == "..."
  is_used <- vapply(named, function(value) length(value) > 0 && !isFALSE(value), NA)
  unknown <- names(named)[is_used & !is_known]
  if (length(unknown) > 0) refuse_setting(layer, unknown[[1]], what = "argument")
  for (name in intersect(names(named), c("axis", "axes"))) {
    if (holds_values(named[[name]])) refuse_setting(layer, name, "a tensor", "argument")
  }
  named[is_known]
}

# Refuses an argument of the operation that is being built.
refuse_argument <- function(name, value = NULL) {
  if (holds_values(value)) value <- "a tensor"
  rlang::signal("", class = "thaw_keras_refusal", arg = name, value = unlist(value))
}

# The element of `choices` that a string argument names.
chosen <- function(choices, value, name = rlang::caller_arg(value)) {
  if (!is_string(value) || !value %in% names(choices)) refuse_argument(name, value)
  choices[[value]]
}

# A size on which the form of the graph depends.
known_size <- function(x, axis) {
  size <- x$shape[[axis]]
  if (is.na(size)) refuse_argument("shape", paste("an open size on axis", axis - 1))
  size
}

# A number of repetitions that are written out as nodes.
unrolled_count <- function(count, name = rlang::caller_arg(count)) {
  if (!is_number(count) || count < 0 || count > max_layer_outputs) refuse_argument(name, count)
  count
}

# The half-width dtype that the results are rounded to, if any: that which is asked for, or else
# that of all the float operands. See keras-precision.R.
operation_half_dtype <- function(call) {
  if (!is.null(call[["dtype"]])) {
    return(policy_half_dtype(standard_dtype(call[["dtype"]])))
  }
  is_typed <- function(x) is_value(x) || !is.null(attr(x, "dtype"))
  dtypes <- vapply(flatten_nest(unname(call), is_typed), FUN.VALUE = "", function(x) {
    if (is_value(x)) x$rounded_to %||% x$dtype else attr(x, "dtype")
  })
  floats <- unique(dtypes[grepl("float", dtypes, fixed = TRUE)])
  if (length(floats) == 1) policy_half_dtype(floats)
}

without_rounding <- function(x) {
  if (!is.null(x$rounded_to)) {
    x <- with_mask(x, x$mask)
    x$rounded_to <- NULL
  }
  x
}
