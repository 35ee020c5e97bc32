// A site is a source node as R refers to it: a list of `graph` and `name`. `graph` is a function's
// name, or "" for the main graph.
#ifndef THAW_BRIDGE_BUILDING_SITES_H
#define THAW_BRIDGE_BUILDING_SITES_H

#include "bridge/scope.h"
#include "graph/source.h"

// Adds the node's `op`, its slot as `key`, and for each of its `inputs` the `tensor` and the
// `type`. `input_types` may be NULL if they are not known. The scope keeps the result.
MUST_USE Status site_to_r(Scope *scope, const Node *node, const Tensor *input_types, SEXP *site);

MUST_USE Status site_from_r(const Source *source, SEXP site, Node **node);

// "name:1", or NULL when memory runs out.
const char *tensor_name(Arena *arena, Value value);

// Calls an R function of one or two arguments. The scope keeps the result.
SEXP call_hook(Scope *scope, SEXP hook, SEXP first, SEXP second);

#endif
