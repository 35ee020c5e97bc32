// Requests that R states in one of its usual forms.
#ifndef THAW_BRIDGE_MODEL_REQUESTS_H
#define THAW_BRIDGE_MODEL_REQUESTS_H

#include "bridge/model/model.h"

// A request that is only for shape inference, and is never run.
typedef struct {
  const Source *source;
  Request request;
  Tensor *inputs; // Describe its feeds.
} Inference;

// `ports` are those that are fed.
MUST_USE Status inference_from_r(Scope *scope, SEXP native, SEXP ports, SEXP fetches,
                                 Inference *inference);

// From a list of `feeds` and `fetches`. The request lives in `arena`.
MUST_USE Status lasting_request_from_r(Scope *scope, const Model *model, SEXP spec, Arena *arena,
                                       Request *request);

#endif
