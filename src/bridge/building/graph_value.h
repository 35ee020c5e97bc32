// What R knows of a graph value: its type, a list of `dtype` and `shape`. A small constant adds its
// `constant`, a variable's handle its `variable`, and a list of tensors its `item_dtype`.
#ifndef THAW_BRIDGE_BUILDING_GRAPH_VALUE_H
#define THAW_BRIDGE_BUILDING_GRAPH_VALUE_H

#include "bridge/scope.h"

// The scope keeps the result.
MUST_USE Status type_to_r(Scope *scope, const Tensor *tensor, SEXP *type);
// Only the description.
MUST_USE Status type_from_r(SEXP type, Tensor *description);

#endif
