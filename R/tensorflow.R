# Reads TensorFlow's graphs, MetaGraphs and SavedModels. The private fields of such a model:
#
#   container          "GraphDef", "MetaGraph" or "SavedModel"
#   bytes              its graph's file in binary, with any signatures that were added for methods
#   is_text, is_big_endian, wanted_signature
#                      how that file was read
#   meta_place         the index of the MetaGraph that was read, in a SavedModel
#   object_graph       the bytes of its checkpoint's object graph
#   slot_keys          by slot, the keys of its variable in a checkpoint
#
# tensorflow-training.R and keep_for_writing() describe the others.

register_tensorflow_format <- function() {
  register_format(
    "TensorFlow",
    detect = function(bytes) .Call(c_tensorflow_identify, bytes), read = read_tensorflow,
    takes = c("signature", "checkpoint"), extensions = c("pb", "pbtxt", "meta"),
    locate = locate_tensorflow
  )
}

read_tensorflow <- function(file, found, options) {
  pending <- if (!is.null(file$path)) pending_folder(file$path, file$bytes)
  if (!is.null(pending)) {
    file <- c(model_file(pending), list(prefix = graph_prefix(file$path)))
    return(with_path_in_errors(file$path, import_model(file, options)))
  }
  model <- new_model("thaw_tensorflow_model", paste("TensorFlow", found$format), list(
    container = found$format, bytes = found$bytes, is_text = found$is_text,
    wanted_signature = options$signature, is_big_endian = options$byte_order == "big"
  ))
  checkpoint <- graph_checkpoint(file, model$private$container, options$checkpoint)
  reader <- if (!is.null(checkpoint)) local_reader(checkpoint)
  model$private$object_graph <- object_graph_bytes(reader)
  facts <- offer_methods(model, open_tensorflow(model))
  model$native <- facts$native
  model$private$meta_place <- facts$meta_place
  is_saved_model <- model$private$container == "SavedModel"
  if (is_saved_model && is.null(reader)) check_needs_no_variables(facts$slots, file)
  load_variables(model, facts$slots, reader)
  choose_ports(model, facts)
  keep_for_writing(model, file, reader)
  if (is_saved_model) load_folder(model, facts$assets, file$path)
  if (!is.null(model[["signature"]])) model$outputs <- in_recorded_order(model$outputs, model)
  adopt_training_facts(model, facts)
  initialize_tables(model, facts$init_node, facts$assets)
  model
}

open_tensorflow <- function(model, with_facts = TRUE) {
  private <- model$private
  .Call(
    c_tensorflow_open, private$bytes, private$container, private$wanted_signature,
    private$is_big_endian, private$object_graph %||% raw(), with_facts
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
      i = "If they are elsewhere, give their path as {.arg checkpoint}."
    ), path = path)
  }
}

own_signatures <- function(facts) {
  signatures <- facts$signatures
  names(signatures) <- vapply(signatures, `[[`, "", "name")
  signatures[!startsWith(as.character(names(signatures)), "__saved_model_")]
}

choose_ports <- function(model, facts) {
  signatures <- own_signatures(facts)
  model$signature_names <- sort(as.character(names(signatures)), method = "radix")
  model$signature <- choose_signature(model$signature_names, model$private$wanted_signature)
  if (is.null(model$signature)) {
    model$outputs <- new_ports(facts$likely_outputs)
    model$inputs <- needed_inputs(model)
    model$has_guessed_outputs <- TRUE
    return()
  }
  signature <- signatures[[match(model$signature, names(signatures))]]
  model$outputs <- signature_ports(signature$outputs)
  inputs <- infer_ports(model, signature_ports(signature$inputs))
  indices <- match(as_tensor_name(signature$keras_order), inputs$tensor)
  if (length(indices) > 0 && setequal(indices, seq_along(inputs$name))) {
    inputs <- select_ports(inputs, unique(indices))
    model$input_order <- inputs$name
  }
  model$inputs <- inputs
  overloads <- signatures[names(signatures) %in% overloads_of(model$signature, facts)]
  if (length(overloads) > 0) {
    model$overloads <- lapply(unname(overloads), function(signature) {
      lapply(signature[c("inputs", "outputs")], signature_ports)
    })
  }
}

# A file keeps a signature's entries in no fixed order.
signature_ports <- function(ports) {
  ports <- new_ports(
    ports$name, as_tensor_name(ports$tensor),
    dtype = ports$dtype, shape = ports$shape
  )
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
  # With an unknown operator this does nothing, and only the runs that need the tables fail.
  .Call(c_model_run, native, ports, names, NULL, node, "double", "exact")
}

# The private fields from which the model is written in the form that it came in:
#
#   file_bytes     its graph's file, where that is not `bytes`: text, or without added signatures
#   read_prefix    the absolute prefix of the checkpoint that it was read with
#   other_tensors  what its checkpoint holds besides the graph's variables
#   folder, extra_files  a SavedModel's, as tensorflow-saved-model.R reads them
keep_for_writing <- function(model, file, reader) {
  # A bare graph with no checkpoint is frozen, and is rebuilt around its constants.
  is_bare <- model$private$container == "GraphDef"
  if ((!is_bare || !is.null(reader)) && !identical(file$bytes, model$private$bytes)) {
    model$private$file_bytes <- file$bytes
  }
  model$private$read_prefix <- reader$path
  # Keep the checkpoint's other tensors, which a write would otherwise lose. The exception is a bare
  # graph with a checkpoint from elsewhere, which may be large and is never replaced.
  is_beside <- !is.null(file$path) && !is.null(reader) && length(model$private$slot_keys) > 0 &&
    dirname(reader$path) == normalizePath(dirname(file$path), "/")
  keys <- if (!is_bare || is_beside) names(reader)
  others <- setdiff(keys, unlist(model$private$slot_keys))
  dtypes <- if (length(others) > 0) variable_dtypes(reader)
  model$private$other_tensors <- lapply(stats::setNames(nm = as.character(others)), function(key) {
    restore_variable(new_variable(key, dtypes[[key]], NULL), reader, key)
  })
}
