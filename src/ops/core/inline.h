// Copies of core nodes and graphs, built again so that they learn from their new inputs.
#ifndef THAW_OPS_CORE_INLINE_H
#define THAW_OPS_CORE_INLINE_H

#include "ops/core/builder.h"

// Builds a copy of a core graph, given a value for each parameter, captures included.
void inline_graph(Builder *b, const Graph *graph, const Value *arguments, Value *results);
// Builds a copy of one core node on other inputs.
void inline_node(Builder *b, const Node *node, const Value *inputs, Value *results);

#endif
