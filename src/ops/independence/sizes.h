// Arithmetic on shapes, followed element by element, so that a size that is computed from the
// batch's is known for what it is.
#ifndef THAW_OPS_INDEPENDENCE_SIZES_H
#define THAW_OPS_INDEPENDENCE_SIZES_H

#include "ops/independence/facts.h"

// Sets the facts of a node's outputs, if they are sizes that can be followed. Those last as long as
// `arena`.
MUST_USE Status derive_sizes(const RowCall *rows, Arena *arena);

// Gives `tensor` the value's elements in a batch of one row, if they are all known. Otherwise it is
// only a description.
MUST_USE Status fact_to_tensor(const RowFact *fact, Tensor *tensor);

#endif
