// What R knows of a graph value: its type, a list of `dtype` and `shape`. A small constant adds its
// `constant`, a variable's handle its `variable`, a list of tensors its `item_dtype`, and a partly
// known shape its `sizes`.
#ifndef THAW_BRIDGE_BUILDING_TYPES_H
#define THAW_BRIDGE_BUILDING_TYPES_H

#include "bridge/scope.h"

// The scope keeps the result.
MUST_USE Status type_to_r(Scope *scope, const Tensor *tensor, SEXP *type);
// Sets the `sizes` of a type that type_to_r() made.
void type_set_sizes(SEXP type, const Shape *sizes);

typedef struct {
  Tensor description;
  SEXP constant, variable, sizes; // Each may be R's NULL.
} ValueType;

MUST_USE Status value_type_from_r(SEXP list, ValueType *type);
// Only the dtype and shape.
MUST_USE Status type_from_r(SEXP type, Tensor *description);

#endif
