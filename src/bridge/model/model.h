// The native side of a model, behind an external pointer.
#ifndef THAW_BRIDGE_MODEL_MODEL_H
#define THAW_BRIDGE_MODEL_MODEL_H

#include "bridge/arrays/arrays.h"
#include "bridge/scope.h"
#include "runtime/model.h"

// An empty model, owned by a pointer that the scope keeps.
MUST_USE Status model_to_new_pointer(Scope *scope, Model **model, SEXP *pointer);
MUST_USE Status model_from_r(SEXP pointer, Model **model);

// From character vectors of names such as "node:1". Any of them may be NULL. The request lives in
// `arena`.
MUST_USE Status request_from_r(Arena *arena, const Model *model, SEXP feeds, SEXP fetches,
                               SEXP targets, Request *request);

// In R, ports are a list of `name`, `tensor`, `dtype` (NA if unknown) and `shape` (a list).
typedef struct {
  SEXP name, tensor;    // Character vectors, borrowed.
  Tensor *descriptions; // The dtype and shape of each.
} Ports;

MUST_USE Status ports_from_r(Arena *arena, SEXP list, Ports *ports);

// Converts a value for each port, and checks its shape. The scope releases the tensors.
MUST_USE Status inputs_from_r(Scope *scope, const Ports *ports, SEXP values, Tensor **inputs);

// What is the same in every run of a request. Its SEXPs are borrowed.
typedef struct {
  Model *model;
  Request request;
  Ports ports; // Those that are fed.
  SEXP fetch_names;
  Int64Form form;
} Run;

typedef struct {
  SEXP native, ports, fetches, targets, int64, mode;
} RunFields;

// The run lives in `arena`.
MUST_USE Status run_from_r(Arena *arena, const RunFields *spec, Run *run);

// Takes a list with a value for each feed. Gives a list with an array for each fetch, which the
// scope keeps; or NULL if an operator is unknown, so that R can report them all.
MUST_USE Status run_on_values(Scope *scope, const Run *run, SEXP values, SEXP *arrays);

#endif
