// The facts of one node's outputs, from those of its inputs.
#ifndef THAW_OPS_INDEPENDENCE_DERIVE_H
#define THAW_OPS_INDEPENDENCE_DERIVE_H

#include "ops/independence/facts.h"

typedef struct {
  int64_t batch_size; // UNKNOWN unless the graph is built for one.
  Arena *arena;       // For what facts point to.
  Arena *scratch;
} RowContext;

// For a node that has no bodies, and is not a parameter.
MUST_USE Status derive_rows(const RowContext *context, const Node *node, const RowFact *inputs,
                            RowFact *outputs);

// Adds to a fact what the graph says of the value, which may contradict it.
void settle_fact(RowFact *fact, Value value, int64_t batch_size);

#endif
