# Writes a model that apply_model() put inside another, as nodes of the outer graph.

write_inner_model <- function(writer, nodes, spec, operands) {
  inner <- spec$inner
  model <- inner$model
  is_fed <- seq_along(operands) <= length(inner$feeds)
  slots <- stats::setNames(lapply(operands[!is_fed], `[[`, "variable"), inner$slots)
  has_tensorflow_ops <- !is.null(model$fragment) || inherits(model, "thaw_tensorflow_model")
  if (nodes$in_function || writer$freezes || !has_tensorflow_ops) {
    abort_thaw("unsupported", c(
      "Can't write this {model$format} model as a part of a TensorFlow graph.",
      i = "It must be made of TensorFlow's ops, and be in no loop, branch or converter.",
      i = "{.fn saveRDS} keeps any model."
    ))
  }
  feeds <- stats::setNames(operands[is_fed], inner$feeds)
  prefix <- paste0(reserve_name(nodes, "model"), "/")
  if (!is.null(model$fragment)) {
    outer_slots <- writer$slots
    on.exit(writer$slots <- outer_slots)
    writer$slots <- slots
    fragment <- cut_fragment(model$fragment, inner$feeds, inner$fetches)
    return(write_fragment(writer, nodes, fragment, unname(feeds), prefix))
  }
  if (any(is_inner_tensor(model, inner$fetches))) {
    abort_thaw("unsupported", c(
      "Can't write an inner model whose output is a node inside a SavedModel's function.",
      i = "{.fn saveRDS} keeps any model."
    ))
  }
  feeds <- field_of(feeds, "input")
  fetched <- copy_graph(writer, nodes, model, slots, feeds, inner$fetches, prefix)
  # Any further ones are loss terms and masks, which nothing in the graph uses.
  written_values(fetched, field_of(spec$types, "dtype")[seq_along(fetched)])
}

# Copies the nodes that `fetches` need, and gives the fetches' new names. `feeds` are the outer
# graph's tensors, named by the inner ones that they replace.
copy_graph <- function(writer, nodes, model, slots, feeds, fetches, prefix) {
  graph <- patched_graph(model, open_container(model)$meta, slots)
  swapped_calls <- model$private$swapped_calls
  if (isTRUE(model$has_training_form)) graph <- with_training_branches(graph, swapped_calls)
  if (length(swapped_calls) > 0) {
    feeds[[paste0(inner_learning_phase, ":0")]] <- write_learning_phase(nodes, NULL)[[1]]$input
  }
  rename <- function(inputs) {
    is_control <- is_control_input(inputs)
    renamed <- paste0(ifelse(is_control, "^", ""), prefix, sub("^\\^", "", inputs), recycle0 = TRUE)
    fed <- feeds[ifelse(is_control, paste0(input_node(inputs), ":0"), as_tensor_name(inputs))]
    as.character(ifelse(is.na(fed), renamed, ifelse(is_control, paste0("^", input_node(fed)), fed)))
  }
  copy_node <- node_copier(writer, graph$library$`function`)
  # Also copy the updates of a TensorFlow 1 graph's moving averages, on which no output depends.
  updates <- model$private$statistic_updates
  needed <- field_of(nodes_to_copy(graph$node, fetches, names(feeds)), "name")
  wanted <- c(fetches, updates$write[updates$measure %in% needed])
  for (node in nodes_to_copy(graph$node, wanted, names(feeds))) {
    slot <- node$name
    node <- copy_node(node)
    node$name <- paste0(prefix, slot)
    node$input <- rename(node$input)
    append_nodes(nodes, list(rename_state(writer, nodes, node, slots, slot, prefix)))
  }
  rename(fetches)
}

# A temporary name for the outer graph's learning phase. It is not a valid node name, so it cannot
# clash.
inner_learning_phase <- "<is training>"

# A SavedModel finds its training functions through its object graph, which is not copied. So each
# call that has one becomes an If between the two functions.
with_training_branches <- function(graph, swapped_calls) {
  functions <- graph$library$`function`
  for (swapped in swapped_calls) {
    index <- match(swapped$node, field_of(graph$node, "name"))
    node <- graph$node[[index]]
    if (!endsWith(node$op, "PartitionedCall")) next
    called <- swapped$called
    trace <- swapped$trace
    dtypes <- c(called$inputs$dtype, trace$inputs$dtype)
    is_trace <- seq_along(dtypes) > length(called$inputs$dtype)
    branches <- list(
      then_branch = branch_function(node, trace, dtypes, is_trace, swapped$results),
      else_branch = branch_function(node, called, dtypes, !is_trace, seq_along(swapped$results))
    )
    functions <- c(functions, unname(branches))
    is_control <- is_control_input(node$input)
    attrs <- lapply(branches, function(branch) branch$signature$name)
    graph$node[[index]] <- new_node(
      node$name, "If",
      c(inner_learning_phase, node$input[!is_control], swapped$arguments, node$input[is_control]),
      Tcond = "bool", attrs = c(attrs, list(Tin = dtypes, Tout = called$outputs$dtype)),
      kinds = c("func", "func", "list(type)", "list(type)")
    )
  }
  graph$library$`function` <- functions
  graph
}

# A function that takes `dtypes`, hands those that `are_used` to `callee`, and gives its `results`.
branch_function <- function(node, callee, dtypes, are_used, results) {
  inputs <- sprintf("input_%d", seq_along(dtypes))
  given <- callee$outputs$dtype
  call <- new_node(
    "call", "StatefulPartitionedCall", inputs[are_used],
    attrs = list(f = callee$name, Tin = dtypes[are_used], Tout = given),
    kinds = c("func", "list(type)", "list(type)")
  )
  values <- written_values(sprintf("call:output:%d", results - 1L), given[results])
  function_definition(paste0(callee$name, "_", node$name), inputs, dtypes, list(call), values)
}

nodes_to_copy <- function(nodes, fetches, fed) {
  names <- field_of(nodes, "name")
  inputs <- lapply(nodes, function(node) {
    tensors <- as_tensor_name(sub("^\\^", "", node$input))
    input_node(tensors[!tensors %in% fed])
  })
  users <- factor(rep(seq_along(nodes), lengths(inputs)), seq_along(nodes))
  sources <- split(match(unlist(inputs), names), users)
  is_needed <- logical(length(nodes))
  frontier <- match(input_node(setdiff(fetches, fed)), names)
  while (length(frontier) > 0) {
    is_needed[frontier] <- TRUE
    frontier <- unique(unlist(sources[frontier]))
    frontier <- frontier[!is_needed[frontier]]
  }
  nodes[is_needed]
}

# Gives the node's variable, table or loop frame a unique name, and arranges for its contents to be
# restored.
rename_state <- function(writer, nodes, node, slots, slot, prefix) {
  if (node$op %in% c("Enter", "RefEnter")) {
    return(change_attrs(node, "frame_name", function(old) list(s = c(charToRaw(prefix), old$s))))
  }
  keys <- slots[paste0(slot, "/keys")][[1]]
  if (grepl("HashTable", node$op, fixed = TRUE) && !is.null(keys)) {
    write_table_contents(writer, nodes, node, keys, slots[[paste0(slot, "/values")]])
  } else if (node$op %in% c("VarHandleOp", "VariableV2", "Variable")) {
    note_stateful(writer, node$name, slots[[slot]], is_reference = node$op != "VarHandleOp")
  } else {
    return(node)
  }
  node$attr <- node$attr[field_of(node$attr, "key") != "shared_name"]
  node$attr <- c(node$attr, attr_entries(list(shared_name = node$name), "string"))
  node
}

# A table is filled from constants, so that it needs none of the inner model's assets.
write_table_contents <- function(writer, nodes, table, keys, values) {
  add <- function(variable) append_node(nodes, weight_node(paste0(table$name, "/init"), variable))
  import <- new_node(
    paste0(table$name, "/import"),
    if (endsWith(table$op, "V2")) "LookupTableImportV2" else "LookupTableImport",
    c(table$name, add(keys), add(values)),
    Tin = keys$dtype, Tout = values$dtype
  )
  writer$initializers <- c(writer$initializers, append_node(nodes, import))
}

function_attrs <- c("f", "cond", "body", "then_branch", "else_branch", "branches")

# Gives a function that copies a node, and under new names, the functions that it calls.
node_copier <- function(writer, functions) {
  names <- field_of(lapply(functions, function(x) open_message(x$signature, "OpDef")), "name")
  copies <- utils::hashtab()
  copy_function <- function(name) {
    if (is.null(utils::gethash(copies, name))) {
      definition <- functions[[match(name, names)]]
      definition$signature <- open_message(definition$signature, "OpDef")
      definition$signature$name <- reserve_name(writer$functions, name)
      utils::sethash(copies, name, definition$signature$name)
      # These attributes refer to variants for other hardware and for gradients, which are not
      # copied.
      definition$attr <- NULL
      definition$node_def <- lapply(definition$node_def, copy_node)
      append_nodes(writer$functions, list(definition))
    }
    utils::gethash(copies, name)
  }
  copy_call <- function(call) `[[<-`(call, "name", copy_function(call$name))
  copy_calls <- function(value) {
    if (!is.null(value$func)) value$func <- copy_call(open_message(value$func, "NameAttrList"))
    if (!is.null(value$list)) {
      value$list <- open_message(value$list, "AttrList")
      value$list$func <- lapply(open_messages(value$list$func, "NameAttrList"), copy_call)
    }
    value
  }
  copy_node <- function(node) {
    node <- change_attrs(node, function_attrs, copy_calls)
    node$attr <- node$attr[!startsWith(field_of(node$attr, "key"), "_")]
    if (node$op %in% names) node$op <- copy_function(node$op)
    node
  }
  copy_node
}
