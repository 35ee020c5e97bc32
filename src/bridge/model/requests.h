// Requests that R states in one of its usual forms.
#ifndef THAW_BRIDGE_MODEL_REQUESTS_H
#define THAW_BRIDGE_MODEL_REQUESTS_H

#include "bridge/model/model.h"

// A request that is only for shape inference, and is never run.
typedef struct {
  const Source *source;
  Request request;
  Tensor *inputs; // The dtype and shape of each feed. The scope releases any data that they get.
} Inference;

// `ports` are those that are fed.
MUST_USE Status inference_from_r(Scope *scope, SEXP native, SEXP ports, SEXP fetches,
                                 Inference *inference);

// As infer_shapes() and infer_graph(), with results that last as long as the scope.
MUST_USE Status inference_shapes(Scope *scope, const Inference *inference, Observer *observer,
                                 Tensor **outputs);
MUST_USE Status inference_graph(Scope *scope, const Inference *inference, Observer *observer,
                                Graph **graph);

// From a list with a `native` model, `feeds` and `fetches`, or from NULL for none. The request
// lives in `arena`.
MUST_USE Status subgraph_from_r(Arena *arena, SEXP spec, const Source **source, Request *request);

#endif
