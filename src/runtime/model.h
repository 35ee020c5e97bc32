// A source, and the plans that its latest runs needed.
#ifndef THAW_RUNTIME_MODEL_H
#define THAW_RUNTIME_MODEL_H

#include "lowering/lower.h"

enum { CACHED_PLANS = 12 };

typedef struct CachedPlan CachedPlan;

typedef struct {
  Source source;
  CachedPlan *cache[CACHED_PLANS]; // The latest first.
} Model;

// A model whose source has an empty main graph.
MUST_USE Status model_create(Model **model);
void model_free(Model *model);

// Call after changing the source or its bindings.
void model_forget_plans(Model *model);

// Takes a tensor for each feed, which it may move, and gives one for each fetch.
MUST_USE Status model_run(Model *model, const Request *request, Tensor *inputs, Tensor *outputs);

#endif
