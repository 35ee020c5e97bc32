// The attributes of source nodes as R values, and back.
#ifndef THAW_BRIDGE_BUILDING_ATTRS_H
#define THAW_BRIDGE_BUILDING_ATTRS_H

#include "bridge/scope.h"
#include "graph/graph.h"

// Adds a function to the module, from its form in R.
typedef Status FunctionReader(Scope *scope, SEXP value, Module *module, Graph **function);

// Takes a named list and the kind of each element, as TensorFlow names it: "list(int)". A tensor
// has the dtype in the attribute `dtype`. `read_function` may be NULL if there are no functions.
MUST_USE Status attrs_from_r(Scope *scope, SEXP values, SEXP kinds, FunctionReader *read_function,
                             Node *node);

// A named list, which the scope keeps. An attribute that could not be read is NULL.
MUST_USE Status attrs_to_r(Scope *scope, const Node *node, SEXP *values);

#endif
