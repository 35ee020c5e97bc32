#' Keras models
#'
#' [read_model()] opens the `.h5` files of Keras 2.0 to 3 and the `.keras` files of Keras 2 and 3,
#' with Sequential, Functional, nested and shared layers. It needs the packages hdf5r, jsonlite and
#' (for `.keras`) zip; the model that it gives needs none of them. An architecture that was saved
#' apart from its weights is read as `read_model("model.json", checkpoint = "weights.h5")`.
#'
#' A setting or a stored call argument that thaw cannot honour, such as `stateful`, is refused by
#' name. A subclassed model's graph is not in its file: export it as a SavedModel.
#'
#' @section Names:
#' Inputs and outputs have their layers' names, and any other layer's can be given as `outputs` or
#' `inputs`. One in a nested model is `"inner/dense"`, or just `"dense"` if that is unique. A
#' layer's second output is `"lstm:1"`, and its second call is `"dense@2"`. Variables are
#' `"layer/weight"`.
#'
#' @section Custom layers:
#' A custom layer or activation is supplied with [register_udf_deserialize_callback()], by its class
#' or function name. So is a `Lambda` layer, as `"Lambda"`: its stored code is never run. A callback
#' may also replace a built-in layer. Its `state` is the layer's config, with:
#'
#' * `weights`, a list of the layer's variables in the file's order;
#' * `mask`, the graph value of the input's mask, if it has one. The result has none;
#' * `call_arguments`, those of the call that are not tensors, if there are any.
#'
#' @section Training:
#' Dropout and noise are on in [fit()] and in `predict(training = TRUE)`. Batch normalization uses
#' its moving averages. A layer that was called with `training = TRUE` is always in its training
#' form. Frozen layers stay frozen, and L1 and L2 penalties on weights are added to the loss.
#' `fit()` warns of constraints, other penalties and random image layers, which it does not apply.
#'
#' @examplesIf rlang::is_installed(c("hdf5r", "jsonlite", "zip"))
#' model <- read_model(system.file("extdata", "iris.keras", package = "thaw"))
#' model
#' predict(model, iris[c(1, 51, 101), 1:4])
#' predict(model, iris[1, 1:4], outputs = "hidden")
#' @name keras-models
NULL

# Besides a built model's fields, a Keras model has:
#
#   layers     the tensor of each layer's output, by every name that it has
#   missing    the ops that no callback supplied, by layer
#   unapplied  the settings that fit() does not apply
#   file       for write_model(): the `bytes` that hold its weights, their `container`, the file's
#              `extension`, and the `datasets` by variable

read_keras <- function(file, options) {
  container <- keras_container(file$bytes)
  if (is.null(container)) {
    return(NULL)
  }
  if (!is.null(options$signature)) {
    abort_thaw("argument", "A Keras model has no signatures.", arg = "signature")
  }
  file$archive <- read_keras_archive(file$bytes, container)
  if (is.null(file$archive$config)) abort_no_architecture()
  tree <- keras_layer_tree(file$archive, as.list(options$callbacks))
  layers <- flatten_layers(tree)
  lapply(layers, check_keras_settings)

  checkpoint <- options$checkpoint %||% file$checkpoint
  weights <- if (is.null(checkpoint)) file else read_keras_checkpoint(checkpoint)
  if (is.null(weights$archive$arrays)) abort_no_weights()
  kept <- kept_keras_file(if (container == "JSON") weights else file, tree)
  if (!is.null(checkpoint)) naming_file(checkpoint, locate_keras_weights(tree, weights$archive))
  for (layer in layers) with_layer_errors(layer, load_layer_weights(layer, weights$archive))

  format <- paste("Keras", printable(tree$import$version))
  model <- new_model(c("thaw_keras_model", "thaw_built_model"), format, file = kept)
  with_format_errors("Its architecture is not as Keras writes it.", build_keras_graph(model, tree))
  list_keras_weights(model, layers)
  model$unapplied <- unique(unlist(lapply(layers, unapplied_settings)))
  model
}

read_keras_checkpoint <- function(path) {
  path <- as_path(path)
  if (!is_keras_file(path)) {
    abort_thaw(if (file.exists(path)) "format" else "file", c(
      "Can't find Keras weights at {.file {path}}.",
      i = "For a Keras model, {.arg checkpoint} is an {.file .h5} or a {.file .keras} file."
    ), path = path)
  }
  bytes <- read_bytes(path)
  list(path = path, bytes = bytes, archive = naming_file(path, read_keras_archive(bytes)))
}

is_keras_file <- function(path) {
  is_file(path) && isTRUE(keras_container(read_bytes(path, 4096)) %in% c("HDF5", "zip"))
}

kept_keras_file <- function(file, tree) {
  list(
    bytes = file$bytes, container = file$archive$container, extension = file_extension(file$path),
    datasets = naming_file(file$path, locate_keras_weights(tree, file$archive))
  )
}

abort_no_architecture <- function() {
  abort_thaw("format", c(
    "It holds a Keras model's weights, but no architecture.",
    i = "If you have that as JSON, use {.code read_model(json, checkpoint = weights)}.",
    i = "Or look inside it with {.fn checkpoint_reader}."
  ))
}

abort_no_weights <- function() {
  abort_thaw("format", c(
    "It holds a Keras model's architecture, but no weights.",
    i = "Give their file as {.arg checkpoint}."
  ))
}

build_keras_graph <- function(model, tree) {
  import <- tree$import
  import$listed <- list()
  import$missing <- character()
  import$is_listing <- TRUE
  import$phase <- graph_op("PlaceholderWithDefault", FALSE, shape = integer(), .name = keras_switch)
  inputs <- keras_inputs(tree)
  outputs <- tree$kind$build(unname(inputs), tree)
  names(outputs) <- keras_output_names(tree, length(outputs))
  # Every layer is a result, so that the graph keeps even those that the outputs do not need.
  listed <- c(unlist(import$listed), keyed_ends(tree, "input_layers", inputs),
              keyed_ends(tree, "output_layers", outputs))
  built_model(c(outputs, listed), model, unname(inputs))
  is_output <- seq_along(model$outputs$name) <= length(outputs)
  model$layers <- with_short_names(stats::setNames(model$outputs$tensor[!is_output], names(listed)))
  model$outputs <- select_ports(model$outputs, is_output)
  model$missing <- import$missing
}

# The bool input that turns dropout on, under the name that TensorFlow 1 graphs give it.
keras_switch <- "keras_learning_phase"

keras_output_names <- function(tree, count) {
  names <- if (tree$class == "Sequential") {
    rep(tree$children[[length(tree$children)]]$name, count)
  } else {
    vapply(model_ends(tree, "output_layers"), `[[`, "", "layer")
  }
  make.unique(unname(names), sep = "_")
}

# A model whose ends are a dictionary also answers to its keys.
keyed_ends <- function(tree, side, values) {
  keys <- names(model_ends(tree, side))
  if (!is.null(keys)) stats::setNames(values, keys)
}

with_short_names <- function(tensors) {
  short <- sub(".*/", "", names(tensors))
  is_unique <- !short %in% short[duplicated(short)] & short != names(tensors)
  c(tensors, stats::setNames(tensors, short)[is_unique])
}

# The store has the file's weights in its order, used or not, and then any that callbacks made.
list_keras_weights <- function(model, layers) {
  own <- unname(unlist(lapply(layers, `[[`, "weights")))
  used <- store_variables(model$store)
  made <- used[!addresses_of(used) %in% addresses_of(own)]
  model$store <- variable_store()
  for (variable in own) {
    short_name <- sub(".*/(.*/.*)", "\\1", variable$name)
    store_add(model$store, variable, aliases = setdiff(short_name, variable$name))
  }
  taken <- names(model$store)
  names <- utils::tail(make.unique(c(taken, names(made)), sep = "_"), length(made))
  for (i in seq_along(made)) store_add(model$store, made[[i]], name = names[[i]])
}

#' @export
find_nodes.thaw_keras_model <- function(model, names, side) {
  tensors <- unname(model$layers[sub(":0$", "", names)])
  is_node <- is.na(tensors) & .Call(c_model_has_values, model_native(model), names)
  tensors[is_node] <- as_tensor_name(names[is_node])
  if (anyNA(tensors)) {
    abort_unknown_name(model, names[is.na(tensors)][[1]], side, names(model$layers))
  }
  tensors
}

# They have been called as the layers were built.
#' @export
run_callbacks.thaw_keras_model <- function(model, editor, callbacks) NULL

#' @export
prepare_request.thaw_keras_model <- function(model, inputs, outputs) {
  request <- NextMethod()
  if (length(model$missing) > 0) {
    ops <- unknown_ops(model, request$ports$tensor, request$fetches, NULL)
    if (length(ops) > 0) abort_missing_layers(ops, model$missing)
  }
  request
}

#' @method fit thaw_keras_model
#' @export
fit.thaw_keras_model <- function(object, ...) {
  if (length(object$unapplied) > 0) {
    problem <- "{.fn fit} does not apply the model's {.code {printable(object$unapplied)}}."
    warn_thaw("unsupported", problem)
  }
  NextMethod()
}
