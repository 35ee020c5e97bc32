// Each optimizer's formula for one weight, as Keras has it.
#ifndef THAW_TRAINING_UPDATE_RULES_H
#define THAW_TRAINING_UPDATE_RULES_H

#include "training/descent.h"

typedef enum {
  UPDATE_SGD,
  UPDATE_RMSPROP,
  UPDATE_ADAM,
  UPDATE_ADAGRAD,
  UPDATE_ADADELTA,
  UPDATE_ADAMAX,
  UPDATE_NADAM,
  UPDATE_FTRL,
  UPDATE_LION,
  UPDATE_SCHEDULE_FREE,
  UPDATE_LAMB, // From here on, an element's update depends on the rest of its weight.
  UPDATE_ADAFACTOR,
  UPDATE_MUON,
  UPDATE_COUNT,
} UpdateRule;

// What an optimizer may keep for each weight. Which of them it has chooses a rule's variant.
typedef enum {
  SLOT_MOMENTUM,
  SLOT_VELOCITY,         // The squares of the gradients, averaged or summed. Adamax's norm.
  SLOT_VELOCITY_HAT,     // AMSGrad's largest velocity.
  SLOT_AVERAGE_GRADIENT, // Centered RMSprop's.
  SLOT_SQUARED_DELTA,    // Adadelta's.
  SLOT_LINEAR,           // FTRL's.
  SLOT_ROW_VELOCITY,     // Adafactor's means over the last axis,
  SLOT_COLUMN_VELOCITY,  // and over the one before it.
  SLOT_AVERAGE,          // Of the weight. This and the next are not the rule's.
  SLOT_GRADIENT_SUM,
  SLOT_COUNT,
} OptimizerSlot;

// Under Keras's names. Each rule reads only its own.
typedef struct {
  double weight_decay, momentum, rho, beta_1, beta_2, epsilon;
  bool nesterov, adaptive_epsilon;
  bool has_epsilon_outside_root; // In RMSprop and Adagrad.
  double schedule_decay;         // Nadam's.
  double learning_rate_power, l1_regularization_strength, l2_regularization_strength,
      l2_shrinkage_regularization_strength, beta;            // FTRL's.
  double warmup_steps;                                       // Schedule-free AdamW's.
  double beta_2_decay, epsilon_1, epsilon_2, clip_threshold; // Adafactor's.
  double muon_a, muon_b, muon_c, ns_steps, rms_rate, adam_lr_ratio, adam_weight_decay;
} UpdateSettings;

// One step of a rule. The values are scalars, and the numbers float64.
typedef struct {
  Builder *builder;
  UpdateRule rule;
  const UpdateSettings *settings;
  Value rate;
  Value number;           // Of the step, from 1.
  Value momentum_product; // Nadam's, up to and with this step.
  Value settles;          // As for optimizer_step().
  Descent descent;        // From update_descent(), for all weights.
} UpdateStep;

// Values, or the handles of their variables. A slot that is not kept has no node.
typedef struct {
  Value weight, slots[SLOT_COUNT];
} WeightState;

// The other two may have no node, and are then found from `sum`.
typedef struct {
  Value sum, square, magnitude;
} UpdateGradient;

static inline bool update_is_elementwise(UpdateRule rule) {
  return rule < UPDATE_LAMB;
}

// Replaces the values, which are all float32 or all float64, with those after the step.
void update_apply(const UpdateStep *step, WeightState *state, UpdateGradient gradient);

// The step in the terms of descent.h, and whether that is all of it for a weight with these slots.
Descent update_descent(const UpdateStep *step);
bool update_is_descent(const UpdateStep *step, const WeightState *state);

// Nadam's momentum in the step of that number.
Value nadam_momentum(const UpdateStep *step, Value number);

#endif
