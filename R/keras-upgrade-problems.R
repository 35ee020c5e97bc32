# The reasons why Keras 3 would not load a layer's entry (keras-upgrade.R), or would compute it
# otherwise.

keras2_only_classes <- c(
  "AddLoss", "AddMetric", "CuDNNGRU", "CuDNNLSTM", "DenseFeatures", "DeviceWrapper",
  "DropoutWrapper", "Lambda", "LocallyConnected1D", "LocallyConnected2D", "RandomFourierFeatures",
  "RandomHeight", "RandomWidth", "ResidualWrapper", "SequenceFeatures", "ThresholdedReLU"
)

# Sentences. A layer that `is_current` comes from a file of Keras 3, and `entry` is what is written.
keras3_problems <- function(layer, entry, is_current, variables) {
  lacks <- if (!is_current) {
    keras2_only_features(layer)
  } else if (is.null(entry[["module"]]) && !is.null(entry[["class_name"]])) {
    layer$class
  }
  is_compared <- !layer$import$is_keras3 && length(lacks) == 0
  differs <- if (is_compared) keras2_differences(layer, own_variables(layer, variables))
  # Only an archive holds these weights as an archive needs them.
  mode <- output_mode_of(layer$config[["output_mode"]])
  unsaved <- if (is.null(layer$import$assets) && mode == "tf_idf") mode
  c(
    lora_problem(layer, variables),
    sprintf("Keras 3 could not load the `%s` of layer `%s`.", c(lacks, unsaved), layer$path),
    sprintf("Keras 3 treats the %s of layer `%s` otherwise than Keras 2.", differs, layer$path)
  )
}

keras2_only_features <- function(layer) {
  if (layer$is_operation) {
    operands <- lapply(layer$calls, function(call) upgraded_call(layer, call)$args)
    is_array <- function(x) is.list(x) && !is_keras_reference(x)
    has_array <- any(vapply(unlist(operands, recursive = FALSE), is_array, NA))
    lacks <- setdiff(layer$ops[[1]], names(upgraded_operations))
    return(if (length(lacks) == 0 && has_array) "array" else lacks)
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
    refused_values(layer$class, layer$settings),
    missing_activations(layer), intersect("summary", weight_roles(layer))
  )
}

# The settings that Keras 3 has, but not with these values.
refused_values <- function(class, settings) {
  names(which(c(
    interpolation = any(settings[["interpolation"]] %in% c("gaussian", "mitchellcubic")),
    padding = class != "Conv1D" && identical(settings[["padding"]], "causal"),
    slope = class == "LeakyReLU" && any(unlist(settings[c("alpha", "negative_slope")]) < 0),
    stddev = class == "GaussianNoise" && any(settings[["stddev"]] > 1),
    factor = class == "RandomRotation" && any(abs(settings[["factor"]]) > 1)
  )))
}

# `weights` are the layer's variables by role.
keras2_differences <- function(layer, weights) {
  has <- function(name, value) identical(layer$config[[name]], value)
  passed <- function(name) lapply(layer$calls, function(call) call$kwargs[[name]])
  is_passed <- function(name) any(lengths(passed(name)) > 0)
  is_centered <- function() tryCatch(has_half_pixel_centers(layer), thaw_error = function(x) FALSE)
  is_recurrent <- "initial_state" %in% names(kind_defaults(layer$kind))
  is_stateful <- any(vapply(flatten_layers(layer), is_stateful_layer, NA))
  names(which(c(
    "`hard_sigmoid`" = "hard_sigmoid" %in% unlist(layer$config[activation_entries]),
    "`training = True`" = any(vapply(passed("training"), isTRUE, NA)),
    upsampling = layer$class == "UpSampling2D" && has("interpolation", "bilinear") &&
      !is_centered(),
    mask = masks_differently(layer) && file_has(layer, "has_mask", starts_mask),
    mask = is_passed("mask") & !is_recurrent | is_passed("attention_mask"),
    `initial state` = is_stateful && is_given_state(layer),
    cropping = layer$class == "RandomCrop",
    "`one_hot`" = layer$class == "Hashing" & has("output_mode", "one_hot"),
    `float64 input` = layer$class == "Discretization" && file_has(layer, "has_float64", is_float64),
    `short vectors` = !is.null(norm_floor_ratio(layer)) && !can_rescale_inputs(layer),
    bias = may_misplace_bias(layer, weights[["bias"]])
  )))
}

is_given_state <- function(layer) {
  states <- lapply(layer$calls, function(call) upgraded_call(layer, call)$kwargs[["initial_state"]])
  any(lengths(states) > 0)
}

masks_differently <- function(layer) {
  is_distributed <- layer$class == "TimeDistributed" && layer$children$layer$class != "Dense"
  is_given_state(layer) || is_distributed || layer$class %in% c(
    setdiff(names(merging_kinds()), "Dot"), names(attention_kinds()), names(augmentation_kinds()),
    "GroupNormalization", "Identity", "Normalization", "Rescaling", "Softmax"
  )
}

# rescaling_part() needs a place in a model, and more range than a half-width dtype has.
can_rescale_inputs <- function(layer) {
  layer$parent$class %in% keras_model_classes && is.null(layer$half_dtype)
}

# Keras 3 adds a bias that has one long axis along the last axis, if its length fits there.
may_misplace_bias <- function(layer, bias) {
  if (layer$class == "EinsumDense") {
    return(sum(bias$shape > 1) == 1 && last_size(bias) == 1)
  }
  !is.null(bias) && grepl("Conv[1-3]D", layer$class) &&
    identical(layer$config[["data_format"]], "channels_first")
}

starts_mask <- function(layer) layer$class == "Masking" || isTRUE(layer$config[["mask_zero"]])

is_float64 <- function(layer) "float64" %in% unlist(layer$config[["dtype"]])

# Whether any layer of the same file passes `test`. The answer is kept under `name`.
file_has <- function(layer, name, test) {
  import <- layer$import
  import[[name]] <- import[[name]] %||%
    any(vapply(flatten_layers(rev(enclosing_layers(layer))[[1]]), test, NA))
}
