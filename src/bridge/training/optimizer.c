#include "bridge/training/optimizer.h"

#include "bridge/fields.h"
#include "bridge/model/requests.h"
#include "bridge/values.h"
#include "bridge/variables/variable.h"

static const char *const UPDATE_NAMES[UPDATE_COUNT] = {
    [UPDATE_SGD] = "sgd",           [UPDATE_RMSPROP] = "rmsprop",
    [UPDATE_ADAM] = "adam",         [UPDATE_ADAGRAD] = "adagrad",
    [UPDATE_ADADELTA] = "adadelta", [UPDATE_ADAMAX] = "adamax",
    [UPDATE_NADAM] = "nadam",       [UPDATE_FTRL] = "ftrl",
    [UPDATE_LION] = "lion",         [UPDATE_SCHEDULE_FREE] = "schedule_free",
    [UPDATE_LAMB] = "lamb",         [UPDATE_ADAFACTOR] = "adafactor",
    [UPDATE_MUON] = "muon"};

static const char *const SLOT_NAMES[SLOT_COUNT] = {[SLOT_MOMENTUM] = "momentum",
                                                   [SLOT_VELOCITY] = "velocity",
                                                   [SLOT_VELOCITY_HAT] = "velocity_hat",
                                                   [SLOT_AVERAGE_GRADIENT] = "average_gradient",
                                                   [SLOT_SQUARED_DELTA] = "squared_delta",
                                                   [SLOT_LINEAR] = "linear",
                                                   [SLOT_ROW_VELOCITY] = "row_velocity",
                                                   [SLOT_COLUMN_VELOCITY] = "column_velocity",
                                                   [SLOT_AVERAGE] = "average",
                                                   [SLOT_GRADIENT_SUM] = "gradient_sum"};

// The settings without which a rule's formula is incomplete.
static const char *const NEEDED_SETTINGS[UPDATE_COUNT] = {
    [UPDATE_SGD] = "momentum nesterov",
    [UPDATE_RMSPROP] = "rho momentum epsilon",
    [UPDATE_ADAM] = "beta_1 beta_2 epsilon",
    [UPDATE_ADAGRAD] = "initial_accumulator_value epsilon",
    [UPDATE_ADADELTA] = "rho epsilon",
    [UPDATE_ADAMAX] = "beta_1 beta_2 epsilon",
    [UPDATE_NADAM] = "beta_1 beta_2 epsilon schedule_decay",
    [UPDATE_FTRL] = ("learning_rate_power initial_accumulator_value l1_regularization_strength "
                     "l2_regularization_strength l2_shrinkage_regularization_strength beta"),
    [UPDATE_LION] = "beta_1 beta_2",
    [UPDATE_SCHEDULE_FREE] = "beta_1 beta_2 epsilon warmup_steps",
    [UPDATE_LAMB] = "beta_1 beta_2 epsilon",
    [UPDATE_ADAFACTOR] = "beta_2_decay epsilon_1 epsilon_2 clip_threshold",
    [UPDATE_MUON] = "beta_1 beta_2 epsilon momentum muon_a muon_b muon_c ns_steps",
};

#define RULE(name) OPTIONAL_MEMBER(&optimizer->settings, name)
#define CLIPPING(name) OPTIONAL_MEMBER(&optimizer->clipping, name)
#define OPTION(name) OPTIONAL_MEMBER(optimizer, name)
#define ALWAYS(name) MEMBER(optimizer, name)

static Status read_settings(SEXP settings, Optimizer *optimizer) {
  TRY(READ_FIELDS(settings, "optimizer", RULE(weight_decay), RULE(momentum), RULE(rho),
                  RULE(beta_1), RULE(beta_2), RULE(epsilon), RULE(nesterov), RULE(adaptive_epsilon),
                  RULE(has_epsilon_outside_root), RULE(schedule_decay), RULE(learning_rate_power),
                  RULE(l1_regularization_strength), RULE(l2_regularization_strength),
                  RULE(l2_shrinkage_regularization_strength), RULE(beta), RULE(warmup_steps),
                  RULE(beta_2_decay), RULE(epsilon_1), RULE(epsilon_2), RULE(clip_threshold),
                  RULE(muon_a), RULE(muon_b), RULE(muon_c), RULE(ns_steps), RULE(rms_rate),
                  RULE(adam_lr_ratio), RULE(adam_weight_decay), CLIPPING(clipvalue),
                  CLIPPING(clipnorm), CLIPPING(global_clipnorm), OPTION(initial_accumulator_value),
                  OPTION(gradient_accumulation_steps), OPTION(use_ema), OPTION(ema_momentum),
                  OPTION(ema_overwrite_frequency), ALWAYS(learning_rate), ALWAYS(leaves_other_rows),
                  ALWAYS(leaves_other_weights), ALWAYS(squares_each_lookup),
                  ALWAYS(ema_starts_at_first_step), ALWAYS(multiplies_product_for_each_weight),
                  ALWAYS(was_traced_twice)));
  return require_fields(settings, "optimizer", NEEDED_SETTINGS[optimizer->rule]);
}

static Status read_state(SEXP slots, OptimizerState *state) {
  SEXP names = Rf_getAttrib(slots, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
    int32_t slot;
    TRY(find_choice(text_at(names, i), "optimizer slot", SLOT_NAMES, SLOT_COUNT, &slot));
    TRY(variable_from_r(VECTOR_ELT(slots, i), &state->slots[slot]));
  }
  return OK;
}

Status optimizer_from_r(SEXP spec, Arena *arena, Optimizer *optimizer) {
  const char *rule;
  SEXP settings, schedule, iterations, momentum_product, states;
  int32_t choice;
  TRY(READ_FIELDS(spec, "optimizer", FIELD(rule), FIELD(settings), FIELD(schedule),
                  FIELD(iterations), FIELD(momentum_product), FIELD(states), R_FIELD(weights)));
  TRY(find_choice(rule, "update rule", UPDATE_NAMES, UPDATE_COUNT, &choice));
  optimizer->rule = (UpdateRule)choice;
  TRY(read_settings(settings, optimizer));
  TRY_ALLOC(optimizer->states = ARENA_NEW(arena, OptimizerState, LENGTH(states)));
  for (int32_t i = 0; i < LENGTH(states); i++) {
    TRY(read_state(VECTOR_ELT(states, i), &optimizer->states[i]));
  }
  if (momentum_product != R_NilValue) {
    TRY(variable_from_r(momentum_product, &optimizer->momentum_product));
  }
  TRY(variable_from_r(iterations, &optimizer->iterations));
  return subgraph_from_r(arena, schedule, &optimizer->schedule, &optimizer->schedule_request);
}
