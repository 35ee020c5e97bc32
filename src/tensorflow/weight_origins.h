// Follows a frozen graph's constants to the layers that use them, inside loops, branches and calls.
#ifndef THAW_TENSORFLOW_WEIGHT_ORIGINS_H
#define THAW_TENSORFLOW_WEIGHT_ORIGINS_H

#include "graph/pattern.h"

// The value of a Const node, or else NULL.
const Literal *constant_literal(const Node *node);

// Origins for pattern_match() that also look through `Enter` and `Switch`.
MUST_USE Status trace_weights(const Graph *graph, const Value *cuts, int32_t cut_count,
                              Arena *arena, Value **origins);

// Extends a function's origins to the constants that `caller` gives it, which lie in another graph.
MUST_USE Status trace_arguments(const Node *caller, const Value *caller_origins,
                                const Graph *function, Arena *arena, Value *origins);

#endif
