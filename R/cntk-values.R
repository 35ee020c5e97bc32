# A CNTK model's `values` have a row for each uid that a variable or a function's output has:
#
#   uid, name      the name may be empty, and need not be unique
#   node           the node that computes it, which a block's output shares with its body's
#   axes           0, 1 for a batch axis, or 2 for that and a sequence axis
#   steps          for a sequence, the node of its mask; otherwise NA
#   loop           the recurrence that it is inside, or NA
#   is_input, is_computed
#   takes_indices  it is a sparse input that can be fed the indices of its ones
#   is_described   the file states its shape, although it is computed
#
# src/cntk/import.h lists the auxiliary nodes that each value has.

node_tensor <- function(node, suffix = "") paste0(node, suffix, ":0", recycle0 = TRUE)

# The rows of `values` for these tensors.
value_facts <- function(model, tensors) {
  values <- model$private$values
  lapply(values, `[`, match(node_of(tensors), values$uid))
}

# A port for each of the `values`, with its layout.
value_layouts <- function(values) {
  where <- function(holds, tensors) replace(tensors, !holds, NA)
  new_ports(
    values$uid, node_tensor(values$uid),
    dynamic_axes = values$axes,
    mask = where(!is.na(values$steps), node_tensor(values$steps)),
    padded = where(values$axes == 2, node_tensor(values$node, "/padded")),
    indices = where(values$takes_indices, node_tensor(values$node, "/indices"))
  )
}

# A port has its value's name if that is unique, and otherwise its uid.
cntk_ports <- function(model, uids) {
  values <- model$private$values
  found <- lapply(values, `[`, match(unique(uids), values$uid))
  is_shared <- found$name %in% c("", found$name[duplicated(found$name)], found$uid)
  names <- replace(found$name, is_shared, found$uid[is_shared])
  with_layout(new_ports(names, node_tensor(found$node)), model)
}

# `predictions` are the uids of what the network predicts, as src/cntk/predictions.h finds them.
mark_losses <- function(model, predictions) {
  predicted <- cntk_ports(model, predictions)
  are_outputs <- all(predicted$tensor %in% model$outputs$tensor)
  model$outputs$is_loss <- !are_outputs | !model$outputs$tensor %in% predicted$tensor
  model$scored_ports <- if (!are_outputs) predicted
}
