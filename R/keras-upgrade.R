# Makes the entries of Keras 2's layers, and of added ones, into those that Keras 3 loads. What it
# would compute otherwise is a problem, which stops the write.

keras2_only_classes <- c(
  "AddLoss", "AddMetric", "CuDNNGRU", "CuDNNLSTM", "DenseFeatures", "Lambda", "LocallyConnected1D",
  "LocallyConnected2D", "RandomFourierFeatures", "RandomHeight", "RandomWidth", "ThresholdedReLU"
)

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
    if (class == "StringLookup") "vocabulary_dtype"
  )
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

# Sentences. A layer that `is_current` comes from a file of Keras 3, and `entry` is what is written.
keras3_problems <- function(layer, entry, is_current) {
  lacks <- if (!is_current) {
    keras2_only_features(layer)
  } else if (is.null(entry[["module"]]) && !is.null(entry[["class_name"]])) {
    layer$class
  }
  differs <- if (!layer$import$is_keras3 && length(lacks) == 0) keras2_differences(layer)
  # Only an archive holds these weights as an archive needs them.
  unsaved <- if (is.null(layer$import$assets)) {
    mode <- output_mode_of(layer$config[["output_mode"]])
    c(if (mode == "tf_idf") mode, if (!is.null(lora_roles(layer))) "lora_rank")
  }
  c(
    sprintf("Keras 3 could not load the `%s` of layer `%s`.", c(lacks, unsaved), layer$path),
    sprintf("Keras 3 treats the %s of layer `%s` otherwise than Keras 2.", differs, layer$path)
  )
}

keras2_only_features <- function(layer) {
  if (layer$is_operation) {
    return(setdiff(layer$ops[[1]], names(upgraded_operations)))
  }
  is_built_in <- !is.null(layer$kind) && !is.null(keras_kind_of(layer$class))
  if (!is_built_in || layer$class %in% keras2_only_classes) {
    return(layer$class)
  }
  config <- layer$config
  c(
    if (isTRUE(config[["time_major"]])) "time_major",
    if (!is.null(config[["virtual_batch_size"]])) "virtual_batch_size",
    if ("moving_mean" %in% weight_roles(layer) && length(config[["axis"]]) > 1) "axis",
    missing_activations(layer), intersect("summary", weight_roles(layer))
  )
}

keras2_differences <- function(layer) {
  has <- function(name, value) identical(layer$config[[name]], value)
  passed <- function(name) lapply(layer$calls, function(call) call$kwargs[[name]])
  is_centered <- function() tryCatch(has_half_pixel_centers(layer), thaw_error = function(x) FALSE)
  is_recurrent <- "initial_state" %in% names(kind_defaults(layer$kind))
  names(which(c(
    "`hard_sigmoid`" = "hard_sigmoid" %in% unlist(layer$config[activation_entries]),
    "`training = True`" = any(vapply(passed("training"), isTRUE, NA)),
    upsampling = layer$class == "UpSampling2D" && has("interpolation", "bilinear") &&
      !is_centered(),
    mask = masks_differently(layer) && has_mask_source(layer),
    mask = any(lengths(passed("mask")) > 0) & !is_recurrent,
    cropping = layer$class == "RandomCrop",
    "`one_hot`" = layer$class == "Hashing" & has("output_mode", "one_hot"),
    bias = grepl("Conv[1-3]D", layer$class) & has("data_format", "channels_first") &
      "bias" %in% weight_roles(layer)
  )))
}

masks_differently <- function(layer) {
  has_state <- vapply(layer$calls, FUN.VALUE = NA, function(call) {
    length(upgraded_call(layer, call)$kwargs[["initial_state"]]) > 0
  })
  any(has_state) || layer$class %in% c(
    setdiff(names(merging_kinds()), "Dot"), names(attention_kinds()), "GroupNormalization",
    "Identity", "Normalization", "Rescaling", "Softmax"
  )
}

has_mask_source <- function(layer) {
  import <- layer$import
  starts_mask <- function(x) x$class == "Masking" || isTRUE(x$config[["mask_zero"]])
  import$has_mask_source <- import$has_mask_source %||%
    any(vapply(flatten_layers(rev(enclosing_layers(layer))[[1]]), starts_mask, NA))
}
