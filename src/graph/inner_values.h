// Values inside the functions that a graph calls, such as a SavedModel's layers.
//
// One is named by the calls that lead to it, as in "call|inner_call|dense/Relu:0". To fetch it,
// each function on the way hands it out as one more output, so that nothing is computed twice.
#ifndef THAW_GRAPH_INNER_VALUES_H
#define THAW_GRAPH_INNER_VALUES_H

#include "graph/graph.h"

#define CALL_SEPARATOR '|'

// The function that a node runs exactly once, on its own inputs. NULL for any other node.
Graph *called_function(const Node *node);

// As graph_find_value(), but also for an inner value, which becomes an output of the outermost
// call. It can be fetched there, but not fed.
MUST_USE Status graph_find_fetch(Graph *graph, Span name, Value *value);

// The inner value that graph_find_fetch() handed out as this one. Any other value is itself.
Value innermost_value(Value value);

// What a call gives: the function's results, and then the inner values that were asked for.
static inline int64_t call_output_count(const Graph *function) {
  return function->exposed.count > 0 ? function->exposed.count : function->results.count;
}

#endif
