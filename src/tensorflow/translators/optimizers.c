// The ops with which TensorFlow's own training graphs update their variables.
#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/shapes.h"
#include "ops/control/control.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/state/state.h"
#include "tensorflow/translators.h"
#include "training/descent.h"

enum { MAX_VARIABLES = 4, MAX_SETTINGS = 6 };

typedef struct {
  Builder *builder;
  Value state[MAX_VARIABLES]; // The weight, and then its slots. A formula replaces them.
  Value gradient;
  Value settings[MAX_SETTINGS]; // The other inputs, in order.
  bool option;
} Update;

static Value one_like(Builder *b, Value x) {
  return op_scalar(b, value_dtype(x), 1);
}

static Value one_minus(Builder *b, Value x) {
  return op_subtract(b, one_like(b, x), x);
}

static Value moving_average(Builder *b, Value old, Value fresh, Value decay) {
  return op_add(b, old, op_multiply(b, op_subtract(b, fresh, old), one_minus(b, decay)));
}

static void subtract_scaled(Update *u, Value step, Value rate) {
  u->state[0] = op_subtract(u->builder, u->state[0], op_multiply(u->builder, step, rate));
}

// Those that fit() has too -----------------------------------------------------------------------

// The moments are slots, or NULL.
static void descend(Update *u, const Descent *descent, Value *first, Value *second) {
  const DescentState state = {u->state[0], first != NULL ? *first : (Value){0},
                              second != NULL ? *second : (Value){0}};
  const DescentState next = descent_formula(u->builder, descent, state, u->gradient, (Value){0});
  u->state[0] = next.weight;
  if (first != NULL) *first = next.first;
  if (second != NULL) *second = next.second;
}

static void gradient_descent(Update *u) {
  descend(u, &(Descent){.terms = {[DESCENT_RATE] = u->settings[0]}}, NULL, NULL);
}

static void with_momentum(Update *u, Value rate, Value gradient_scale) {
  const Descent descent = {{[DESCENT_RATE] = rate,
                            [DESCENT_BETA_1] = u->settings[1],
                            [DESCENT_GRADIENT_SCALE] = gradient_scale},
                           u->option};
  descend(u, &descent, &u->state[1], NULL);
}

static void momentum(Update *u) {
  with_momentum(u, u->settings[0], one_like(u->builder, u->gradient));
}

static void keras_momentum(Update *u) {
  Builder *b = u->builder;
  with_momentum(u, op_scalar(b, value_dtype(u->gradient), -1), op_negate(b, u->settings[0]));
}

// Only the second version has an epsilon.
static void adagrad(Update *u) {
  const Descent descent = {
      .terms = {[DESCENT_RATE] = u->settings[0],
                [DESCENT_BETA_2] = one_like(u->builder, u->gradient),
                [DESCENT_SQUARE_SCALE] = op_scalar(u->builder, value_dtype(u->gradient), u->option),
                [DESCENT_OUTER_EPSILON] = u->settings[1]}};
  descend(u, &descent, NULL, &u->state[1]);
}

// The settings are the two decays' powers, the rate, the two decays, and epsilon.
static Value adam_rate(const Update *u) {
  Builder *b = u->builder;
  const Value *s = u->settings;
  return op_divide(b, op_multiply(b, s[2], op_sqrt(b, one_minus(b, s[1]))), one_minus(b, s[0]));
}

static void adam(Update *u) {
  const Value *s = u->settings;
  const Descent descent = {{[DESCENT_RATE] = adam_rate(u),
                            [DESCENT_BETA_1] = s[3],
                            [DESCENT_GRADIENT_SCALE] = one_minus(u->builder, s[3]),
                            [DESCENT_BETA_2] = s[4],
                            [DESCENT_SQUARE_SCALE] = one_minus(u->builder, s[4]),
                            [DESCENT_OUTER_EPSILON] = s[5]},
                           u->option};
  descend(u, &descent, &u->state[1], &u->state[2]);
}

// Other moving averages --------------------------------------------------------------------------

static void amsgrad(Update *u) {
  Builder *b = u->builder;
  Value *v = u->state;
  v[1] = moving_average(b, v[1], u->gradient, u->settings[3]);
  v[2] = moving_average(b, v[2], op_square(b, u->gradient), u->settings[4]);
  v[3] = op_maximum(b, v[3], v[2]);
  subtract_scaled(u, op_divide(b, v[1], op_add(b, op_sqrt(b, v[3]), u->settings[5])), adam_rate(u));
}

// The settings are the first decay's power, the rate, the two decays, and epsilon.
static void adamax(Update *u) {
  Builder *b = u->builder;
  Value *v = u->state;
  const Value *s = u->settings;
  v[1] = moving_average(b, v[1], u->gradient, s[2]);
  v[2] = op_maximum(b, op_multiply(b, v[2], s[3]), op_abs(b, u->gradient));
  subtract_scaled(u, op_divide(b, v[1], op_add(b, v[2], s[4])),
                  op_divide(b, s[1], one_minus(b, s[0])));
}

// The settings are the rate, the decay, the momentum and epsilon.
static void step_by_variance(Update *u, Value variance, Value *velocity) {
  Builder *b = u->builder;
  const Value *s = u->settings;
  const Value scaled = op_multiply(b, u->gradient, op_rsqrt(b, op_add(b, variance, s[3])));
  *velocity = op_add(b, op_multiply(b, *velocity, s[2]), op_multiply(b, scaled, s[0]));
  u->state[0] = op_subtract(b, u->state[0], *velocity);
}

static void rmsprop(Update *u) {
  Value *v = u->state;
  v[1] = moving_average(u->builder, v[1], op_square(u->builder, u->gradient), u->settings[1]);
  step_by_variance(u, v[1], &v[2]);
}

static void centered_rmsprop(Update *u) {
  Builder *b = u->builder;
  Value *v = u->state;
  v[1] = moving_average(b, v[1], u->gradient, u->settings[1]);
  v[2] = moving_average(b, v[2], op_square(b, u->gradient), u->settings[1]);
  step_by_variance(u, op_subtract(b, v[2], op_square(b, v[1])), &v[3]);
}

static void adadelta(Update *u) {
  Builder *b = u->builder;
  Value *v = u->state;
  const Value decay = u->settings[1], epsilon = u->settings[2];
  v[1] = moving_average(b, v[1], op_square(b, u->gradient), decay);
  const Value ratio = op_divide(b, op_add(b, v[2], epsilon), op_add(b, v[1], epsilon));
  const Value step = op_multiply(b, op_sqrt(b, ratio), u->gradient);
  v[2] = moving_average(b, v[2], op_square(b, step), decay);
  subtract_scaled(u, step, u->settings[0]);
}

// Whether the gradient agrees in sign with its average, times the third setting.
static Value agreement(Update *u) {
  Builder *b = u->builder;
  u->state[1] = moving_average(b, u->state[1], u->gradient, u->settings[3]);
  const Value signs =
      op_multiply(b, op_unary(b, UNARY_SIGN, u->gradient), op_unary(b, UNARY_SIGN, u->state[1]));
  return op_multiply(b, signs, u->settings[2]);
}

static void add_sign(Update *u) {
  const Value factor = op_add(u->builder, u->settings[1], agreement(u));
  subtract_scaled(u, op_multiply(u->builder, factor, u->gradient), u->settings[0]);
}

static void power_sign(Update *u) {
  Builder *b = u->builder;
  const Value factor = op_exp(b, op_multiply(b, u->settings[1], agreement(u)));
  subtract_scaled(u, op_multiply(b, factor, u->gradient), u->settings[0]);
}

// Those with an L1 and an L2 penalty, which are the settings after the rate ----------------------

static Value toward_zero(Builder *b, Value x, Value distance) {
  return op_subtract(b, x, op_clamp(b, x, op_negate(b, distance), distance));
}

static void proximal_step(Update *u, Value rate) {
  Builder *b = u->builder;
  subtract_scaled(u, u->gradient, rate);
  const Value shrunk = toward_zero(b, u->state[0], op_multiply(b, rate, u->settings[1]));
  const Value divisor = op_binary_number(b, BINARY_ADD, op_multiply(b, rate, u->settings[2]), 1);
  u->state[0] = op_divide(b, shrunk, divisor);
}

static void proximal_descent(Update *u) {
  proximal_step(u, u->settings[0]);
}

static void proximal_adagrad(Update *u) {
  Builder *b = u->builder;
  u->state[1] = op_add(b, u->state[1], op_square(b, u->gradient));
  proximal_step(u, op_multiply(b, u->settings[0], op_rsqrt(b, u->state[1])));
}

static void dual_averaging(Update *u) {
  Builder *b = u->builder;
  Value *v = u->state;
  const Value *s = u->settings, steps = op_cast(b, s[3], value_dtype(u->gradient));
  v[1] = op_add(b, v[1], u->gradient);
  v[2] = op_add(b, v[2], op_square(b, u->gradient));
  const Value total = op_multiply(b, s[0], toward_zero(b, v[1], op_multiply(b, s[1], steps)));
  const Value ridge = op_multiply(b, op_multiply(b, s[2], steps), s[0]);
  v[0] = op_negate(b, op_divide(b, total, op_add(b, ridge, op_sqrt(b, v[2]))));
}

// With the option, the linear slot is kept multiplied by the rate.
static void follow_the_leader(Update *u, Value gradient, Value rate_power) {
  Builder *b = u->builder;
  Value *v = u->state;
  const Value *s = u->settings, one = one_like(b, gradient), power = op_negate(b, rate_power);
  const Value factor = u->option ? s[0] : one, divisor = u->option ? one : s[0];
  const Value before = op_divide(b, op_power(b, v[1], power), divisor);
  v[1] = op_add(b, v[1], op_square(b, u->gradient));
  const Value after = op_divide(b, op_power(b, v[1], power), divisor);
  const Value pull = op_multiply(b, op_subtract(b, after, before), v[0]);
  v[2] = op_add(b, v[2], op_subtract(b, op_multiply(b, gradient, factor), pull));
  const Value ridge = op_multiply(b, op_add(b, s[2], s[2]), factor);
  const Value excess = toward_zero(b, v[2], op_multiply(b, s[1], factor));
  v[0] = op_zero_where_zero(b, excess, op_negate(b, op_divide(b, excess, op_add(b, after, ridge))));
}

static void ftrl(Update *u) {
  follow_the_leader(u, u->gradient, u->settings[3]);
}

static void shrinking_ftrl(Update *u) {
  Builder *b = u->builder;
  const Value shrinkage = op_multiply(b, op_add(b, u->settings[3], u->settings[3]), u->state[0]);
  follow_the_leader(u, op_add(b, u->gradient, shrinkage), u->settings[4]);
}

// Translation ------------------------------------------------------------------------------------

typedef struct {
  const char *name; // What follows "Apply" in the op's.
  void (*formula)(Update *u);
  int32_t variable_count, gradient_input; // A sparse op's indices follow the gradient.
  const char *option;
  bool option_default;
} Method;

static const Method METHODS[] = {
    {"GradientDescent", gradient_descent, 1, .gradient_input = 2},
    {"Momentum", momentum, 2, 3, .option = "use_nesterov"},
    {"KerasMomentum", keras_momentum, 2, 3, .option = "use_nesterov"},
    {"Adagrad", adagrad, 2, 3, "update_slots", true},
    {"AdagradV2", adagrad, 2, 4, "update_slots", true},
    {"Adam", adam, 3, 9, .option = "use_nesterov"},
    {"AdamWithAmsgrad", amsgrad, 4, .gradient_input = 10},
    {"AdaMax", adamax, 3, .gradient_input = 8},
    {"RMSProp", rmsprop, 3, .gradient_input = 7},
    {"CenteredRMSProp", centered_rmsprop, 4, .gradient_input = 8},
    {"Adadelta", adadelta, 3, .gradient_input = 6},
    {"AddSign", add_sign, 2, .gradient_input = 6},
    {"PowerSign", power_sign, 2, .gradient_input = 6},
    {"ProximalGradientDescent", proximal_descent, 1, .gradient_input = 4},
    {"ProximalAdagrad", proximal_adagrad, 2, .gradient_input = 5},
    {"AdagradDA", dual_averaging, 3, .gradient_input = 3},
    {"Ftrl", ftrl, 3, 3, .option = "multiply_linear_by_lr"},
    {"FtrlV2", shrinking_ftrl, 3, 3, .option = "multiply_linear_by_lr"},
};

static const Method *find_method(const char *op) {
  const char *name = strstr(op, "Apply") + strlen("Apply");
  const Method *method = METHODS;
  while (!text_equal(method->name, name)) method++;
  return method;
}

typedef enum { IS_DENSE, IS_SPARSE } Form;

typedef struct {
  const Method *method;
  Value handles[MAX_VARIABLES];
  Update update;
  Value indices;
} Application;

static void apply_whole(Builder *b, const Application *a) {
  Update u = a->update;
  for (int32_t i = 0; i < a->method->variable_count; i++) u.state[i] = op_read(b, a->handles[i]);
  u.gradient = op_ensure_shape(b, u.gradient, value_shape(u.state[0]));
  a->method->formula(&u);
  for (int32_t i = 0; i < a->method->variable_count; i++) op_assign(b, a->handles[i], u.state[i]);
}

static void has_more_rows(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Application *a = context;
  results[0] = op_less(b, arguments[0], op_size_of(b, a->indices, 0));
}

// Rows are taken one at a time, since an index may repeat.
static void apply_row(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Application *a = context;
  const Indexing rows = {0};
  const Value index = op_gather(b, a->indices, arguments[0], rows);
  Update u = a->update;
  u.gradient = op_gather(b, u.gradient, arguments[0], rows);
  for (int32_t i = 0; i < a->method->variable_count; i++) {
    u.state[i] = op_gather(b, op_read(b, a->handles[i]), index, rows);
  }
  a->method->formula(&u);
  for (int32_t i = 0; i < a->method->variable_count; i++) {
    op_assign_rows(b, a->handles[i], index, u.state[i]);
  }
  results[0] = op_binary_number(b, BINARY_ADD, arguments[0], 1);
}

static void apply_rows(Builder *b, Application *a) {
  Shape shape = *value_shape(op_read(b, a->handles[0]));
  shape.dims[0] = UNKNOWN;
  a->update.gradient = op_ensure_shape(b, a->update.gradient, &shape);
  a->indices = op_ensure_shape(b, a->indices, &SHAPE(value_size(a->update.gradient, 0)));
  Value row = op_integer(b, DTYPE_INT64, 0);
  op_loop(b, (Body){has_more_rows, a}, (Body){apply_row, a}, &row, &row, 1);
  builder_capture(b, row);
}

// A reference after the first input has been read already.
static Value handle_input(const Translation *t, int32_t input) {
  const Value value = t->inputs[input];
  return value.node->op == &OP_READ ? value.node->inputs[0] : value;
}

static void translate_apply(Translation *t) {
  Builder *b = t->builder;
  const Method *method = find_method(t->node->translator->op);
  Application a = {.method = method, .update.builder = b};
  if (method->option != NULL) {
    a.update.option = attr_bool(t, method->option, method->option_default);
  }
  for (int32_t i = 0, setting = 0; i < t->input_count; i++) {
    if (i < method->variable_count) {
      a.handles[i] = handle_input(t, i);
    } else if (i == method->gradient_input) {
      a.update.gradient = t->inputs[i];
    } else if (i == method->gradient_input + 1 && t->variant == IS_SPARSE) {
      a.indices = t->inputs[i];
    } else {
      a.update.settings[setting++] = op_ensure_shape(b, t->inputs[i], &SCALAR_SHAPE);
    }
  }
  if (t->variant == IS_SPARSE) {
    apply_rows(b, &a);
  } else {
    apply_whole(b, &a);
  }
  if (*t->node->translator->outputs != '\0') add_output(t, t->inputs[0]);
}

#define APPLY(op, inputs, form, results)                                                           \
  {                                                                                                \
    op, translate_apply, inputs, form, .flags = TRANSLATES_ANY_RANK | TAKES_REFERENCE,             \
                                       .outputs = results, .hints = "use_locking"                  \
  }
#define RESOURCE(name, inputs) APPLY("ResourceApply" name, inputs, IS_DENSE, "")
#define SPARSE_RESOURCE(name, inputs) APPLY("ResourceSparseApply" name, inputs + 1, IS_SPARSE, "")
#define DENSE(name, inputs) APPLY("Apply" name, inputs, IS_DENSE, "out:T"), RESOURCE(name, inputs)
#define ALL_FORMS(name, inputs)                                                                    \
  DENSE(name, inputs), APPLY("SparseApply" name, inputs + 1, IS_SPARSE, "out:T"),                  \
      SPARSE_RESOURCE(name, inputs)

static const Translator TRANSLATORS[] = {
    DENSE("GradientDescent", 3),
    ALL_FORMS("Momentum", 5),
    RESOURCE("KerasMomentum", 5),
    SPARSE_RESOURCE("KerasMomentum", 5),
    ALL_FORMS("Adagrad", 4),
    ALL_FORMS("AdagradV2", 5),
    DENSE("Adam", 10),
    RESOURCE("AdamWithAmsgrad", 11),
    DENSE("AdaMax", 9),
    ALL_FORMS("RMSProp", 8),
    ALL_FORMS("CenteredRMSProp", 9),
    ALL_FORMS("Adadelta", 7),
    DENSE("AddSign", 7),
    DENSE("PowerSign", 7),
    ALL_FORMS("ProximalGradientDescent", 5),
    ALL_FORMS("ProximalAdagrad", 6),
    ALL_FORMS("AdagradDA", 8),
    ALL_FORMS("Ftrl", 8),
    ALL_FORMS("FtrlV2", 9),
};

DEFINE_FAMILY(optimizers, TRANSLATORS);
