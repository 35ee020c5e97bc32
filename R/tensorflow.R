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
  checkpoint <- graph_checkpoint(file, model$container, options$checkpoint)
  reader <- if (!is.null(checkpoint)) local_reader(checkpoint)
  model$object_graph <- object_graph_bytes(reader)
  facts <- offer_methods(model, open_tensorflow(model))
  model$native <- facts$native
  model$meta_place <- facts$meta_place
  is_saved_model <- model$container == "SavedModel"
  if (is_saved_model && is.null(reader)) check_needs_no_variables(facts$slots, file)
  load_variables(model, facts$slots, reader)
  choose_ends(model, facts)
  keep_for_writing(model, file, reader)
  if (is_saved_model) load_folder(model, facts$assets, file$path)
  if (!is.null(model[["signature"]])) model$outputs <- in_recorded_order(model$outputs, model)
  describe_training(model, facts)
  initialize_tables(model, facts$init_node, facts$assets)
  model
}

open_tensorflow <- function(model, with_facts = TRUE) {
  .Call(
    c_tensorflow_open, model$bytes, model$container, model$wanted_signature, model$is_big_endian,
    model$object_graph %||% raw(), with_facts
  )
}

#' @export
open_source.thaw_tensorflow_model <- function(model) open_tensorflow(model, FALSE)$native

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
  .Call(c_model_run, native, ports, names, NULL, node, "double", "exact")
}
