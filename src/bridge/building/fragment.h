// Turns fragments, which R/fragment.R describes, into source graphs. A graph borrows the closures
// and inner models of its fragment, so whatever holds the graph's model must hold the fragment too.
#ifndef THAW_BRIDGE_BUILDING_FRAGMENT_H
#define THAW_BRIDGE_BUILDING_FRAGMENT_H

#include "bridge/scope.h"
#include "graph/graph.h"

// For R data that thaw cannot have made.
MUST_USE Status fail_fragment(void);

// Adds one node, whose inputs are left to the caller.
MUST_USE Status fragment_add_node(Scope *scope, SEXP spec, int32_t input_count, Graph *graph,
                                  Node **node);

// Adds a function, under a name that no file can hold.
MUST_USE Status fragment_to_function(Scope *scope, SEXP fragment, Module *module, Graph **function);

#endif
