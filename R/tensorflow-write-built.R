# Writes a model that was built in R as a SavedModel, in the form that every TensorFlow loads: one
# graph with a signature and a saver.

# The GraphDef version. Any that has all the builder's ops would do.
graph_producer <- 1645L

#' @export
write_as_file.thaw_built_model <- function(model, path) {
  if (identical(file_extension(path), "keras")) {
    return(write_composed_keras(model, path))
  }
  if (!is_saved_model_folder(path)) {
    check_extension(path, character(), paste(
      "a SavedModel, which is a folder with no such extension,",
      "or as .keras if it has only Keras layers"
    ))
  }
  check_plain_inputs(model)
  model <- with_writable_training(model)
  writer <- new_graph_writer(model$slots)
  nodes <- new_node_list()
  inputs <- model$inputs
  arguments <- unname(Map(add_placeholder, list(nodes), inputs$name, inputs$dtype, inputs$shape))
  others <- stats::na.omit(unlist(training_tensors(model), use.names = FALSE))
  fetches <- c(model$outputs$tensor, others)
  fragment <- cut_fragment(model$fragment, inputs$tensor, fetches)
  results <- write_fragment(writer, nodes, fragment, arguments)
  written <- stats::setNames(as_tensor_name(field_of(results, "input")), fetches)
  outputs <- results[seq_along(model$outputs$name)]
  signature <- serving_signature(inputs, arguments, model$outputs, outputs)
  penalties <- write_penalties(writer, nodes, model)
  saved <- saved_variables(model, writer$stateful)
  meta <- c(
    list(meta_info_def = list(tags = "serve", stripped_default_attrs = TRUE)),
    if (length(saved) > 0) write_saver(nodes, writer$stateful, saved),
    list(signature_def = list(list(key = "serving_default", value = signature)))
  )
  collections <- training_collections(model, written, penalties, saved)
  meta$collection_def <- c(meta$collection_def, collections)
  if (length(writer$initializers) > 0) {
    init <- append_node(nodes, new_node("init_tables", "NoOp", paste0("^", writer$initializers)))
    entry <- list(key = "saved_model_main_op", value = list(node_list = list(value = init)))
    meta$collection_def <- c(meta$collection_def, list(entry))
  }
  meta$graph_def <- list(
    node = nodes$all,
    library = list(`function` = writer$functions$all),
    versions = list(producer = graph_producer)
  )
  file <- list(saved_model_schema_version = 1L, meta_graphs = list(meta))
  write_saved_model(path, list(saved_model.pb = close_message(file, "SavedModel")), saved)
}

# The variables of the written nodes, each once, named by their keys.
saved_variables <- function(model, stateful) {
  variables <- distinct_objects(lapply(stateful, `[[`, "variable"))
  listed <- store_variables(model$store)
  keys <- names(listed)[match(addresses_of(variables), addresses_of(listed))]
  keys <- ifelse(is.na(keys), field_of(variables, "name"), keys)
  stats::setNames(variables, make.unique(as.character(keys), sep = "_"))
}

# Adds the nodes that save and restore, and gives the MetaGraph's fields that point to them.
write_saver <- function(nodes, stateful, saved) {
  add <- function(name, ...) append_node(nodes, new_node(name, ...))
  add_strings <- function(name, value) append_node(nodes, constant_node(name, value, "string"))
  indices <- match(addresses_of(lapply(stateful, `[[`, "variable")), addresses_of(saved))
  dtypes <- list(dtypes = unname(field_of(saved, "dtype")))
  file <- add_strings("save/file", "model")
  listing <- c(
    file,
    add_strings("save/keys", array(names(saved))),
    add_strings("save/slices", array(character(length(saved))))
  )
  restored <- add("save/RestoreV2", "RestoreV2", listing, attrs = dtypes, kinds = "list(type)")
  definitions <- Map(stateful, indices, f = function(state, index) {
    write_variable_nodes(nodes, state, paste0(restored, ":", index - 1))
  })
  values <- field_of(definitions, "snapshot_name")[match(seq_along(saved), indices)]
  save <- add("save/SaveV2", "SaveV2", c(listing, values), attrs = dtypes, kinds = "list(type)")
  done <- add("save/done", "Identity", c(file, paste0("^", save)), T = "string")
  restore <- add("save/restore_all", "NoOp", paste0("^", field_of(definitions, "initializer_name")))

  collection <- function(key, items) {
    messages <- lapply(items, close_message, "VariableDef")
    list(key = key, value = list(bytes_list = list(value = messages)))
  }
  list(
    saver_def = list(
      filename_tensor_name = paste0(file, ":0"), save_tensor_name = paste0(done, ":0"),
      restore_op_name = restore, version = 2L
    ),
    collection_def = list(
      collection("variables", definitions),
      collection("trainable_variables", Filter(function(x) x$trainable, definitions))
    )
  )
}

# Adds the nodes that read and restore one variable, and gives its VariableDef.
write_variable_nodes <- function(nodes, state, restored) {
  add <- function(suffix, ...) append_node(nodes, new_node(paste0(state$node, suffix), ...))
  dtype <- state$variable$dtype
  if (state$is_reference) {
    read <- add("/snapshot", "Identity", state$node, T = dtype)
    assign <- add("/restore", "Assign", c(state$node, restored), T = dtype)
  } else {
    read <- add("/snapshot", "ReadVariableOp", state$node, dtype = dtype)
    assign <- add("/restore", "AssignVariableOp", c(state$node, restored), dtype = dtype)
  }
  list(
    variable_name = paste0(state$node, ":0"), initializer_name = assign,
    snapshot_name = paste0(read, ":0"), is_resource = !state$is_reference,
    trainable = state$variable$trainable
  )
}
