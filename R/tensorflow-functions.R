# A TensorFlow 2 SavedModel may have no signature, and only methods such as `__call__`, as those
# from TensorFlow Hub often do. Each method is given the signature that exporting would have made.

# `functions` are as c_tensorflow_open gives them. Gives the file's new bytes.
with_method_signatures <- function(model, functions) {
  container <- open_container(model)
  graph <- open_message(container$meta$graph_def, "GraphDef")
  nodes <- new_node_list(field_of(open_messages(graph$node, "NodeDef"), "name"))
  keys <- make.unique(field_of(functions, "method"), sep = "_")
  signatures <- Map(list, key = keys, value = lapply(functions, call_method, nodes))
  graph$node <- c(graph$node, nodes$all)
  meta <- container$meta
  meta$graph_def <- graph
  meta$signature_def <- c(meta$signature_def, unname(signatures))
  container$file$meta_graphs[[model$private$meta_place]] <- meta
  close_message(container$file, "SavedModel")
}

# Adds placeholders and a call of the function, and gives their SignatureDef.
call_method <- function(f, nodes) {
  inputs <- lapply(f$inputs, utils::head, length(f$inputs$name) - length(f$captures))
  arguments <- Map(add_placeholder, list(nodes), inputs$name, inputs$dtype, inputs$shape)
  call <- append_node(nodes, new_node(
    "method_call", "StatefulPartitionedCall", c(field_of(arguments, "input"), f$captures),
    attrs = list(f = f$name, Tin = f$inputs$dtype, Tout = f$outputs$dtype),
    kinds = c("func", "list(type)", "list(type)")
  ))
  outputs <- f$outputs
  indices <- seq_along(outputs$name) - 1
  # A dictionary's values are returned in the order of its keys.
  has_keys <- length(f$result_keys) == length(indices)
  outputs$name <- paste0("output_", indices)
  if (has_keys) outputs$name <- sort(f$result_keys, method = "radix")
  results <- Map(list, input = paste0(call, ":", indices), dtype = outputs$dtype)
  serving_signature(inputs, arguments, outputs, results)
}

# Gives the facts of the model as it is with those signatures, if it needs and can have them.
offer_methods <- function(model, facts) {
  is_usable <- function(f) {
    is_public <- f$method == "__call__" || !startsWith(f$method, "_")
    is_public && !anyNA(c(f$inputs$dtype, f$outputs$dtype))
  }
  functions <- Filter(is_usable, facts$functions)
  needs_them <- model$private$container == "SavedModel" && length(own_signatures(facts)) == 0
  if (!needs_them || length(functions) == 0) {
    return(facts)
  }
  model$private$meta_place <- facts$meta_place
  model$private$bytes <- with_method_signatures(model, functions)
  open_tensorflow(model)
}
