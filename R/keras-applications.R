# The small layers that the models of `keras.applications` define for themselves.

application_kinds <- function() {
  list(
    CustomScaleLayer = keras_kind(function(x, scale) x[[1]] + x[[2]] * scale),
    LayerScale = keras_kind(keras_layer_scale, function(config) "gamma"),
    StochasticDepth = keras_kind(keras_stochastic_depth)
  )
}

# The kind of such a layer, or NULL. Users give their own classes these names too, so the entry must
# have Keras's module or, where the file records none, exactly the settings of Keras's class.
application_kind <- function(layer, entry) {
  kind <- application_kinds()[[layer$class]]
  settings <- setdiff(names(formals(kind$build %||% identity)), c("x", "layer", "training"))
  # Keras 2 registers one of them, in the default package.
  is_own_name <- entry[["class_name"]] %in% c(layer$class, "Custom>CustomScaleLayer")
  module <- entry[["module"]] %||% "keras.applications"
  is_own_module <- grepl("keras[.](src[.])?applications", module)
  if (is_own_name && is_own_module && setequal(names(layer$settings), settings)) kind
}

keras_layer_scale <- function(x, layer, init_values, projection_dim) {
  x * layer_weight(layer, "gamma", projection_dim)
}

# Drops whole examples.
keras_stochastic_depth <- function(x, layer, drop_path_rate, training = NA) {
  keras_dropout(x, layer, drop_path_rate, c(NA, rep(1, rank_of(x) - 1)), training)
}

# For a Lambda layer around code of `keras.applications`, a function that does the same; or NULL.
lambda_application <- function(called, arguments) {
  pattern <- "^(.*[._])?keras[._](src[.])?applications[.]"
  family <- if (grepl(pattern, called$module)) sub(pattern, "", called$module) else ""
  # Up to Keras 2.12, this did the work of CustomScaleLayer.
  if (family == "inception_resnet_v2" && called$name == "<lambda>" && is_number(arguments$scale)) {
    return(function(x) x[[1]] + x[[2]] * arguments$scale)
  }
  mode <- names(Filter(function(families) family %in% families, preprocessing_families))
  known <- c("data_format", if (family == "imagenet_utils") "mode")
  if (called$name == "preprocess_input" && length(mode) == 1 && all(names(arguments) %in% known)) {
    function(x) preprocess_images(x, arguments$mode %||% mode, arguments$data_format)
  }
}

# The modules whose preprocess_input() has each mode. With "none", the model does that work itself.
preprocessing_families <- list(
  caffe = c("imagenet_utils", "resnet", "resnet50", "vgg16", "vgg19"),
  none = c("convnext", "efficientnet", "efficientnet_v2", "mobilenet_v3", "regnet", "resnet_rs"),
  tf = c(
    "inception_resnet_v2", "inception_v3", "mobilenet", "mobilenet_v2", "nasnet", "resnet_v2",
    "xception"
  ),
  torch = "densenet"
)

preprocess_images <- function(x, mode, data_format) {
  check_choice(mode, names(preprocessing_families))
  by_color <- function(f) on_images(x, data_format, function(x) f(as_float(x)))
  switch(mode,
    caffe = by_color(function(x) graph_op("ReverseV2", x, array(-1)) - c(103.939, 116.779, 123.68)),
    none = x,
    tf = x / 127.5 - 1,
    torch = by_color(function(x) (x / 255 - c(0.485, 0.456, 0.406)) / c(0.229, 0.224, 0.225))
  )
}
