#include "bridge/training/optimizer.h"

#include "bridge/model/model.h"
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

static Status find_name(const char *name, const char *const names[], int32_t count,
                        int32_t *index) {
  for (*index = 0; *index < count; ++*index) {
    if (text_equal(names[*index], name)) return OK;
  }
  return fail(ERROR_ARGUMENT, "An optimizer has no `%s`.", name);
}

// A field of the optimizer, which goes by the same name in R. One of its pointers is NULL.
typedef struct {
  const char *name;
  double *number;
  bool *flag;
} Setting;

#define NUMBER(owner, field)                                                                       \
  { #field, .number = &(owner)->field }
#define FLAG(owner, field)                                                                         \
  { #field, .flag = &(owner)->field }

static Status read_setting(const char *name, SEXP value, Optimizer *optimizer) {
  UpdateSettings *rule = &optimizer->settings;
  Clipping *clipping = &optimizer->clipping;
  // clang-format off
  const Setting settings[] = {
      NUMBER(rule, weight_decay), NUMBER(rule, momentum), NUMBER(rule, rho), NUMBER(rule, beta_1),
      NUMBER(rule, beta_2), NUMBER(rule, epsilon), FLAG(rule, nesterov),
      FLAG(rule, adaptive_epsilon), FLAG(rule, has_epsilon_outside_root),
      NUMBER(rule, schedule_decay), NUMBER(rule, learning_rate_power),
      NUMBER(rule, l1_regularization_strength), NUMBER(rule, l2_regularization_strength),
      NUMBER(rule, l2_shrinkage_regularization_strength), NUMBER(rule, beta),
      NUMBER(rule, warmup_steps), NUMBER(rule, beta_2_decay), NUMBER(rule, epsilon_1),
      NUMBER(rule, epsilon_2), NUMBER(rule, clip_threshold), NUMBER(rule, muon_a),
      NUMBER(rule, muon_b), NUMBER(rule, muon_c), NUMBER(rule, ns_steps), NUMBER(rule, rms_rate),
      NUMBER(rule, adam_lr_ratio), NUMBER(rule, adam_weight_decay),
      NUMBER(clipping, clipvalue), NUMBER(clipping, clipnorm), NUMBER(clipping, global_clipnorm),
      NUMBER(optimizer, initial_accumulator_value), NUMBER(optimizer, learning_rate),
      NUMBER(optimizer, gradient_accumulation_steps), FLAG(optimizer, use_ema),
      NUMBER(optimizer, ema_momentum), NUMBER(optimizer, ema_overwrite_frequency),
      FLAG(optimizer, leaves_other_rows), FLAG(optimizer, leaves_other_weights),
      FLAG(optimizer, squares_each_lookup), FLAG(optimizer, ema_starts_at_first_step),
      FLAG(optimizer, multiplies_product_for_each_weight), FLAG(optimizer, was_traced_twice)};
  // clang-format on
  for (size_t i = 0; i < COUNT_OF(settings); i++) {
    if (!text_equal(settings[i].name, name)) continue;
    if (settings[i].number != NULL) *settings[i].number = Rf_asReal(value);
    if (settings[i].flag != NULL) *settings[i].flag = Rf_asLogical(value) == TRUE;
    return OK;
  }
  return fail(ERROR_ARGUMENT, "An optimizer has no `%s`.", name);
}

static Status read_state(SEXP slots, OptimizerState *state) {
  SEXP names = Rf_getAttrib(slots, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
    int32_t slot;
    TRY(find_name(text_at(names, i), SLOT_NAMES, SLOT_COUNT, &slot));
    TRY(variable_from_r(VECTOR_ELT(slots, i), &state->slots[slot]));
  }
  return OK;
}

static Status read_schedule(Scope *scope, SEXP spec, Arena *arena, Optimizer *optimizer) {
  if (spec == R_NilValue) return OK;
  Model *model;
  TRY(model_from_r(list_element(spec, "native"), &model));
  optimizer->schedule = &model->source;
  return lasting_request_from_r(scope, model, spec, arena, &optimizer->schedule_request);
}

Status optimizer_from_r(Scope *scope, SEXP spec, Arena *arena, Optimizer *optimizer) {
  int32_t rule;
  TRY(find_name(text_at(list_element(spec, "rule"), 0), UPDATE_NAMES, UPDATE_COUNT, &rule));
  optimizer->rule = (UpdateRule)rule;
  SEXP settings = list_element(spec, "settings"), names = Rf_getAttrib(settings, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
    TRY(read_setting(text_at(names, i), VECTOR_ELT(settings, i), optimizer));
  }
  SEXP states = list_element(spec, "states"), product = list_element(spec, "momentum_product");
  TRY_ALLOC(optimizer->states = ARENA_NEW(arena, OptimizerState, LENGTH(states)));
  for (int32_t i = 0; i < LENGTH(states); i++) {
    TRY(read_state(VECTOR_ELT(states, i), &optimizer->states[i]));
  }
  if (product != R_NilValue) TRY(variable_from_r(product, &optimizer->momentum_product));
  TRY(variable_from_r(list_element(spec, "iterations"), &optimizer->iterations));
  return read_schedule(scope, list_element(spec, "schedule"), arena, optimizer);
}
