// Turns fragments (R/graph-fragment.R) into source graphs. A graph borrows the closures and inner
// models of its fragment, so whatever holds the graph's model must hold the fragment too.
#ifndef THAW_BRIDGE_BUILDING_FRAGMENT_H
#define THAW_BRIDGE_BUILDING_FRAGMENT_H

#include "bridge/scope.h"
#include "graph/graph.h"

// The fields of one node. Those that it lacks are R's NULL, or C's for `slot`.
typedef struct {
  const char *name, *op, *slot;
  SEXP inputs, attrs, kinds, user, inner;
} NodeFields;

MUST_USE Status node_fields_from_r(SEXP list, NodeFields *spec);

// Adds one node, whose inputs are left to the caller.
MUST_USE Status fragment_add_node(Scope *scope, const NodeFields *spec, int32_t input_count,
                                  Graph *graph, Node **node);

// Adds a function, under a name that no file can hold.
MUST_USE Status fragment_to_function(Scope *scope, SEXP fragment, Module *module, Graph **function);

#endif
