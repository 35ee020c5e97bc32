# Makes the entries of Keras 2's layers, and of added ones, into those that Keras 3 loads. What it
# would compute otherwise stops the write (keras-upgrade-problems.R).

# Keras 3's operations for TensorFlow's arithmetic.
upgraded_operations <- c(
  `__operators__.add` = "Add", math.add = "Add", math.subtract = "Subtract",
  math.multiply = "Multiply", math.truediv = "TrueDivide", math.divide = "TrueDivide"
)

# An `.h5` file does not name an operation's module. These are in that of NumPy's.
numpy_operations <- c(
  upgraded_operations, "Divide", "Negative", "Power", "GetItem", "NotEqual", "Equal", "Any", "All",
  "LogicalAnd", "LogicalOr", "ExpandDims", "Squeeze", "Concatenate", "Stack", "Reshape", "OnesLike",
  "ZerosLike", "Transpose", "BroadcastTo", "Mean", "Sum", "Max", "Min", "Matmul", "Exp", "Sqrt"
)

with_keras_module <- function(entry, layer) {
  if (is.null(entry[["module"]]) && !is.null(layer$kind)) {
    if (layer$class == "GroupedQueryAttention") entry$class_name <- "GroupQueryAttention"
    is_known <- !layer$is_operation || layer$class %in% numpy_operations
    entry$module <- if (!layer$is_operation) "keras.layers" else if (is_known) "keras.src.ops.numpy"
  }
  # Its number could be that of another file's object.
  without_entry(entry, "shared_object_id")
}

without_entry <- function(x, name) {
  if (is.list(x)) lapply(x[names_of(x) != name], without_entry, name) else x
}

upgraded_entry <- function(entry, layer) {
  if (layer$is_operation) {
    class <- upgraded_operations[layer$ops[[1]]]
    class <- if (is.na(class)) layer$class else unname(class)
    return(keras_object("keras.src.ops.numpy", class, list(name = layer$name)))
  }
  class <- sub("^(Sync)?BatchNormalization(V1)?$", "BatchNormalization", layer$class)
  config <- upgraded_values(json_map(entry$config))
  implied <- c(layer$kind$implied, if (class == "GRU") list(reset_after = FALSE))
  config <- c(config, implied[setdiff(names(implied), c(names(config), "vocabulary_dtype"))])
  renamed <- switch(class,
    InputLayer = c(batch_input_shape = "batch_shape"), LeakyReLU = c(alpha = "negative_slope"),
    Discretization = c(bins = "bin_boundaries")
  )
  is_renamed <- names(config) %in% names(renamed)
  names(config)[is_renamed] <- renamed[names(config)[is_renamed]]
  if (is.list(config[["axis"]]) && length(config$axis) == 1) config$axis <- config$axis[[1]]
  named <- intersect(activation_entries, names(Filter(is_string, config)))
  config[named] <- sub("softmax_v2$", "softmax", config[named])
  config <- config[!names(config) %in% dropped_entries(class)]
  keras_object("keras.layers", class, config)
}

# Keras 3 builds a layer that serves as an activation only if it is told an input's shape. That of a
# PReLU's slopes will do, and no other layer's weights tell one.
add_activation_shape <- function(part, layer) {
  if (!is_among(layer, layer$parent$children[activation_entries]) || length(part$weights) == 0) {
    return()
  }
  if (layer$class == "PReLU") {
    part$entry$build_config <- list(input_shape = as.list(c(NA, part$weights[[1]]$shape)))
  } else {
    problem <- sprintf("Keras 3 could not load the weights of the activation `%s`.", layer$path)
    part$problems <- c(part$problems, problem)
  }
}

# Keras 3 has no such entries. They made no difference, or keras3_problems() reports them.
dropped_entries <- function(class) {
  c(
    "batch_input_shape", "input_shape", "input_length", "dynamic", "time_major", "implementation",
    "enable_caching_device", "fused", "virtual_batch_size", "causal", "query_shape", "key_shape",
    "value_shape", "has_input_vocabulary", "has_static_table", "ragged", foreign_entries(class),
    if (!grepl("Embedding", class, fixed = TRUE)) "input_dim",
    if (grepl("^(Depthwise|Separable)", class)) {
      paste0("kernel_", c("initializer", "regularizer", "constraint"))
    },
    if (class == "StringLookup") "vocabulary_dtype",
    if (!takes_trainable(class)) "trainable"
  )
}

takes_trainable <- function(class) !grepl("^(Discretization|Pipeline|SpatialDropout.D)$", class)

# Keras 2 divides a vector by at least 1e-6, and Keras 3 by a lower floor. A vector that is first
# scaled by the ratio of the floors gets Keras 2's result. Gives that ratio, or NULL.
norm_floor_ratio <- function(layer) {
  if (!layer$import$is_keras3 && !is.null(layer$kind)) {
    switch(layer$class, UnitNormalization = 1e-6, Dot = if (isTRUE(layer$config$normalize)) 0.1)
  }
}

# The part that must come before each input of the layer, or NULL.
rescaling_part <- function(layer) {
  scale <- norm_floor_ratio(layer)
  if (!is.null(scale)) {
    name <- paste0(layer$name, "_rescaling")
    config <- list(name = name, dtype = layer_dtype(layer), scale = scale, offset = 0)
    new_part(keras_object("keras.layers", "Rescaling", config))
  }
}

# Keras 3.15 takes an Equalization's output for the very tensor that went in, so in any graph it
# finds a cycle or skips the layer. It does not look inside a Pipeline.
loadable_entry <- function(entry, layer) {
  is_wrapped <- isTRUE(layer$parent$class %in% c("Pipeline", "TimeDistributed"))
  if (layer$class != "Equalization" || is.null(layer$kind) || is_wrapped) {
    return(entry)
  }
  keras_object("keras.layers", "Pipeline", list(name = layer$name, layers = list(entry)))
}

# Keras 2 marks its tuples otherwise, and names modules that Keras 3 lacks.
upgraded_values <- function(x) {
  if (!is.list(x)) {
    return(x)
  }
  class <- x[["class_name"]]
  if (identical(x[["type"]], "ndarray")) {
    return(x[["value"]])
  }
  if (isTRUE(class %in% c("__tuple__", "TensorShape"))) {
    return(upgraded_values(x[["items"]] %||% x[["config"]][["value"]] %||% x[["config"]]))
  }
  if (identical(class, "Policy")) {
    return(x$config$name)
  }
  if (identical(class, "function")) {
    return(x$config)
  }
  if (is_string(class) && !startsWith(class, "__")) {
    x <- x[intersect(c("class_name", "config", "build_config"), names(x))]
    # Early initializers have a dtype.
    if (is.list(x$config) && !"name" %in% names(x$config)) x$config$dtype <- NULL
  }
  lapply(x, upgraded_values)
}

upgraded_call <- function(layer, call) {
  inputs <- call$args[[1]]
  if (layer$is_operation) {
    is_list <- is.list(inputs) && !is_keras_reference(inputs)
    return(list(args = c(if (is_list) inputs else list(inputs), unname(call$kwargs["y"]))))
  }
  is_recurrent <- "initial_state" %in% names(kind_defaults(layer$kind))
  if (is_recurrent && !is_keras_reference(inputs)) {
    call$args <- inputs[1]
    call$kwargs$initial_state <- inputs[-1]
  }
  if (isTRUE(layer$config[["causal"]])) call$kwargs$use_causal_mask <- TRUE
  call$kwargs <- call$kwargs[names(call$kwargs) != "name"]
  call
}
