#' Keras models
#'
#' [read_model()] opens the `.h5` files of Keras 2.0 to 3 and the `.keras` files of Keras 2 and 3,
#' with Sequential, Functional, nested and shared layers. An architecture that was saved apart from
#' its weights is read as `read_model("model.json", checkpoint = "weights.h5")`. The `checkpoint`
#' may also be the `.weights.json` file of sharded weights, or a TensorFlow checkpoint from
#' `save_weights()`.
#'
#' A setting or a stored call argument that thaw cannot honour is refused by name. A subclassed
#' model's graph is not in its file: export it as a SavedModel.
#'
#' A model with a `stateful` layer takes whole batches of the size that it was built with, and
#' carries its state from one to the next, in [predict()] and in [fit()]. See [reset_states()].
#'
#' @section Names:
#' Inputs and outputs have their layers' names, and any other layer's can be given as `outputs` or
#' `inputs`. One in a nested model is `"inner/dense"`, or just `"dense"` if that is unique. A
#' layer's second output is `"lstm:1"`, and its second call is `"dense@2"`. Variables are
#' `"layer/weight"`.
#'
#' Inputs or outputs that are a dictionary also answer to its keys, in a list, a data frame or
#' `outputs`, and `print()` shows them. If a key is also the name of something else, the keys
#' replace the layers' names.
#'
#' @section Preprocessing:
#' A model with layers such as TextVectorization, StringLookup or DenseFeatures takes raw data: a
#' character vector, or a data frame with a column for each input. A FeatureSpace that was saved
#' alone is read as a model. A vocabulary that `adapt()` found is only in a `.keras` file. A Python
#' function for `standardize` or `split` is supplied by a callback of its name.
#'
#' @section Custom layers:
#' A custom layer or activation is supplied with [register_udf_deserialize_callback()], by its class
#' or function name. So is a `Lambda` layer, as `"Lambda"`, unless it wraps one of Keras's or
#' TensorFlow's own functions: its stored code is never run. A model loads without its callbacks,
#' and [unsupported_ops()] lists all that are missing. A run needs only those of the layers between
#' its inputs and its outputs.
#'
#' A callback may also replace a built-in layer. Its `state` is the layer's config, with:
#'
#' * `weights`, a list of the layer's variables in the file's order;
#' * `mask`, the graph value of the input's mask, if it has one. The result has none;
#' * `call_arguments`, those of the call that are not tensors, if there are any.
#'
#' @section Training:
#' [fit()] does what Keras's `load_model(file).fit()` does, by the rules of the version that wrote
#' the file. Its losses, their weights and its optimizer are the defaults. Masks, regularizers,
#' constraints and `add_loss()` terms all apply. Dropout and noise are on, as they are in
#' `predict(training = TRUE)`, and batch normalization follows the batches unless it is frozen.
#'
#' A layer is frozen if its own flag says so, also inside a frozen model. In Keras 2, a layer that
#' was called with `training = TRUE` or `FALSE` always takes that form. Keras 3 overrides that
#' argument.
#'
#' Augmentation layers change the images in `fit()` and `predict(training = TRUE)`, and
#' follow [set.seed()].
#'
#' `fit()` stops at what it cannot honour. A callback can take a layer's place, or supply a custom
#' regularizer or constraint: it gets the weight as its input, and the settings as its `state`.
#'
#' @examplesIf rlang::is_installed("jsonlite")
#' model <- read_model(system.file("extdata", "iris.keras", package = "thaw"))
#' model
#' predict(model, iris[c(1, 51, 101), 1:4])
#' predict(model, iris[1, 1:4], outputs = "hidden")
#' @name keras-models
NULL

# A Keras model is a built one. Its private fields:
#
#   missing    the ops that no callback supplied, by layer
#   lora_sums  the LoRA matrices that its file lacks, by their weight (R/keras-lora.R)
#   file       what write_model() needs (R/keras-kept-file.R)

register_keras_format <- function() {
  register_format(
    "Keras",
    detect = keras_container, read = read_keras, takes = c("checkpoint", "half_pixel_centers"),
    extensions = c("h5", "hdf5", "keras"), locate = locate_keras, reads_by_path = TRUE,
    open_weights = function(path) if (!is.null(keras_weights_file(path))) keras_reader(path)
  )
}

# Keras can leave its archive unpacked. A SavedModel in the same folder comes first.
locate_keras <- function(path) {
  files <- join_path(path, keras_zip_members[c("config", "weights")])
  if (all(is_file(files)) && !is_saved_model_folder(path)) {
    list(path = files[[1]], checkpoint = files[[2]], folder = path)
  }
}

read_keras <- function(file, container, options) {
  loaded <- read_keras_layers(file, options)
  tree <- loaded$tree
  format <- paste("Keras", printable(tree$import$version))
  model <- new_model(c("thaw_keras_model", "thaw_built_model"), format, list(file = loaded$kept))
  with_format_errors("Its architecture is not as Keras writes it.", build_keras_graph(model, tree))
  list_keras_weights(model, flatten_layers(tree))
  model$optimizer <- keras_optimizer(tree)
  adopt_keras_notes(model, tree$import$own_notes)
  model
}

# The `tree` of layers with their weights, and what is `kept` of the files. The rest of them can go
# before the graph is built.
read_keras_layers <- function(file, options) {
  file$archive <- local_keras_archive(file)
  if (is.null(file$archive$config)) abort_no_architecture()
  tree <- keras_layer_tree(file$archive, as.list(options$callbacks))
  tree$import$half_pixel_centers <- options$half_pixel_centers
  lapply(flatten_layers(tree), check_keras_settings)
  list(tree = tree, kept = load_keras_file(file, options$checkpoint %||% file$checkpoint, tree))
}

# Gives the layers their weights, and gives what the model keeps of its files.
load_keras_file <- function(file, checkpoint, tree) {
  weights <- if (is.null(checkpoint)) file else local_keras_weights(checkpoint, tree)
  if (is.null(weights$archive$arrays)) abort_no_weights()
  locate <- function(file) with_path_in_errors(file$path, locate_keras_weights(tree, file$archive))
  kept <- if (file$archive$container == "JSON") {
    apart <- file$archive$members %||% list(config.json = charToRaw(file$archive$config))
    kept_keras_file(weights$archive, locate(weights), apart)
  } else {
    kept_keras_file(file$archive, locate(file))
  }
  if (file$archive$container != "JSON" && !is.null(checkpoint)) locate(weights)
  load_keras_weights(flatten_layers(tree), weights$archive)
  tree$import$own_notes <- read_keras_notes(file$archive, weights$archive)
  kept
}

# The same as local_keras_checkpoint(), for a TensorFlow checkpoint too.
local_keras_weights <- function(path, tree, frame = parent.frame()) {
  path <- as_path(path)
  is_tensorflow <- is.null(keras_weights_file(path)) &&
    tryCatch(locate_checkpoint(path)$version == 2, thaw_error = function(error) FALSE)
  if (!is_tensorflow) {
    return(local_keras_checkpoint(path, frame))
  }
  archive <- with_path_in_errors(path, checkpoint_as_keras_archive(path, tree))
  list(path = path, archive = archive)
}

# The `path` and the `archive` of a file of weights, which stays open until the caller returns.
local_keras_checkpoint <- function(path, frame = parent.frame()) {
  path <- as_path(path)
  file <- keras_weights_file(path) %||% abort_thaw(if (file.exists(path)) "format" else "file", c(
    "Can't find Keras weights at {.file {path}}.",
    i = "For a Keras model, {.arg checkpoint} is a Keras file or a TensorFlow checkpoint."
  ), path = path)
  file$archive <- with_path_in_errors(file$path, local_keras_archive(file, frame))
  file
}

# NULL unless the path leads to Keras's weights.
keras_weights_file <- function(path) {
  unzipped <- locate_keras(path)
  if (!is.null(unzipped)) {
    return(list(path = unzipped$checkpoint, folder = path))
  }
  head <- if (is_file(path)) read_bytes(path, keras_head_size) else raw()
  is_architecture <- function() length(grepRaw('"weight_map"', head, fixed = TRUE)) == 0
  container <- keras_container(head)
  if (!is.null(container) && !(container == "JSON" && is_architecture())) list(path = path)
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
  import$listed <- import$notes <- list()
  import$missing <- character()
  import$is_listing <- TRUE
  import$phase <- graph_training(.name = keras_switch)
  inputs <- import$inputs <- keras_inputs(tree)
  steps <- unlist(lapply(unname(inputs), .subset2, "steps"))
  given <- lapply(unname(inputs), function(x) if (is.null(x$steps)) x else ragged_steps(x, x$steps))
  outputs <- tree$kind$build(given, tree)
  names(outputs) <- keras_output_names(tree, length(outputs))
  check_not_ragged(outputs)
  # Every layer is a result, so that the graph keeps even those that the outputs do not need.
  listed <- c(unlist(import$listed), keyed_ends(tree, "input_layers", inputs),
              keyed_ends(tree, "output_layers", outputs))
  # A layer that is added after a cut needs the mask there.
  ends <- c(outputs, values_without(Filter(function(value) !is.null(value$mask), listed), outputs))
  results <- c(outputs, listed, training_values(import, ends))
  built_model(results, model, c(unname(inputs), steps))
  if (length(steps) > 0) adopt_steps_inputs(model, inputs)
  tensors <- model$outputs$tensor
  layers <- tensors[length(outputs) + seq_along(listed)]
  model$layers <- with_short_names(stats::setNames(layers, names(listed)))
  model$outputs <- select_ports(model$outputs, seq_along(outputs))
  for (side in c("inputs", "outputs")) adopt_keys(model, side, tree)
  model$private$missing <- import$missing
  model$private$lora_sums <- import$lora_sums

  addresses <- addresses_of(results)
  set_training_fields(model, import, ends, function(value) {
    tensors[[match(addresses_of(list(value)), addresses)]]
  })
  adopt_keras_compile(
    model, import$compile, stats::setNames(model$outputs$tensor, names(outputs)), import$is_keras3,
    keys = end_keys(tree, "output_layers")
  )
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
  keys <- end_keys(tree, side)
  if (length(keys) == length(values)) stats::setNames(values, keys)
}

# A key that also names another tensor must mean what it does in Keras. Ports are looked up first,
# so they then take the keys as their names.
adopt_keys <- function(model, side, tree) {
  keys <- end_keys(tree, c(inputs = "input_layers", outputs = "output_layers")[[side]])
  if (length(keys) != length(model[[side]]$name) || !all(nzchar(keys)) || anyDuplicated(keys)) {
    return()
  }
  if (identical(named_tensors(model, keys, side), model[[side]]$tensor)) {
    model$keys <- c(model[["keys"]], under_names(side, stats::setNames(keys, model[[side]]$name)))
  } else {
    model[[side]]$name <- keys
    if (side == "inputs") model$input_order <- keys
  }
}

with_short_names <- function(tensors) {
  short <- sub(".*/", "", names(tensors))
  is_unique <- !short %in% short[duplicated(short)] & short != names(tensors)
  c(tensors, stats::setNames(tensors, short)[is_unique])
}

# The store has the file's weights in its order, used or not, and then any that callbacks made.
list_keras_weights <- function(model, layers) {
  own <- unname(unlist(lapply(layers, `[[`, "weights")))
  used <- Filter(function(x) !identical(x$role, "state"), store_variables(model$store))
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
check_run.thaw_keras_model <- function(model, fed, fetched) {
  if (length(model$private$missing) > 0) {
    ops <- unknown_ops(model, fed$tensor, fetched$tensor, NULL)
    if (length(ops) > 0) abort_missing_layers(ops, model$private$missing)
  }
}

#' @export
prepare_training.thaw_keras_model <- function(model, x, keeps_optimizer) {
  if (isTRUE(model$private$awaits_rebuilding)) rebuild_keras_model(model, x)
  optimizer <- model$optimizer
  if (keeps_optimizer && !is.null(optimizer[["name"]]) && is.null(optimizer[["state"]])) {
    model$optimizer <- with_file_state(optimizer, model)
  }
}
