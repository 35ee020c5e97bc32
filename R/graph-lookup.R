# The builder's own operators for categories and for checks (src/lowering/built_nodes.h).

# The index of each of `keys` in the constant vector `known`, from 0, or -1. It is int64.
key_indices <- function(keys, known) add_node(list(op = "KeyIndices"), list(keys, known))[[1]]

# `x`, in a run where all of `condition` is true. Any other run that needs it stops with `message`.
requiring <- function(x, condition, message) {
  spec <- list(op = "Require", attrs = list(message = message), kinds = "string")
  add_node(spec, list(x, condition))[[1]]
}
