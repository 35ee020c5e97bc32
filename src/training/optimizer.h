// Applies gradients to the variables that are trained.
#ifndef THAW_TRAINING_OPTIMIZER_H
#define THAW_TRAINING_OPTIMIZER_H

#include "lowering/lower.h"
#include "training/clipping.h"
#include "training/update_rules.h"

// A slot is NULL if it is not kept. One with no value gets its first when it is first needed.
typedef struct {
  Variable *slots[SLOT_COUNT];
} OptimizerState;

typedef struct {
  UpdateRule rule;
  UpdateSettings settings;
  Clipping clipping;
  double initial_accumulator_value; // Of the velocity. Other slots start at 0.

  double learning_rate;
  const Source *schedule; // If not NULL, it gives the rate, from the iterations as a float32.
  Request schedule_request;

  double gradient_accumulation_steps; // 0 for none.
  bool use_ema;
  double ema_momentum, ema_overwrite_frequency; // The second is 0 for never.

  // What a step does to the rows of a weight that its sparse gradient lacks. By default their
  // gradient is 0.
  bool leaves_other_rows;
  bool leaves_other_weights; // Their slots still decay.

  // Where Keras's generations differ. See docs/training.md.
  bool squares_each_lookup; // A row that repeats in a batch is squared before it is summed.
  bool ema_starts_at_first_step;
  bool multiplies_product_for_each_weight, was_traced_twice; // Keras 2's Nadam.

  Variable *iterations;       // An int64 scalar.
  Variable *momentum_product; // Nadam's float64 scalar, or NULL.
  OptimizerState *states;     // For each variable that is trained.
} Optimizer;

// Builds one step, given each variable's gradient. One that is zero is left alone. `settles` is a
// bool scalar: until a step in which it is true, embeddings may lag behind (backlog.h).
void optimizer_step(Builder *b, const Optimizer *optimizer, Gradient *gradients, int32_t count,
                    Value settles);

#endif
