// The native side of a model, behind an external pointer.
#ifndef THAW_BRIDGE_MODEL_MODEL_H
#define THAW_BRIDGE_MODEL_MODEL_H

#include "bridge/arrays/arrays.h"
#include "bridge/scope.h"
#include "runtime/model.h"

// An empty model, owned by a pointer that the scope keeps.
MUST_USE Status model_to_new_pointer(Scope *scope, Model **model, SEXP *pointer);
MUST_USE Status model_from_r(SEXP pointer, Model **model);

// From character vectors of names such as "node:1". Any of them may be NULL.
MUST_USE Status request_from_r(Scope *scope, const Model *model, SEXP feeds, SEXP fetches,
                               SEXP targets, Request *request);

// In R, ports are a list of `name`, `tensor`, `dtype` (NA if unknown) and `shape` (a list).
MUST_USE Status port_description(SEXP ports, R_xlen_t index, Tensor *description);
// The same for all of them, in memory of the scope's.
MUST_USE Status port_descriptions(Scope *scope, SEXP ports, Tensor **descriptions);

// Converts a value for each port, and checks its shape. The scope releases the tensors.
MUST_USE Status inputs_from_r(Scope *scope, SEXP ports, SEXP values, Tensor **inputs);

// What is the same in every run of a request. Its SEXPs are borrowed.
typedef struct {
  Model *model;
  Request request;
  Tensor *wanted; // Describes each feed.
  SEXP feed_names, fetch_names;
  Int64Form form;
} Run;

// From a list of `native`, `ports`, `fetches`, `targets`, `int64` and `mode`. It lives in `arena`.
MUST_USE Status run_from_r(Scope *scope, SEXP spec, Arena *arena, Run *run);

// Takes a list with a value for each feed. Gives a list with an array for each fetch, which the
// scope keeps; or NULL if an operator is unknown, so that R can report them all.
MUST_USE Status run_on_values(Scope *scope, const Run *run, SEXP values, SEXP *arrays);

#endif
