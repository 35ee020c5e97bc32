#include "training/update_rules.h"

#include <math.h>

#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/matmul.h"
#include "ops/math/reduce.h"

// Arithmetic -------------------------------------------------------------------------------------

static Value number(Builder *b, double x) {
  return op_scalar(b, DTYPE_FLOAT64, x);
}

// These two take a scalar of any dtype.
static Value scaled(Builder *b, Value x, Value scalar) {
  return op_multiply(b, x, op_cast(b, scalar, value_dtype(x)));
}

static Value divided(Builder *b, Value x, Value scalar) {
  return op_divide(b, x, op_cast(b, scalar, value_dtype(x)));
}

static Value blend(Builder *b, Value old, Value fresh, Value decay) {
  return op_add(b, scaled(b, old, decay), scaled(b, fresh, op_one_minus(b, decay)));
}

static Value norm(Builder *b, Value x) {
  return op_sqrt(b, op_reduce_all(b, REDUCE_SUM, op_square(b, x)));
}

// Parts of several rules -------------------------------------------------------------------------

static bool has_slot(const WeightState *state, OptimizerSlot slot) {
  return state->slots[slot].node != NULL;
}

// Moves an exponential moving average on, and gives it.
static Value average(Builder *b, WeightState *state, OptimizerSlot slot, Value fresh,
                     double decay) {
  return state->slots[slot] = blend(b, state->slots[slot], fresh, number(b, decay));
}

// 1 - beta^step, by which an average that started at 0 falls short.
static Value bias_correction(const UpdateStep *step, double beta) {
  Builder *b = step->builder;
  return op_one_minus(b, op_power(b, number(b, beta), step->number));
}

// Moves the velocity on, and gives the root of its unbiased value, plus epsilon.
static Value corrected_root(const UpdateStep *step, WeightState *state, UpdateGradient g) {
  Builder *b = step->builder;
  const UpdateSettings *s = step->settings;
  const Value velocity = average(b, state, SLOT_VELOCITY, g.square, s->beta_2);
  return op_plus(b, op_sqrt(b, divided(b, velocity, bias_correction(step, s->beta_2))), s->epsilon);
}

static void descend_by(Builder *b, WeightState *state, Value update, Value rate) {
  state->weight = op_subtract(b, state->weight, scaled(b, update, rate));
}

// Those that descent.h covers --------------------------------------------------------------------

// Keras's momentum is the step itself, so it holds the rate and points downhill.
static Descent sgd_descent(const UpdateStep *step) {
  Builder *b = step->builder;
  if (step->settings->momentum == 0) return (Descent){.terms = {[DESCENT_RATE] = step->rate}};
  return (Descent){{[DESCENT_RATE] = number(b, -1),
                    [DESCENT_BETA_1] = number(b, step->settings->momentum),
                    [DESCENT_GRADIENT_SCALE] = op_negate(b, step->rate)},
                   step->settings->nesterov};
}

static Descent root_descent(const UpdateStep *step, double beta_2, double square_scale) {
  Builder *b = step->builder;
  const UpdateSettings *s = step->settings;
  Descent descent = {.terms = {[DESCENT_RATE] = step->rate,
                               [DESCENT_BETA_2] = number(b, beta_2),
                               [DESCENT_SQUARE_SCALE] = number(b, square_scale)}};
  descent.terms[s->has_epsilon_outside_root ? DESCENT_OUTER_EPSILON : DESCENT_INNER_EPSILON] =
      number(b, s->epsilon);
  return descent;
}

static Descent adam_descent(const UpdateStep *step) {
  Builder *b = step->builder;
  const UpdateSettings *s = step->settings;
  const Value root = op_sqrt(b, bias_correction(step, s->beta_2));
  const Value rate =
      step->rule == UPDATE_MUON ? op_times(b, step->rate, s->adam_lr_ratio) : step->rate;
  const Value epsilon = s->adaptive_epsilon ? op_times(b, root, s->epsilon) : number(b, s->epsilon);
  const Value corrected =
      op_divide(b, op_multiply(b, rate, root), bias_correction(step, s->beta_1));
  return (Descent){.terms = {[DESCENT_RATE] = corrected,
                             [DESCENT_BETA_1] = number(b, s->beta_1),
                             [DESCENT_GRADIENT_SCALE] = number(b, 1 - s->beta_1),
                             [DESCENT_BETA_2] = number(b, s->beta_2),
                             [DESCENT_SQUARE_SCALE] = number(b, 1 - s->beta_2),
                             [DESCENT_OUTER_EPSILON] = epsilon}};
}

Descent update_descent(const UpdateStep *step) {
  const UpdateSettings *s = step->settings;
  const UpdateRule rule = step->rule;
  Descent descent = {0};
  if (rule == UPDATE_SGD) descent = sgd_descent(step);
  if (rule == UPDATE_ADAM || rule == UPDATE_MUON) descent = adam_descent(step);
  if (rule == UPDATE_ADAGRAD) descent = root_descent(step, 1, 1);
  if (rule == UPDATE_RMSPROP) descent = root_descent(step, s->rho, 1 - s->rho);
  const double decay = rule == UPDATE_MUON ? s->adam_weight_decay : s->weight_decay;
  if (decay != 0) descent.terms[DESCENT_WEIGHT_DECAY] = op_times(step->builder, step->rate, decay);
  return descent;
}

bool update_is_descent(const UpdateStep *step, const WeightState *state) {
  switch (step->rule) {
  case UPDATE_SGD:
  case UPDATE_ADAGRAD: return true;
  case UPDATE_ADAM: return !has_slot(state, SLOT_VELOCITY_HAT);
  case UPDATE_RMSPROP:
    return !has_slot(state, SLOT_MOMENTUM) && !has_slot(state, SLOT_AVERAGE_GRADIENT);
  case UPDATE_MUON: return has_slot(state, SLOT_VELOCITY); // Muon leaves such a weight to AdamW.
  default: return false;
  }
}

// The others -------------------------------------------------------------------------------------

static void rmsprop(const UpdateStep *step, WeightState *state, UpdateGradient g) {
  Builder *b = step->builder;
  const UpdateSettings *s = step->settings;
  Value variance = average(b, state, SLOT_VELOCITY, g.square, s->rho);
  if (has_slot(state, SLOT_AVERAGE_GRADIENT)) {
    const Value mean = average(b, state, SLOT_AVERAGE_GRADIENT, g.sum, s->rho);
    variance = op_subtract(b, variance, op_square(b, mean));
  }
  const Value root = s->has_epsilon_outside_root ? op_plus(b, op_sqrt(b, variance), s->epsilon)
                                                 : op_sqrt(b, op_plus(b, variance, s->epsilon));
  Value update = op_divide(b, scaled(b, g.sum, step->rate), root);
  if (has_slot(state, SLOT_MOMENTUM)) {
    Value *momentum = &state->slots[SLOT_MOMENTUM];
    update = *momentum = op_add(b, op_times(b, *momentum, s->momentum), update);
  }
  state->weight = op_subtract(b, state->weight, update);
}

static void amsgrad(const UpdateStep *step, WeightState *state, UpdateGradient g) {
  Builder *b = step->builder;
  const Value *terms = step->descent.terms;
  const Value momentum = average(b, state, SLOT_MOMENTUM, g.sum, step->settings->beta_1);
  const Value velocity = average(b, state, SLOT_VELOCITY, g.square, step->settings->beta_2);
  Value *largest = &state->slots[SLOT_VELOCITY_HAT];
  *largest = op_maximum(b, *largest, velocity);
  const Value epsilon = op_cast(b, terms[DESCENT_OUTER_EPSILON], value_dtype(velocity));
  const Value root = op_add(b, op_sqrt(b, *largest), epsilon);
  descend_by(b, state, op_divide(b, momentum, root), terms[DESCENT_RATE]);
}

static void adadelta(const UpdateStep *step, WeightState *state, UpdateGradient g) {
  Builder *b = step->builder;
  const UpdateSettings *s = step->settings;
  const Value velocity = average(b, state, SLOT_VELOCITY, g.square, s->rho);
  const Value ratio = op_divide(b, op_plus(b, state->slots[SLOT_SQUARED_DELTA], s->epsilon),
                                op_plus(b, velocity, s->epsilon));
  average(b, state, SLOT_SQUARED_DELTA, op_multiply(b, ratio, g.square), s->rho);
  descend_by(b, state, op_multiply(b, op_sqrt(b, ratio), g.sum), step->rate);
}

static void adamax(const UpdateStep *step, WeightState *state, UpdateGradient g) {
  Builder *b = step->builder;
  const UpdateSettings *s = step->settings;
  const Value momentum = average(b, state, SLOT_MOMENTUM, g.sum, s->beta_1);
  Value *largest = &state->slots[SLOT_VELOCITY];
  *largest = op_maximum(b, op_times(b, *largest, s->beta_2), g.magnitude);
  descend_by(b, state, op_divide(b, momentum, op_plus(b, *largest, s->epsilon)),
             op_divide(b, step->rate, bias_correction(step, s->beta_1)));
}

Value nadam_momentum(const UpdateStep *step, Value step_number) {
  Builder *b = step->builder;
  const Value exponent = op_times(b, step_number, step->settings->schedule_decay);
  const Value fading = op_times(b, op_power(b, number(b, 0.96), exponent), 0.5);
  return op_times(b, op_one_minus(b, fading), step->settings->beta_1);
}

static void nadam(const UpdateStep *step, WeightState *state, UpdateGradient g) {
  Builder *b = step->builder;
  const Value now = nadam_momentum(step, step->number);
  const Value next = nadam_momentum(step, op_plus(b, step->number, 1));
  const Value next_product = op_multiply(b, step->momentum_product, next);
  const Value momentum = average(b, state, SLOT_MOMENTUM, g.sum, step->settings->beta_1);
  const Value ahead =
      op_add(b, scaled(b, momentum, op_divide(b, next, op_one_minus(b, next_product))),
             scaled(b, g.sum,
                    op_divide(b, op_one_minus(b, now), op_one_minus(b, step->momentum_product))));
  descend_by(b, state, op_divide(b, ahead, corrected_root(step, state, g)), step->rate);
}

// The usual power is a square root, which is many times faster than pow().
static Value ftrl_power(const UpdateStep *step, Value squares) {
  const double power = -step->settings->learning_rate_power;
  if (power == 0.5) return op_sqrt(step->builder, squares);
  return op_binary_number(step->builder, BINARY_POWER, squares, power);
}

static void ftrl(const UpdateStep *step, WeightState *state, UpdateGradient g) {
  Builder *b = step->builder;
  const UpdateSettings *s = step->settings;
  Value *squares = &state->slots[SLOT_VELOCITY], *linear = &state->slots[SLOT_LINEAR];
  const Value before = ftrl_power(step, *squares);
  *squares = op_add(b, *squares, g.square);
  const Value after = ftrl_power(step, *squares);
  const Value sigma = divided(b, op_subtract(b, after, before), step->rate);
  const Value pull = op_plus(b, sigma, -2 * s->l2_shrinkage_regularization_strength);
  *linear = op_add(b, *linear, op_subtract(b, g.sum, op_multiply(b, pull, state->weight)));
  const double l1 = s->l1_regularization_strength;
  const Value excess = op_subtract(b, op_clamp_numbers(b, *linear, -l1, l1), *linear);
  const Value quadratic = divided(b, op_plus(b, after, s->beta), step->rate);
  const Value weight =
      op_divide(b, excess, op_plus(b, quadratic, 2 * s->l2_regularization_strength));
  state->weight = op_zero_where_zero(b, excess, weight);
}

static void lion(const UpdateStep *step, WeightState *state, UpdateGradient g) {
  Builder *b = step->builder;
  const Value ahead =
      blend(b, state->slots[SLOT_MOMENTUM], g.sum, number(b, step->settings->beta_1));
  descend_by(b, state, op_unary(b, UNARY_SIGN, ahead), step->rate);
  average(b, state, SLOT_MOMENTUM, g.sum, step->settings->beta_2);
}

// The momentum is the paper's z, and the weight its y. Keras, on TensorFlow, recovers their running
// mean x from the new z.
static void schedule_free(const UpdateStep *step, WeightState *state, UpdateGradient g) {
  Builder *b = step->builder;
  const UpdateSettings *s = step->settings;
  Value rate = step->rate, *z = &state->slots[SLOT_MOMENTUM];
  if (s->warmup_steps > 0) {
    const Value progress = op_times(b, step->number, 1 / s->warmup_steps);
    rate = op_multiply(b, rate, op_binary_number(b, BINARY_MINIMUM, progress, 1));
  }
  *z = op_subtract(b, *z, op_divide(b, scaled(b, g.sum, rate), corrected_root(step, state, g)));
  state->weight = blend(b, state->weight, *z, op_one_minus(b, op_reciprocal(b, step->number)));
}

static void lamb(const UpdateStep *step, WeightState *state, UpdateGradient g) {
  Builder *b = step->builder;
  const Value momentum = average(b, state, SLOT_MOMENTUM, g.sum, step->settings->beta_1);
  const Value unbiased = divided(b, momentum, bias_correction(step, step->settings->beta_1));
  const Value update = op_divide(b, unbiased, corrected_root(step, state, g));
  const Value weight_norm = norm(b, state->weight), update_norm = norm(b, update);
  const Value has_norms =
      op_binary_number(b, BINARY_GREATER, op_minimum(b, weight_norm, update_norm), 0);
  const Value trust = op_select(b, has_norms, op_divide(b, weight_norm, update_norm),
                                op_scalar(b, value_dtype(update), 1));
  descend_by(b, state, update, scaled(b, trust, step->rate));
}

static Value factored_velocity(Builder *b, WeightState *state, Value square, Value decay) {
  Value *rows = &state->slots[SLOT_ROW_VELOCITY], *columns = &state->slots[SLOT_COLUMN_VELOCITY];
  *rows = blend(b, *rows, op_reduce_axis(b, REDUCE_MEAN, square, -1, false), decay);
  *columns = blend(b, *columns, op_reduce_axis(b, REDUCE_MEAN, square, -2, false), decay);
  const Value shares = op_divide(b, *rows, op_reduce_axis(b, REDUCE_MEAN, *rows, -1, true));
  return op_multiply(b, op_expand(b, shares, -1), op_expand(b, *columns, -2));
}

static void adafactor(const UpdateStep *step, WeightState *state, UpdateGradient g) {
  Builder *b = step->builder;
  const UpdateSettings *s = step->settings;
  const Value decay =
      op_one_minus(b, op_binary_number(b, BINARY_POWER, step->number, s->beta_2_decay));
  const Value square = op_plus(b, g.square, s->epsilon_1);
  Value *velocity = &state->slots[SLOT_VELOCITY];
  *velocity = has_slot(state, SLOT_ROW_VELOCITY) ? factored_velocity(b, state, square, decay)
                                                 : blend(b, *velocity, square, decay);
  const Value update_size =
      op_sqrt(b, op_reduce_all(b, REDUCE_MEAN, op_divide(b, g.square, *velocity)));
  const Value excess =
      op_binary_number(b, BINARY_MAXIMUM, op_times(b, update_size, 1 / s->clip_threshold), 1);
  const Value weight_size = op_sqrt(b, op_reduce_all(b, REDUCE_MEAN, op_square(b, state->weight)));
  const Value rate = scaled(b, op_binary_number(b, BINARY_MAXIMUM, weight_size, s->epsilon_2),
                            op_minimum(b, step->rate, op_rsqrt(b, step->number)));
  descend_by(b, state, op_divide(b, g.sum, op_sqrt(b, *velocity)), op_divide(b, rate, excess));
}

// Newton-Schulz steps toward the nearest orthogonal matrix, through the smaller Gram matrix.
static Value orthogonalize(Builder *b, const UpdateSettings *s, Value x) {
  const bool is_tall = value_size(x, 0) > value_size(x, 1);
  x = op_divide(b, x, op_plus(b, norm(b, x), 1e-7));
  for (int64_t i = 0; (double)i < s->ns_steps && builder_ok(b); i++) {
    const Value gram = op_matmul(b, x, x, is_tall, !is_tall);
    const Value factor = op_add(b, op_times(b, gram, s->muon_b),
                                op_times(b, op_matmul(b, gram, gram, false, false), s->muon_c));
    const Value turned = op_matmul(b, is_tall ? x : factor, is_tall ? factor : x, false, false);
    x = op_add(b, op_times(b, x, s->muon_a), turned);
  }
  return x;
}

static void muon(const UpdateStep *step, WeightState *state, UpdateGradient g) {
  Builder *b = step->builder;
  const UpdateSettings *s = step->settings;
  Value *momentum = &state->slots[SLOT_MOMENTUM];
  *momentum = op_add(b, op_times(b, *momentum, s->momentum), g.sum);
  const Value ahead =
      s->nesterov ? op_add(b, op_times(b, *momentum, s->momentum), g.sum) : *momentum;
  const double longest = fmax((double)value_size(ahead, 0), (double)value_size(ahead, 1));
  const double factor = s->rms_rate > 0 ? sqrt(longest) * s->rms_rate : 1;
  descend_by(b, state, orthogonalize(b, s, ahead), op_times(b, step->rate, factor));
}

typedef void Formula(const UpdateStep *step, WeightState *state, UpdateGradient g);

// For the variants that descent.h does not cover.
static Formula *const FORMULAS[UPDATE_COUNT] = {[UPDATE_RMSPROP] = rmsprop,
                                                [UPDATE_ADAM] = amsgrad,
                                                [UPDATE_ADADELTA] = adadelta,
                                                [UPDATE_ADAMAX] = adamax,
                                                [UPDATE_NADAM] = nadam,
                                                [UPDATE_FTRL] = ftrl,
                                                [UPDATE_LION] = lion,
                                                [UPDATE_LAMB] = lamb,
                                                [UPDATE_ADAFACTOR] = adafactor,
                                                [UPDATE_SCHEDULE_FREE] = schedule_free,
                                                [UPDATE_MUON] = muon};

void update_apply(const UpdateStep *step, WeightState *state, UpdateGradient gradient) {
  Builder *b = step->builder;
  if (gradient.square.node == NULL) gradient.square = op_square(b, gradient.sum);
  if (gradient.magnitude.node == NULL) gradient.magnitude = op_abs(b, gradient.sum);
  Value *first = &state->slots[SLOT_MOMENTUM], *second = &state->slots[SLOT_VELOCITY];
  if (update_is_descent(step, state)) {
    const DescentState next =
        descent_formula(b, &step->descent, (DescentState){state->weight, *first, *second},
                        gradient.sum, gradient.square);
    state->weight = next.weight;
    *first = next.first;
    *second = next.second;
    return;
  }
  const double decay = step->settings->weight_decay;
  if (decay != 0) descend_by(b, state, state->weight, op_times(b, step->rate, decay));
  FORMULAS[step->rule](step, state, gradient);
}
