// Applies gradients to the variables that are trained.
#ifndef THAW_TRAINING_OPTIMIZER_H
#define THAW_TRAINING_OPTIMIZER_H

#include "training/descent.h"
#include "training/gradient.h"

typedef struct {
  double terms[DESCENT_TERM_COUNT];
  double initial_second; // The first moment starts at 0.
  bool looks_ahead;
  bool corrects_bias; // Adam's: the rate makes up for moments that started at 0.
  bool is_lazy;    // A sparse gradient changes only its own rows, even if the others would decay.
  Variable *steps; // An int64 scalar.
} Optimizer;

// Each is NULL if the optimizer does not keep it, and gets its first value when it is first needed.
typedef struct {
  Variable *first, *second;
} OptimizerState;

// Builds one step, given a state for each variable's gradient. One that is zero is left alone.
void optimizer_step(Builder *b, const Optimizer *optimizer, Gradient *gradients,
                    const OptimizerState *states, int32_t count);

#endif
