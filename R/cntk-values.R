# A CNTK model's `values` have a row for each uid that a variable or a function's output has:
#
#   uid, name      the name may be empty, and need not be unique
#   node           the node that computes it, which a block's output shares with its body's
#   axes           0, 1 for a batch axis, or 2 for that and a sequence axis
#   steps          for a sequence, the node that marks which of its steps are there; otherwise NA
#   loop           the recurrence that it is inside, or NA
#   is_input, is_computed
#   takes_indices  it is a sparse input that can be given the places of its ones
#   is_described   the file states its shape, although it is computed
#
# src/cntk/import.h lists the nodes that there are beside each.

node_tensor <- function(node, suffix = "") paste0(node, suffix, ":0", recycle0 = TRUE)

# The rows for these tensors.
value_facts <- function(model, tensors) {
  values <- model$private$values
  lapply(values, `[`, match(substr(tensors, 1, nchar(tensors) - 2), values$uid))
}

# A port goes by its name, or by its uid if it has none or shares it.
cntk_ports <- function(model, uids) {
  found <- lapply(model$private$values, `[`, match(unique(uids), model$private$values$uid))
  is_shared <- found$name %in% c("", found$name[duplicated(found$name)], found$uid)
  new_ports(replace(found$name, is_shared, found$uid[is_shared]), node_tensor(found$node))
}

# The tensors, and the steps of those that are sequences.
with_steps <- function(model, tensors) {
  steps <- value_facts(model, tensors)$steps
  c(tensors, node_tensor(unique(steps[!is.na(steps)])))
}

reached_nodes <- function(model, fed, fetched) {
  feeds <- with_steps(model, fed)
  nodes <- .Call(c_model_reachable, model_native(model), feeds, with_steps(model, fetched), NULL)
  nodes$name[nodes$graph == ""]
}

# Those of `inputs` that `fetched` needs besides `fed`, if only for the lengths of their sequences.
needed_cntk_inputs <- function(model, inputs, fetched, fed = character()) {
  reached <- reached_nodes(model, fed, fetched)
  facts <- value_facts(model, inputs$tensor)
  is_read <- facts$node %in% reached
  lacking <- setdiff(intersect(facts$steps, reached), facts$steps[is_read])
  select_ports(inputs, sort(c(which(is_read), match(lacking, facts$steps))))
}
