# TensorFlow's messages as lists, which src/bridge/formats/messages.c describes.

open_message <- function(message, type) {
  if (is.list(message)) message else .Call(c_message_open, type, message)
}

open_messages <- function(messages, type) lapply(messages, open_message, type)

close_message <- function(message, type) .Call(c_message_close, type, message)

# A bare graph is treated as a MetaGraph that has nothing else.
open_meta_graph <- function(bytes, container) {
  if (container == "GraphDef") list(graph_def = bytes) else open_message(bytes, "MetaGraphDef")
}

close_meta_graph <- function(meta, container, as_text = FALSE) {
  type <- if (container == "GraphDef") "GraphDef" else "MetaGraphDef"
  bytes <- close_message(if (container == "GraphDef") meta$graph_def else meta, type)
  if (as_text) .Call(c_message_text, type, bytes) else bytes
}

field_of <- function(messages, field) vapply(messages, function(x) c(x[[field]], "")[[1]], "")

# The entries of a NodeDef's `attr`. `kinds` are as in a fragment, but a `func` is a name.
attr_entries <- function(attrs, kinds) {
  is_function <- kinds == "func"
  values <- vector("list", length(attrs))
  values[!is_function] <- .Call(c_attr_messages, attrs[!is_function], unname(kinds[!is_function]))
  values[is_function] <- lapply(attrs[is_function], function(name) list(func = list(name = name)))
  unname(Map(function(key, value) list(key = key, value = value), names(attrs), values))
}

# `...` are attributes that hold one dtype.
new_node <- function(name, op, inputs = character(), ..., attrs = list(), kinds = character()) {
  entries <- attr_entries(c(list(...), attrs), c(rep("type", ...length()), kinds))
  list(name = name, op = op, input = as.character(inputs), attr = entries)
}

constant_node <- function(name, value, dtype) {
  new_node(name, "Const", dtype = dtype, attrs = list(value = value), kinds = "tensor")
}

# A Const that holds a variable's present value.
weight_node <- function(name, variable, axes = NULL, inputs = character()) {
  node <- new_node(name, "Const", inputs, dtype = variable$dtype)
  value <- list(tensor = .Call(c_variable_message, variable, axes))
  node$attr <- c(node$attr, list(list(key = "value", value = value)))
  node
}

# Replaces the AttrValue of each attribute in `keys` with `change(value)`.
change_attrs <- function(node, keys, change) {
  node$attr <- open_messages(node$attr, "AttrEntry")
  for (i in which(field_of(node$attr, "key") %in% keys)) {
    node$attr[[i]]$value <- change(open_message(node$attr[[i]]$value, "AttrValue"))
  }
  node
}

# An input is "node", "node:1" or "^node"; inside a function, an argument or "node:group:1".
input_node <- function(inputs) sub(":.*", "", sub("^\\^", "", inputs))

is_control_input <- function(inputs) startsWith(inputs, "^")

# How a function refers to an op's outputs, after the node's name: "values:0", "indices:0".
output_labels <- function(op, count, definitions = list()) {
  signature <- definitions[op][[1]] %||% stated_signature(op)$outputs
  groups <- if (length(signature$names) > 0) signature$names else "output"
  if (length(groups) == 1) {
    return(paste0(groups, ":", seq_len(count) - 1))
  }
  if (any(signature$repeats)) {
    abort_thaw("unsupported", "Can't write a changed {printable(op)} inside a function.", op = op)
  }
  paste0(groups, ":0")[seq_len(count)]
}

# Collects the nodes of a graph or a function, and keeps their names unique and valid.
new_node_list <- function(taken = character(), in_function = FALSE) {
  nodes <- new.env(parent = emptyenv())
  nodes$all <- list()
  nodes$in_function <- in_function
  nodes$taken <- utils::hashtab()
  for (name in taken) utils::sethash(nodes$taken, name, 0)
  nodes
}

reserve_name <- function(nodes, wanted) {
  wanted <- gsub("[^A-Za-z0-9_./-]", "_", wanted, useBytes = TRUE)
  wanted <- name <- sub("^([^A-Za-z0-9]|$)", "n\\1", wanted)
  while (!is.null(utils::gethash(nodes$taken, name))) {
    number <- utils::sethash(nodes$taken, wanted, utils::gethash(nodes$taken, wanted) + 1)
    name <- sprintf("%s_%.0f", wanted, number)
  }
  utils::sethash(nodes$taken, name, 0)
  name
}

# Adds a node under a name that is free, and gives that name.
append_node <- function(nodes, node) {
  force(node)
  node$name <- reserve_name(nodes, node$name)
  append_nodes(nodes, list(node))
  node$name
}

append_nodes <- function(nodes, more) {
  force(more)
  all <- nodes$all
  nodes$all <- NULL # So that the list grows in place.
  all[length(all) + seq_along(more)] <- more
  nodes$all <- all
}

# The file, opened down to its MetaGraph: `meta`, and for a SavedModel the whole `file`.
open_container <- function(model) {
  if (model$private$container != "SavedModel") {
    return(list(meta = open_meta_graph(model$private$bytes, model$private$container)))
  }
  file <- open_message(model$private$bytes, "SavedModel")
  meta <- file$meta_graphs[[model$private$meta_place]]
  list(file = file, meta = open_message(meta, "MetaGraphDef"))
}
