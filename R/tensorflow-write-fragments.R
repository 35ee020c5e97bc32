# Writes fragments (R/graph-fragment.R) as TensorFlow's nodes and functions.
#
# A written value is a list of `input`, by which nodes refer to it, and `dtype`. A variable's handle
# has the `variable` instead, until a node needs it.

# `slots` are the model's. With `freezes`, variables become constants.
new_graph_writer <- function(slots, freezes = FALSE, function_names = character()) {
  writer <- new.env(parent = emptyenv())
  writer$slots <- slots
  writer$freezes <- freezes
  writer$functions <- new_node_list(function_names)
  writer$handles <- utils::hashtab("address")
  writer$stateful <- list() # The `node` and `variable` of everything that must be restored.
  writer$initializers <- character()
  writer
}

# Writes the fragment's nodes, and gives its results. Nodes without inputs get the control input
# `anchor`, which keeps them in the frame of a TensorFlow 1 loop. `written` has, by slot, the
# variables that are already in the graph.
write_fragment <- function(writer, nodes, fragment, arguments, prefix = "", anchor = NULL,
                           written = list()) {
  values <- vector("list", length(fragment$nodes))
  at <- function(references) {
    references <- matrix(as.integer(references), nrow = 2)
    Map(function(node, output) values[[node]][[output]], references[1, ], references[2, ])
  }
  parameters <- matrix(as.integer(fragment$parameters), nrow = 2)[1, ]
  values[parameters] <- lapply(arguments, list)
  for (i in setdiff(seq_along(values), parameters)) {
    spec <- fragment$nodes[[i]]
    spec$name <- paste0(prefix, spec$name)
    values[[i]] <- if (!is.null(spec$slot)) {
      list(written[[spec$slot]] %||% list(variable = writer$slots[[spec$slot]]))
    } else if (!is.null(spec$inner)) {
      write_inner_model(writer, nodes, spec, at(spec$inputs))
    } else if (spec$op == "IsTraining") {
      write_learning_phase(nodes, anchor)
    } else if (spec$op == "AfterAssigning") {
      write_assignment(writer, nodes, spec, at(spec$inputs), anchor)
    } else if (spec$op == "KeyIndices") {
      write_lookup(writer, nodes, spec, at(spec$inputs), anchor)
    } else if (spec$op == "Require") {
      write_requirement(nodes, spec, at(spec$inputs), anchor)
    } else {
      write_op(writer, nodes, spec, at(spec$inputs), anchor)
    }
  }
  at(fragment$results)
}

# Each graph gets one bool input for the training mode, as in TensorFlow 1. It is false unless fed.
write_learning_phase <- function(nodes, anchor) {
  if (is.null(nodes$switch)) {
    off <- constant_node("keras_learning_phase/input", FALSE, "bool")
    off$input <- anchor
    off <- written_outputs(nodes, append_node(nodes, off), "Const", "bool")[[1]]
    node <- new_node(
      "keras_learning_phase", "PlaceholderWithDefault", off$input,
      dtype = "bool", attrs = list(shape = integer()), kinds = "shape"
    )
    nodes$switch <- written_outputs(nodes, append_node(nodes, node), node$op, "bool")
  }
  nodes$switch
}

# The inputs are the value that is passed on, a variable's handle, and its new value.
write_assignment <- function(writer, nodes, spec, inputs, anchor) {
  inputs <- lapply(inputs, write_handle, writer, nodes, anchor)
  assign <- append_node(nodes, new_node(
    paste0(spec$name, "/assign"), "AssignVariableOp", field_of(inputs[2:3], "input"),
    dtype = inputs[[3]]$dtype
  ))
  passed <- inputs[[1]]
  node <- new_node(spec$name, "Identity", c(passed$input, paste0("^", assign)), T = passed$dtype)
  written_outputs(nodes, append_node(nodes, node), "Identity", passed$dtype)
}

write_op <- function(writer, nodes, spec, inputs, anchor) {
  inputs <- lapply(inputs, write_handle, writer, nodes, anchor)
  if (!is.null(spec$user)) spec[c("attrs", "kinds")] <- state_attrs(spec$user)
  if (writer$freezes) {
    frozen <- freeze_op(nodes, spec, inputs, anchor)
    spec <- frozen$spec
    inputs <- frozen$inputs
  }
  dtypes <- field_of(spec$types, "dtype")
  for (i in which(spec$kinds == "func")) {
    arguments <- if (spec$op == "If") inputs[-1] else inputs
    spec$attrs[[i]] <- write_function(writer, spec$attrs[[i]], field_of(arguments, "dtype"))
  }
  if (spec$op == "While") dtypes <- field_of(inputs, "dtype")
  if (is.null(spec$user)) spec <- with_implied_attrs(spec, field_of(inputs, "dtype"), dtypes)
  inputs <- if (length(inputs) > 0) field_of(inputs, "input") else anchor
  node <- new_node(spec$name, spec$op, inputs, attrs = spec$attrs, kinds = spec$kinds)
  written_outputs(nodes, append_node(nodes, node), spec$op, dtypes)
}

# TensorFlow wants a node to state the dtypes and the numbers of its inputs and outputs.
with_implied_attrs <- function(spec, input_dtypes, output_dtypes) {
  signature <- stated_signature(spec$op)
  attrs <- as.list(spec$attrs)
  # The inputs come last, so that their actual dtypes override those that the builder recorded.
  sides <- list(list(signature$outputs, output_dtypes), list(signature, input_dtypes))
  for (side in sides) {
    arguments <- side[[1]]
    indices <- input_indices(arguments, length(side[[2]]))
    for (i in seq_along(arguments$names)) {
      dtypes <- side[[2]][indices %in% i]
      type <- arguments$types[[i]]
      # Where several lists have their own lengths, only the node itself can tell them.
      is_stated <- any(c(type, arguments$counts[[i]]) %in% names(spec$attrs))
      if (is_stated && sum(arguments$repeats) > 1 && arguments$repeats[[i]]) next
      if (signature$kinds[type] %in% "list(type)") attrs[[type]] <- dtypes
      if (signature$kinds[type] %in% "type" && length(dtypes) > 0) attrs[[type]] <- dtypes[[1]]
      if (!is.na(arguments$counts[[i]])) attrs[[arguments$counts[[i]]]] <- length(dtypes)
    }
  }
  kinds <- c(stats::setNames(as.character(spec$kinds), names(spec$attrs)), signature$kinds)
  spec[c("attrs", "kinds")] <- list(attrs, unname(kinds[as.character(names(attrs))]))
  spec
}

state_attrs <- function(user) {
  attrs <- lapply(Filter(Negate(is.null), as.list(user$state)), function(value) {
    is_plain_list <- is.list(value) && is.null(names(value)) && all(lengths(value) == 1)
    if (is_plain_list) unlist(value) %||% integer() else value
  })
  unfit <- names(attrs)[!vapply(attrs, is.atomic, NA)]
  if (length(unfit) > 0) {
    abort_thaw("unsupported", c(
      "Can't write user function {.code {printable(user$op)}} as a TensorFlow op.",
      x = "An attribute can't hold its state's {.field {printable(unfit)}}."
    ), op = user$op)
  }
  kinds <- vapply(attrs, natural_kind, "", USE.NAMES = FALSE)
  kinds[lengths(lapply(attrs, dim)) > 0] <- "tensor"
  list(attrs, kinds)
}

# Writes a variable's node on its first use. Any other value is given back unchanged.
write_handle <- function(value, writer, nodes, anchor) {
  variable <- value$variable
  if (is.null(variable)) {
    return(value)
  }
  if (writer$freezes) {
    name <- append_node(nodes, weight_node(variable$name, variable, inputs = anchor))
    return(written_outputs(nodes, name, "Const", variable$dtype)[[1]])
  }
  if (is.null(utils::gethash(writer$handles, variable))) {
    name <- reserve_name(nodes, variable$name)
    append_nodes(nodes, list(handle_node(name, variable)))
    utils::sethash(writer$handles, variable, list(input = paste0(name, ":0"), dtype = "resource"))
    note_stateful(writer, name, variable)
  }
  utils::gethash(writer$handles, variable)
}

handle_node <- function(name, variable) {
  attrs <- list(shape = variable$shape, shared_name = name)
  new_node(name, "VarHandleOp", dtype = variable$dtype, attrs = attrs, kinds = c("shape", "string"))
}

note_stateful <- function(writer, node, variable, is_reference = FALSE) {
  entry <- list(node = node, variable = variable, is_reference = is_reference)
  writer$stateful[[length(writer$stateful) + 1]] <- entry
}

# Replaces an op that reads a variable with the equivalent op for a constant.
freeze_op <- function(nodes, spec, inputs, anchor) {
  if (spec$op == "ReadVariableOp") {
    spec[c("op", "attrs", "kinds")] <- list("Identity", list(), character())
  } else if (spec$op == "ResourceGather") {
    axis <- spec$attrs$batch_dims %||% 0L
    node <- constant_node(paste0(spec$name, "/axis"), axis, "int32")
    node$input <- anchor
    inputs <- c(inputs, written_outputs(nodes, append_node(nodes, node), "Const", "int32"))
    spec[c("op", "attrs", "kinds")] <- list("GatherV2", list(batch_dims = axis), "int")
  } else if ("resource" %in% stated_signature(spec$op)$types) {
    abort_thaw("unsupported", "Can't write a {spec$op} that a converter added.", op = spec$op)
  }
  list(spec = spec, inputs = inputs)
}

# Adds a function to the library, and gives its name.
write_function <- function(writer, fragment, dtypes) {
  inputs <- sprintf("input_%d", seq_along(dtypes))
  nodes <- new_node_list(inputs, in_function = TRUE)
  arguments <- written_values(inputs, dtypes)
  results <- write_fragment(writer, nodes, fragment, arguments)
  name <- reserve_name(writer$functions, "body")
  definition <- function_definition(name, inputs, dtypes, nodes$all, results)
  append_nodes(writer$functions, list(definition))
  name
}

# `results` are written values.
function_definition <- function(name, inputs, dtypes, nodes, results) {
  outputs <- sprintf("output_%d", seq_along(results))
  signature <- list(
    name = name,
    input_arg = unname(Map(list, name = inputs, type = dtypes)),
    output_arg = unname(Map(list, name = outputs, type = field_of(results, "dtype"))),
    is_stateful = TRUE
  )
  returns <- unname(Map(list, key = outputs, value = field_of(results, "input")))
  list(signature = signature, node_def = nodes, ret = returns)
}
