# Patches the graph of a TensorFlow model's file with the current values of its constants, and with
# the nodes that converters substituted.

# The slots that stand for constants of the file, and not for its variables, tables or assets.
constant_slots <- function(model) names(file_constants(model, as.character(names(model$slots))))

# The edits to write. One in which a callback supplied a user function is left out, so that the file
# keeps its custom op.
written_edits <- function(model) {
  has_user_function <- function(fragment) {
    any(vapply(fragment$nodes, FUN.VALUE = NA, function(node) {
      !is.null(node$user) || any(vapply(bodies_of(node), has_user_function, NA))
    }))
  }
  Filter(function(edit) length(edit$bypassed) > 0 || !has_user_function(edit$fragment), model$edits)
}

is_patched <- function(model) {
  model$private$is_big_endian || length(written_edits(model)) > 0 ||
    length(constant_slots(model)) > 0
}

# Removes the object graph from an opened MetaGraph, so that Python loads it as a TensorFlow 1
# model. That loader would mistake the init op's signature for a callable one, so it moves to a
# collection.
without_object_graph <- function(meta) {
  meta$object_graph_def <- NULL
  signatures <- open_messages(meta$signature_def, "SignatureEntry")
  is_init <- field_of(signatures, "key") == "__saved_model_init_op"
  for (signature in signatures[is_init]) {
    definition <- open_message(signature$value, "SignatureDef")
    outputs <- open_messages(definition$outputs, "TensorInfoEntry")
    nodes <- vapply(outputs, function(x) input_node(open_message(x$value, "TensorInfo")$name), "")
    entry <- list(key = "saved_model_main_op", value = list(node_list = list(value = nodes)))
    meta$collection_def <- c(meta$collection_def, list(entry))
  }
  meta$signature_def <- meta$signature_def[!is_init]
  meta
}

# Gives the GraphDef with its `node`s and the `function`s of its `library` opened.
patched_graph <- function(model, meta, slots = model$slots) {
  graph <- open_message(meta$graph_def, "GraphDef")
  library <- open_message(graph$library, "FunctionDefLibrary")
  functions <- open_messages(library$`function`, "FunctionDef")
  signatures <- lapply(functions, function(x) open_message(x$signature, "OpDef"))
  names <- field_of(signatures, "name")

  patch <- new_graph_writer(slots, freezes = TRUE, function_names = names)
  patch$model <- model
  patch$constants <- constant_slots(model)
  patch$edits <- written_edits(model)
  patch$definitions <- output_definitions(meta, signatures)
  graph$node <- patch_nodes(patch, graph$node, "")$nodes
  if (model$private$container == "GraphDef") graph$node <- drop_bypassed(graph$node, model)
  for (i in seq_along(functions)) {
    arguments <- field_of(open_messages(signatures[[i]]$input_arg, "ArgDef"), "name")
    returns <- open_messages(functions[[i]]$ret, "TextEntry")
    body <- patch_nodes(patch, functions[[i]]$node_def, names[[i]], arguments)
    functions[[i]]$node_def <- body$nodes
    functions[[i]]$ret <- lapply(returns, function(x) `[[<-`(x, "value", body$relabel(x$value)))
  }
  library$`function` <- c(functions, patch$functions$all)
  if (length(library$`function`) > 0 || !is.null(graph$library)) graph$library <- library
  graph
}

# In a bare graph, a node that a converter left with no use would be taken for an output.
drop_bypassed <- function(nodes, model) {
  bypassed <- unlist(lapply(model$edits, function(edit) if (edit$graph == "") edit$bypassed))
  while (length(bypassed) > 0) {
    used <- input_node(c(unlist(lapply(nodes, `[[`, "input")), model$outputs$tensor))
    is_unused <- field_of(nodes, "name") %in% setdiff(bypassed, used)
    if (!any(is_unused)) break
    nodes <- nodes[!is_unused]
  }
  nodes
}

# The names of the outputs of the ops and functions that the file describes.
output_definitions <- function(meta, signatures) {
  ops <- open_message(open_message(meta$meta_info_def, "MetaInfoDef")$stripped_op_list, "OpList")$op
  ops <- c(open_messages(ops, "OpDef"), signatures)
  definitions <- lapply(ops, function(op) {
    outputs <- open_messages(op$output_arg, "ArgDef")
    counted_by <- paste0(field_of(outputs, "number_attr"), field_of(outputs, "type_list_attr"))
    list(names = field_of(outputs, "name"), repeats = nzchar(counted_by))
  })
  stats::setNames(definitions, field_of(ops, "name"))
}

# Gives the `nodes` of a graph or a function, and a function to `relabel` references to them.
patch_nodes <- function(patch, messages, graph, arguments = character()) {
  nodes <- open_messages(messages, "NodeDef")
  names <- field_of(nodes, "name")
  slots <- if (nzchar(graph)) paste0(graph, "/", names, recycle0 = TRUE) else names
  is_weight <- slots %in% patch$constants
  nodes[is_weight] <- Map(nodes[is_weight], slots[is_weight], f = function(node, slot) {
    value <- .Call(c_variable_message, patch$slots[[slot]], patch$model$file_axes[slot][[1]])
    change_attrs(node, "value", function(old) list(tensor = value))
  })
  if (patch$model$private$is_big_endian) {
    is_raw <- field_of(nodes, "op") == "Const" & !is_weight
    nodes[is_raw] <- lapply(nodes[is_raw], change_attrs, "value", function(value) {
      list(tensor = .Call(c_tensor_message_reorder, value$tensor))
    })
  }
  edits <- Filter(function(edit) edit$graph == graph, patch$edits)
  if (length(edits) == 0) {
    return(list(nodes = nodes, relabel = identity))
  }
  apply_edits(patch, nodes, edits, new_node_list(c(arguments, names), nzchar(graph)))
}

# By slot, the edit's weights that are constants among the nodes it matched. They stay in the file
# with their own names and layout, and a Transpose is added where needed.
matched_weights <- function(patch, nodes, edit, anchor) {
  slots <- paste0(edit$graph, if (nzchar(edit$graph)) "/" else "", edit$bypassed, recycle0 = TRUE)
  is_used <- slots %in% patch$constants & slots %in% field_of(edit$fragment$nodes, "slot")
  Map(slots[is_used], edit$bypassed[is_used], f = function(slot, name) {
    dtype <- patch$slots[[slot]]$dtype
    value <- written_outputs(nodes, name, "Const", dtype)[[1]]
    axes <- patch$model$file_axes[slot][[1]]
    if (is.null(axes)) {
      return(value)
    }
    order <- constant_node(paste0(name, "/axes"), array(order(axes) - 1L), "int32")
    order$input <- anchor
    inputs <- c(list(value), written_outputs(nodes, append_node(nodes, order), "Const", "int32"))
    spec <- list(name = paste0(name, "/swapped"), op = "Transpose", types = list(value["dtype"]))
    write_op(patch, nodes, spec, inputs, anchor)[[1]]
  })
}

# Each replaced node becomes an IdentityN of its fragment's results, and so keeps its name.
apply_edits <- function(patch, nodes, edits, added) {
  names <- field_of(nodes, "name")
  ops <- stats::setNames(field_of(nodes, "op"), names)
  label <- function(tensor) {
    node <- input_node(tensor)
    index <- as.integer(sub(".*:", "", tensor)) + 1
    if (is.na(ops[node])) {
      return(node)
    }
    paste0(node, ":", output_labels(ops[[node]], index, patch$definitions)[[index]])
  }
  old_labels <- new_labels <- character()
  for (edit in edits) {
    index <- match(edit$name, names)
    inputs <- if (added$in_function) vapply(edit$inputs, label, "") else edit$inputs
    parameters <- edit$fragment$nodes[matrix(edit$fragment$parameters, nrow = 2)[1, ]]
    dtypes <- field_of(lapply(parameters, function(node) node$types[[1]]), "dtype")
    anchor <- if (!added$in_function && length(inputs) > 0) paste0("^", input_node(inputs[[1]]))
    arguments <- written_values(inputs, dtypes)
    written <- matched_weights(patch, added, edit, anchor)
    results <- write_fragment(patch, added, edit$fragment, arguments, "", anchor, written)
    results <- lapply(results, write_handle, patch, added, anchor)

    controls <- Filter(is_control_input, nodes[[index]]$input)
    nodes[[index]] <- new_node(
      edit$name, "IdentityN", c(field_of(results, "input"), controls),
      attrs = list(T = field_of(results, "dtype")), kinds = "list(type)"
    )
    if (added$in_function) {
      old <- output_labels(ops[[index]], length(results), patch$definitions)
      old_labels <- c(old_labels, paste0(edit$name, ":", old))
      new_labels <- c(new_labels, paste0(edit$name, ":output:", seq_along(results) - 1))
    }
  }
  relabel <- function(inputs) c(new_labels, inputs)[match(inputs, c(old_labels, inputs))]
  nodes <- lapply(c(nodes, added$all), function(node) {
    node$input <- as.character(relabel(node$input))
    node
  })
  list(nodes = nodes, relabel = relabel)
}
