# Lambda layers around one of Keras's or TensorFlow's own functions. The file's code is never run:
# only the function's name and module are read. Any other Lambda is a custom layer.

# The kind of a Lambda layer, or NULL.
lambda_kind <- function(layer) {
  called <- lambda_function(layer$config)
  if (is.null(called) || !is.null(layer$config[["mask"]])) {
    return(NULL)
  }
  arguments <- layer$settings[["arguments"]]
  apply <- lambda_activation(called, layer, arguments) %||%
    lambda_operation(called, layer, arguments) %||% lambda_application(called, arguments)
  if (!is.null(apply)) keras_kind(apply, takes_integers = TRUE, ignores = "*")
}

# The function's `name` and `module`, or NULL.
lambda_function <- function(config) {
  stored <- config[["function"]]
  if (!is.list(stored)) {
    return(NULL)
  }
  called <- if (identical(stored[["class_name"]], "function")) {
    list(name = stored[["config"]], module = stored[["module"]])
  } else if (is.null(names(stored)) && length(stored) == 3 && is.null(stored[[3]])) {
    # Keras 2 stores any function as its code, its defaults and its closure.
    list(name = python_code_name(stored[[1]]), module = config[["module"]])
  }
  if (is_string(called$name) && is_string(called$module)) called
}

lambda_activation <- function(called, layer, arguments) {
  # Keras 3 stores every function's module as "builtins", and then finds activations by name.
  is_own <- grepl("^builtins$|(^|[._])keras[.](src[.])?activations", called$module)
  activation <- if (is_own) keras_activations(layer$import$is_keras3)[[called$name]]
  if (identical(called$name, "relu") && is_own) {
    activation <- keras_relu
    names(arguments)[names(arguments) == "alpha"] <- "negative_slope"
  }
  if (!is.null(activation) && all(names(arguments) %in% names(formals(activation))[-1])) {
    function(x) do.call(activation, c(list(x), arguments))
  }
}

lambda_operation <- function(called, layer, arguments) {
  namespaces <- c(nn_ops = "nn.", nn_impl = "nn.", math_ops = "math.", array_ops = "")
  module <- sub("^tensorflow[.]python[.]ops[.](gen_)?", "", called$module)
  if (!module %in% names(namespaces) || module == called$module) {
    return(NULL)
  }
  name <- paste0(namespaces[[module]], sub("_v2$", "", called$name))
  entry <- list(class_name = "TFOpLambda", config = list(name = layer$name, `function` = name))
  inner <- new_keras_layer(entry, layer, layer$path)
  if (!is.null(inner$kind)) {
    inner$ops <- layer$ops
    function(x) call_wrapped(inner, x, as.list(layer$config[["arguments"]]), FALSE)
  }
}
