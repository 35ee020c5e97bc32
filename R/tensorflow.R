# Loads TensorFlow's graphs, MetaGraphs and SavedModels.

read_tensorflow <- function(file, options) {
  found <- .Call(c_tensorflow_identify, file$bytes)
  if (is.null(found)) {
    return(NULL)
  }
  model <- new_model(
    "thaw_tensorflow_model", paste("TensorFlow", found$format),
    container = found$format, bytes = found$bytes, is_text = found$is_text,
    wanted_signature = options$signature, is_big_endian = options$byte_order == "big"
  )
  checkpoint <- options$checkpoint %||% file$checkpoint %||% checkpoint_beside(file$path, model)
  reader <- if (!is.null(checkpoint)) local_reader(checkpoint)
  objects <- object_graph_bytes(reader)
  facts <- offer_methods(model, open_tensorflow(model, objects), objects)
  model$native <- facts$native
  model$meta_place <- facts$meta_place
  is_saved_model <- model$container == "SavedModel"
  if (is_saved_model && is.null(reader)) check_needs_no_variables(facts$slots, file)
  load_variables(model, facts$slots, reader)
  choose_ends(model, facts)
  if (is_saved_model) load_folder(model, facts$assets, file$path, reader)
  initialize_tables(model, facts$init_node, facts$assets)
  model
}

open_tensorflow <- function(model, objects = NULL) {
  .Call(
    c_tensorflow_open, model$bytes, model$container, model$wanted_signature, model$is_big_endian,
    objects
  )
}

#' @export
open_source.thaw_tensorflow_model <- function(model) open_tensorflow(model)$native

# The checkpoint that belongs to a model file by its name or its place, or NULL.
checkpoint_beside <- function(path, model) {
  if (is.null(path)) {
    return(NULL)
  }
  folder <- dirname(path)
  prefix <- if (model$container == "SavedModel") {
    join_path(folder, "variables/variables")
  } else {
    without_suffix(path, "[.]meta$")
  }
  has_prefix_of_own <- prefix != path && !is.null(checkpoint_at_prefix(prefix))
  if (has_prefix_of_own || is_file(paste0(prefix, ".index"))) {
    prefix
  } else if (basename(path) == "graph.pbtxt" && is_state_file(join_path(folder, "checkpoint"))) {
    folder
  }
}

check_needs_no_variables <- function(slots, file) {
  if (any(lengths(slots$keys) > 0)) {
    path <- file$path
    subject <- if (is.null(path)) "The SavedModel" else "{.file {path}}"
    abort_thaw("file", c(
      paste(subject, "has variables, but their files are missing."),
      i = "A SavedModel is a whole folder, which includes {.file variables/variables.index}.",
      i = "If they are elsewhere, give their place as {.arg checkpoint}."
    ), path = path)
  }
}

own_signatures <- function(facts) {
  signatures <- facts$signatures
  names(signatures) <- vapply(signatures, `[[`, "", "name")
  signatures[!startsWith(as.character(names(signatures)), "__saved_model_")]
}

choose_ends <- function(model, facts) {
  signatures <- own_signatures(facts)
  model$signature_names <- sort(as.character(names(signatures)), method = "radix")
  model$signature <- choose_signature(model$signature_names, model$wanted_signature)
  if (is.null(model$signature)) {
    model$outputs <- new_ports(facts$likely_outputs)
    model$inputs <- needed_inputs(model)
    model$has_guessed_outputs <- TRUE
    return()
  }
  signature <- signatures[[match(model$signature, names(signatures))]]
  model$outputs <- signature_ports(signature$outputs)
  inputs <- describe_ports(model, signature_ports(signature$inputs))
  places <- match(as_tensor_name(signature$keras_order), inputs$tensor)
  if (length(places) > 0 && setequal(places, seq_along(inputs$name))) {
    inputs <- select_ports(inputs, unique(places))
    model$input_order <- inputs$name
  }
  model$inputs <- inputs
}

# A file keeps a signature's entries in no fixed order.
signature_ports <- function(ports) {
  ports$tensor <- as_tensor_name(ports$tensor)
  select_ports(ports, order(ports$name, method = "radix"))
}

choose_signature <- function(known, wanted) {
  if (!is.null(wanted) && !wanted %in% known) {
    names <- printable(known)
    abort_thaw("argument", c(
      "The model has no signature {.val {printable(wanted)}}.",
      i = if (length(names) > 0) "It has {.val {names}}." else "It has none at all."
    ), arg = "signature")
  }
  usual <- c("serving_default", "predict", "serve", "__call__")
  choices <- c(wanted, intersect(usual, known), known)
  if (length(choices) > 0) choices[[1]]
}

# What Keras needs to load its SavedModel again.
saved_model_extras <- "keras_metadata.pb"

# Keeps the rest of a SavedModel, so that it can be written again when its folder has gone.
load_folder <- function(model, assets, path, reader) {
  others <- setdiff(names(reader), unlist(model$slot_keys))
  dtypes <- if (length(others) > 0) variable_dtypes(reader)
  model$other_tensors <- lapply(stats::setNames(nm = as.character(others)), function(key) {
    restore_variable(new_variable(key, dtypes[[key]], NULL), reader, key)
  })
  if (is.null(path)) {
    return()
  }
  extras <- stats::setNames(join_path(dirname(path), saved_model_extras), saved_model_extras)
  extras <- Filter(function(file) is_file(file) && is_within(file, dirname(path)), extras)
  model$extra_files <- lapply(extras, read_bytes)
  # An asset's bytes are a variable, which the nodes that fill tables read in place of a file.
  for (name in unique(asset_names(assets))) {
    file <- join_path(dirname(path), paste0("assets/", name))
    if (is_file(file)) {
      check_is_own_file(file, dirname(path))
      variable <- new_variable(name, "string", integer(), read_bytes(file), trainable = FALSE)
      bind_slots(model, stats::setNames(list(variable), paste0("asset:", name)))
    }
  }
}

# Otherwise a model could read any of the user's files, and hand it on in its outputs.
check_is_own_file <- function(file, folder) {
  if (!is_within(file, folder)) {
    abort_thaw("file", c(
      "{.file {file}} is a link that leads out of the model's folder.",
      i = "If you trust it, put a copy of the file in its place."
    ), path = file)
  }
}

# Only the last part of a name counts, so that it cannot lead out of the model's folder.
asset_names <- function(assets) last_component(assets$file)

initialize_tables <- function(model, node, assets) {
  if (is.null(node)) {
    return()
  }
  model$init_node <- node
  native <- model_native(model)
  fed <- !duplicated(assets$tensor) & .Call(c_model_has_values, native, assets$tensor)
  ports <- new_ports(assets$tensor[fed])
  names <- as.list(asset_names(assets)[fed])
  # With an unknown operator this does nothing, which harms only the runs that need its tables.
  .Call(c_model_run, native, ports, names, NULL, node, "double", FALSE)
}
