// A node that applies one model inside another.
#ifndef THAW_BRIDGE_BUILDING_INNER_MODEL_H
#define THAW_BRIDGE_BUILDING_INNER_MODEL_H

#include "bridge/scope.h"
#include "graph/graph.h"

// `inner` is a list of `model`, the tensors `feeds` and `fetches`, and the names of its `slots`.
// The node's inputs are a value for each feed, and then a variable for each slot.
MUST_USE Status inner_model_from_r(Scope *scope, SEXP inner, Node *node);

#endif
