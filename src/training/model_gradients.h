// The gradients of one output of a model, for some of its inputs and variables.
#ifndef THAW_TRAINING_MODEL_GRADIENTS_H
#define THAW_TRAINING_MODEL_GRADIENTS_H

#include "lowering/lower.h"

typedef struct {
  const Source *source;
  Request request;      // Its first fetch is summed and differentiated.
  const int32_t *feeds; // Places among the request's.
  int32_t feed_count;
  Variable *const *variables; // They may be partitioned, but no part may come twice.
  int32_t variable_count;
} GradientRequest;

// Moves a tensor for each of the request's feeds. Gives a gradient for each of `feeds`, and then
// for each variable.
MUST_USE Status model_gradients(const GradientRequest *wanted, Tensor *inputs, Tensor *gradients);

#endif
