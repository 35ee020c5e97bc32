// The gradients of one output of a model, for some of its inputs, inner values and variables.
#ifndef THAW_TRAINING_MODEL_GRADIENTS_H
#define THAW_TRAINING_MODEL_GRADIENTS_H

#include "lowering/lower.h"

typedef struct {
  const Source *source;
  // Its first fetch is summed and differentiated, and the next `inner_count` are varied.
  Request request;
  int32_t inner_count;
  int64_t unit;         // The index on the first fetch's last axis to keep to, or NOT_FOUND.
  bool may_sum_softmax; // Whose gradient is 0.
  const int32_t *feeds; // Indices among the request's.
  int32_t feed_count;
  Variable *const *variables; // They may be partitioned, but no part may come twice.
  int32_t variable_count;
} GradientRequest;

static inline int32_t gradient_result_count(const GradientRequest *wanted) {
  return wanted->feed_count + wanted->request.fetch_count - 1 + wanted->variable_count;
}

// Moves a tensor for each of the request's feeds. Gives a gradient for each of `feeds`, each varied
// fetch and each variable, and then the values of the remaining fetches.
MUST_USE Status model_gradients(const GradientRequest *wanted, Tensor *inputs, Tensor *gradients);

#endif
