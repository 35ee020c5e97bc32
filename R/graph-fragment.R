# A fragment is a graph in TensorFlow's vocabulary, as plain R data that a model can keep and save.
# It is a list of `version`, `nodes`, `parameters` and `results`. A node is a list of:
#
#   name, op       strings
#   inputs         references: for each, the index of an earlier node and of its output, from 1
#   attrs, kinds   attributes, and the kind of each as TensorFlow names it. A `func` is a fragment
#   types          the `dtype` and `shape` of each output
#   slot           in a VarHandleOp, the model's slot that holds the variable
#   user           in a user function, its closures, outputs and state (R/graph-user-function.R)
#   inner          in a call to another model, that model and its ports (R/model-build.R)
#
# `parameters` and `results` are references too. The bodies of loops and branches hold no
# variables: they get them as parameters.

fragment_version <- 1L

# The fragments that a loop or a branch runs.
bodies_of <- function(node) unname(node$attrs[node$kinds == "func"])

# The slot of a variable that no file declares. A node's name cannot contain ":", so they never
# clash.
variable_slot <- function(number) sprintf("variable:%.0f", number)

# A tensor is named "node:0" for a node's first output. The node's name alone means the same.
as_tensor_name <- function(name) {
  paste0(name, ifelse(grepl(":[0-9]+$", name, useBytes = TRUE), "", ":0"))
}

node_of <- function(tensors) sub(":[0-9]+$", "", tensors)

# Identifies a value. All handles of one variable have the same key.
value_key <- function(value) {
  variable <- .subset2(value, "type")$variable
  if (is.null(variable)) value else variable
}

# The `nodes` that `results` need, each after its inputs, and the `leaves` where the walk stopped.
# It does not recurse, as a graph can be deeper than R's stack.
walk_values <- function(results, is_leaf) {
  progress <- utils::hashtab("address")
  nodes <- leaves <- list()
  stack <- rev(results)
  top <- length(stack)
  while (top > 0) {
    value <- stack[[top]]
    node <- .subset2(value, "node")
    key <- if (is_leaf(node)) value_key(value) else node
    state <- utils::gethash(progress, key, "new")
    if (state == "new" && identical(key, node)) {
      utils::sethash(progress, key, "open")
      top <- top + length(node$inputs)
      stack[top + 1 - seq_along(node$inputs)] <- node$inputs
      next
    }
    if (state == "new") leaves[[length(leaves) + 1]] <- value
    if (state == "open") nodes[[length(nodes) + 1]] <- node
    utils::sethash(progress, key, "done")
    top <- top - 1
  }
  list(nodes = nodes, leaves = leaves)
}

is_leaf_node <- function(node) node$role != "op"

# Those of `values` that are not among `others`, each once.
values_without <- function(values, others = list()) {
  seen <- utils::hashtab("address")
  is_new <- function(value) {
    found <- utils::gethash(seen, value_key(value), FALSE)
    utils::sethash(seen, value_key(value), TRUE)
    !found
  }
  lapply(others, is_new)
  values[vapply(values, is_new, NA)]
}

# `parameters` and `handles` must cover the walk's leaves. `slots` has a name for each handle.
new_fragment <- function(walk, results, parameters, handles = list(), slots = character()) {
  leaves <- c(parameters, handles)
  indices <- utils::hashtab("address")
  for (i in seq_along(leaves)) utils::sethash(indices, value_key(leaves[[i]]), i)
  for (i in seq_along(walk$nodes)) utils::sethash(indices, walk$nodes[[i]], length(leaves) + i)
  refer <- function(values) {
    references <- rep.int(1L, 2 * length(values))
    for (i in seq_along(values)) {
      value <- values[[i]]
      leaf <- utils::gethash(indices, value_key(value))
      references[[2 * i - 1]] <- leaf %||% utils::gethash(indices, .subset2(value, "node"))
      if (is.null(leaf)) references[[2 * i]] <- .subset2(value, "index")
    }
    references
  }
  nodes <- c(
    lapply(parameters, function(x) leaf_node(placeholder_spec(x$type, x$node$spec$name), x)),
    Map(handles, slots, f = function(x, slot) {
      leaf_node(c(x$node$spec[c("op", "name")], slot = slot), x)
    }),
    lapply(walk$nodes, function(node) c(node$spec, list(inputs = refer(node$inputs))))
  )
  is_named <- c(rep(TRUE, length(leaves)), vapply(walk$nodes, `[[`, NA, "is_named"))
  list(
    version = fragment_version,
    nodes = with_unique_names(unname(nodes), is_named),
    parameters = refer(parameters),
    results = refer(results)
  )
}

leaf_node <- function(spec, value) {
  c(spec, list(types = list(list(dtype = value$dtype, shape = value$shape))))
}

# Where names clash, one that was set explicitly is kept, and otherwise the earliest.
with_unique_names <- function(nodes, is_named) {
  names <- vapply(nodes, `[[`, "", "name")
  unique <- names
  order <- c(which(is_named), which(!is_named))
  unique[order] <- make.unique(names[order], sep = "_")
  for (i in which(unique != names)) nodes[[i]]$name <- unique[[i]]
  nodes
}

# Gives the `fragment` that computes `results`, and its `parameters`. Every leaf that is not a
# variable must pass `is_parameter()`. `slot_of()` gives each variable's slot. Any `parameters` that
# are given come first, even if unused.
values_to_fragment <- function(results, is_parameter, slot_of, parameters = list()) {
  walk <- walk_values(results, is_leaf_node)
  is_handle <- vapply(walk$leaves, function(value) value$node$role == "variable", NA)
  found <- values_without(walk$leaves[!is_handle], parameters)
  parameters <- c(parameters, found[order(vapply(found, function(value) value$node$serial, 0))])
  for (stray in Filter(Negate(is_parameter), parameters)) {
    problem <- "The graph value {.code {printable(stray$name)}} can't be used here."
    reason <- "It belongs to another model, callback, converter or loop."
    abort_thaw("argument", c(problem, i = reason), node = stray$name)
  }
  handles <- walk$leaves[is_handle]
  slots <- vapply(handles, function(value) slot_of(value$type$variable), "")
  list(fragment = new_fragment(walk, results, parameters, handles, slots), parameters = parameters)
}

# The part of a built model's fragment between the tensors `feeds` and `fetches`.
cut_fragment <- function(fragment, feeds, fetches) {
  names <- vapply(fragment$nodes, `[[`, "", "name")
  refer <- function(tensors) {
    rbind(match(node_of(tensors), names), as.integer(sub(".*:", "", tensors)) + 1L)
  }
  # Each feed becomes a parameter of its own, ahead of the other nodes.
  feeds <- refer(feeds)
  count <- ncol(feeds)
  redirect <- function(references) {
    references <- matrix(as.integer(references), nrow = 2)
    feed <- match(paste(references[1, ], references[2, ]), paste(feeds[1, ], feeds[2, ]))
    references[1, ] <- references[1, ] + count
    references[, !is.na(feed)] <- rbind(feed, 1L)[, !is.na(feed)]
    references
  }
  parameters <- rbind(seq_len(count), rep(1L, count))
  nodes <- c(rep(list(list()), count), fragment$nodes)
  for (i in seq_along(nodes)) nodes[[i]]$inputs <- redirect(nodes[[i]]$inputs)
  prune_fragment(nodes, parameters, redirect(refer(fetches)))
}

# Leaves out the nodes that no result needs. References are matrices here, with a column for each.
prune_fragment <- function(nodes, parameters, results) {
  is_needed <- seq_along(nodes) %in% c(parameters[1, ], results[1, ])
  for (i in rev(seq_along(nodes))) if (is_needed[[i]]) is_needed[nodes[[i]]$inputs[1, ]] <- TRUE
  indices <- cumsum(is_needed)
  renumber <- function(references) rbind(indices[references[1, ]], references[2, ])
  nodes <- nodes[is_needed]
  for (i in seq_along(nodes)) nodes[[i]]$inputs <- renumber(nodes[[i]]$inputs)
  list(nodes = nodes, parameters = renumber(parameters), results = renumber(results))
}
