// Gradients of elementwise functions. Where one is not differentiable, they give TensorFlow's
// value.
#include "ops/math/elementwise.h"

#include "ops/core/basic.h"
#include "ops/math/numbers.h"
#include "training/rule.h"

#define SQRT_PI 1.7724538509055160273

static Value where(Builder *b, Value condition, Value x) {
  return op_select(b, condition, x, op_scalar(b, value_dtype(x), 0));
}

static Value where_positive(Builder *b, Value test, Value x) {
  return op_binary(b, BINARY_RELU_GRADIENT, x, test);
}

// exp(factor * x^2)
static Value bell(Builder *b, Value x, double factor) {
  return op_exp(b, op_times(b, op_square(b, x), factor));
}

static Value exponential_unit_slope(Builder *b, Value y, double scale, double alpha) {
  const Value is_negative = op_binary_number(b, BINARY_LESS, y, 0);
  return op_select(b, is_negative, op_plus(b, y, scale * alpha),
                   op_scalar(b, value_dtype(y), scale));
}

static Value swish_slope(Builder *b, Value x, Value y) {
  return op_multiply(b, op_sigmoid(b, x), op_plus(b, op_subtract(b, x, y), 1));
}

static Value gelu_slope(Builder *b, Value x) {
  const Value share =
      op_times(b, op_plus(b, op_unary(b, UNARY_ERF, op_times(b, x, 1 / SQRT_2)), 1), 0.5);
  const Value density = op_times(b, bell(b, x, -0.5), 1 / (SQRT_2 * SQRT_PI));
  return op_add(b, share, op_multiply(b, x, density));
}

static Value bessel_i0_slope(Builder *b, Value x, Value y) {
  const Value scaling = op_multiply(b, op_unary(b, UNARY_SIGN, x), y);
  return op_subtract(b, op_unary(b, UNARY_SCALED_BESSEL_I1, x), scaling);
}

// `slope`, but at one `place`, where its formula divides 0 by 0.
static Value with_limit(Builder *b, Value slope, Value x, double place, double limit) {
  const Value is_there = op_binary_number(b, BINARY_EQUAL, x, place);
  return op_select(b, is_there, op_scalar(b, value_dtype(x), limit), slope);
}

// The slope of a Bessel function of order 1, from the one of order 0. Scaling adds to it.
static Value first_order_slope(Builder *b, Value of_order_0, Value x, Value y) {
  return op_subtract(b, of_order_0, op_divide(b, y, x));
}

static Value bessel_i1_slope(Builder *b, Value x, Value y) {
  const Value slope = first_order_slope(b, op_unary(b, UNARY_SCALED_BESSEL_I0, x), x, y);
  const Value scaling = op_multiply(b, op_unary(b, UNARY_SIGN, x), y);
  return with_limit(b, op_subtract(b, slope, scaling), x, 0, 0.5);
}

static Value fresnel_angle(Builder *b, Value x) {
  return op_times(b, op_square(b, x), PI / 2);
}

Value unary_slope(Builder *b, UnaryKind kind, Value x, Value y) {
  switch (kind) {
  case UNARY_SQUARE: return op_times(b, x, 2);
  case UNARY_SQRT: return op_divide(b, op_scalar(b, value_dtype(y), 0.5), y);
  case UNARY_RSQRT: return op_times(b, op_multiply(b, op_square(b, y), y), -0.5);
  case UNARY_RECIPROCAL: return op_negate(b, op_square(b, y));
  case UNARY_EXP: return y;
  case UNARY_EXPM1: return op_exp(b, x);
  case UNARY_LOG: return op_reciprocal(b, x);
  case UNARY_LOG1P: return op_reciprocal(b, op_plus(b, x, 1));
  case UNARY_SIN: return op_unary(b, UNARY_COS, x);
  case UNARY_COS: return op_negate(b, op_unary(b, UNARY_SIN, x));
  case UNARY_TAN: return op_plus(b, op_square(b, y), 1);
  case UNARY_ASIN: return op_rsqrt(b, op_one_minus(b, op_square(b, x)));
  case UNARY_ACOS: return op_negate(b, op_rsqrt(b, op_one_minus(b, op_square(b, x))));
  case UNARY_ATAN: return op_reciprocal(b, op_plus(b, op_square(b, x), 1));
  case UNARY_SINH: return op_unary(b, UNARY_COSH, x);
  case UNARY_COSH: return op_unary(b, UNARY_SINH, x);
  case UNARY_TANH: return op_one_minus(b, op_square(b, y));
  case UNARY_ASINH: return op_reciprocal(b, op_unary(b, UNARY_COSH, y));
  case UNARY_ACOSH: return op_reciprocal(b, op_unary(b, UNARY_SINH, y));
  case UNARY_ATANH: return op_reciprocal(b, op_one_minus(b, op_square(b, x)));
  case UNARY_ELU: return exponential_unit_slope(b, y, 1, 1);
  case UNARY_SELU: return exponential_unit_slope(b, y, SELU_SCALE, SELU_ALPHA);
  case UNARY_SIGMOID: return op_multiply(b, y, op_one_minus(b, y));
  case UNARY_SOFTPLUS: return op_sigmoid(b, x);
  case UNARY_SOFTSIGN: return op_reciprocal(b, op_square(b, op_plus(b, op_abs(b, x), 1)));
  case UNARY_SWISH: return swish_slope(b, x, y);
  case UNARY_GELU: return gelu_slope(b, x);
  case UNARY_ERF: return op_times(b, bell(b, x, -1), 2 / SQRT_PI);
  case UNARY_ERFC: return op_times(b, bell(b, x, -1), -2 / SQRT_PI);
  case UNARY_ERFINV: return op_times(b, bell(b, y, 1), SQRT_PI / 2);
  case UNARY_NORMAL_QUANTILE: return op_times(b, bell(b, y, 0.5), SQRT_2 * SQRT_PI);
  case UNARY_LGAMMA: return op_unary(b, UNARY_DIGAMMA, x);
  case UNARY_DIGAMMA: return op_binary(b, BINARY_POLYGAMMA, op_scalar(b, value_dtype(x), 1), x);
  case UNARY_SCALED_BESSEL_I0: return bessel_i0_slope(b, x, y);
  case UNARY_SCALED_BESSEL_I1: return bessel_i1_slope(b, x, y);
  case UNARY_SCALED_BESSEL_K0: return op_subtract(b, y, op_unary(b, UNARY_SCALED_BESSEL_K1, x));
  case UNARY_SCALED_BESSEL_K1:
    return first_order_slope(b, op_subtract(b, y, op_unary(b, UNARY_SCALED_BESSEL_K0, x)), x, y);
  case UNARY_BESSEL_J0: return op_negate(b, op_unary(b, UNARY_BESSEL_J1, x));
  case UNARY_BESSEL_J1:
    return with_limit(b, first_order_slope(b, op_unary(b, UNARY_BESSEL_J0, x), x, y), x, 0, 0.5);
  case UNARY_BESSEL_Y0: return op_negate(b, op_unary(b, UNARY_BESSEL_Y1, x));
  case UNARY_BESSEL_Y1: return first_order_slope(b, op_unary(b, UNARY_BESSEL_Y0, x), x, y);
  case UNARY_DAWSON: return op_one_minus(b, op_times(b, op_multiply(b, x, y), 2));
  case UNARY_EXPONENTIAL_INTEGRAL: return op_divide(b, op_exp(b, x), x);
  case UNARY_FRESNEL_COS: return op_unary(b, UNARY_COS, fresnel_angle(b, x));
  case UNARY_FRESNEL_SIN: return op_unary(b, UNARY_SIN, fresnel_angle(b, x));
  case UNARY_SPENCE: return with_limit(b, op_divide(b, op_log(b, x), op_one_minus(b, x)), x, 1, -1);
  default: return (Value){0};
  }
}

static void unary_rule(const Backward *r) {
  Builder *b = r->builder;
  const UnaryKind kind = *(const UnaryKind *)r->node->params;
  const Value x = r->inputs[0], y = output_of(r, 0), g = r->gradients[0];
  const DType dtype = value_dtype(x);
  Value term;
  switch (kind) {
  case UNARY_SIGN:
  case UNARY_FLOOR:
  case UNARY_CEIL:
  case UNARY_ROUND: return;
  case UNARY_NEGATE: term = op_negate(b, g); break;
  case UNARY_ABS: term = op_multiply(b, op_cast(b, g, dtype), op_unary(b, UNARY_SIGN, x)); break;
  case UNARY_RELU: term = where_positive(b, y, g); break;
  case UNARY_RELU6:
    term = where_positive(b, op_subtract(b, op_scalar(b, dtype, 6), y), where_positive(b, y, g));
    break;
  case UNARY_CONJUGATE: term = op_conjugate(b, g); break;
  case UNARY_IMAGINARY:
    if (!dtype_is_complex(dtype)) return;
    term = op_complex(b, op_scalar(b, value_dtype(g), 0), g);
    break;
  default:
    term = unary_slope(b, kind, x, y);
    if (term.node == NULL) {
      refuse_gradient(r);
      return;
    }
    term = op_multiply(b, g, op_conjugate(b, term));
  }
  GIVE(r, 0, term);
}

// z is the result of x and y. All three are conjugated, which conjugates the derivatives.
typedef struct {
  Value x, y, z, g;
} Operands;

static void power_rule(const Backward *r, Operands o) {
  Builder *b = r->builder;
  const Value exponent = op_plus(b, o.y, -1);
  GIVE_SUMMED(r, 0, op_multiply(b, op_multiply(b, o.g, o.y), op_power(b, o.x, exponent)));
  if (!wants(r, 1)) return;
  const bool is_complex = dtype_is_complex(value_dtype(o.x));
  const Value has_log = op_binary_number(b, is_complex ? BINARY_NOT_EQUAL : BINARY_GREATER, o.x, 0);
  GIVE_SUMMED(r, 1, op_multiply(b, op_multiply(b, o.g, o.z), where(b, has_log, op_log(b, o.x))));
}

static void choice_rule(const Backward *r, Value takes_first, int32_t first) {
  Builder *b = r->builder;
  const Value g = r->gradients[0], zero = op_scalar(b, value_dtype(g), 0);
  GIVE_SUMMED(r, first, op_select(b, takes_first, g, zero));
  GIVE_SUMMED(r, first + 1, op_select(b, takes_first, zero, g));
}

// The derivative in y. That in x, the shape or the order, is refused.
static Value special_slope(Builder *b, BinaryKind kind, Value x, Value y) {
  if (kind == BINARY_POLYGAMMA) return op_binary(b, kind, op_plus(b, x, 1), y);
  if (kind == BINARY_ZETA) {
    return op_multiply(b, op_negate(b, x), op_binary(b, kind, op_plus(b, x, 1), y));
  }
  const Value log_power = op_multiply(b, op_plus(b, x, -1), op_log(b, y));
  const Value density =
      op_exp(b, op_subtract(b, op_subtract(b, log_power, y), op_unary(b, UNARY_LGAMMA, x)));
  return kind == BINARY_LOWER_GAMMA ? density : op_negate(b, density);
}

static void curved_binary_rule(const Backward *r, BinaryKind kind, Operands o) {
  Builder *b = r->builder;
  switch (kind) {
  case BINARY_SQUARED_DIFFERENCE: {
    const Value term = op_multiply(b, op_times(b, o.g, 2), op_subtract(b, o.x, o.y));
    GIVE_SUMMED(r, 0, term);
    GIVE_SUMMED(r, 1, op_negate(b, term));
    break;
  }
  case BINARY_LOG_ADD_EXP:
    GIVE_SUMMED(r, 0, op_multiply(b, o.g, op_exp(b, op_subtract(b, o.x, o.z))));
    GIVE_SUMMED(r, 1, op_multiply(b, o.g, op_exp(b, op_subtract(b, o.y, o.z))));
    break;
  case BINARY_ATAN2: {
    const Value scaled = op_divide(b, o.g, op_add(b, op_square(b, o.x), op_square(b, o.y)));
    GIVE_SUMMED(r, 0, op_multiply(b, scaled, o.y));
    GIVE_SUMMED(r, 1, op_negate(b, op_multiply(b, scaled, o.x)));
    break;
  }
  case BINARY_POWER: power_rule(r, o); break;
  default:
    if (wants(r, 0)) refuse_gradient(r);
    GIVE_SUMMED(r, 1, op_multiply(b, o.g, special_slope(b, kind, o.x, o.y)));
  }
}

static void binary_rule(const Backward *r) {
  Builder *b = r->builder;
  const BinaryKind kind = *(const BinaryKind *)r->node->params;
  const Value x = op_conjugate(b, r->inputs[0]), y = op_conjugate(b, r->inputs[1]);
  const Value z = op_conjugate(b, output_of(r, 0)), g = r->gradients[0];
  switch (kind) {
  case BINARY_ADD:
    GIVE_SUMMED(r, 0, g);
    GIVE_SUMMED(r, 1, g);
    break;
  case BINARY_SUBTRACT:
    GIVE_SUMMED(r, 0, g);
    GIVE(r, 1, op_negate(b, op_sum_like(b, g, y)));
    break;
  case BINARY_MULTIPLY:
    GIVE_SUMMED(r, 0, op_multiply(b, g, y));
    GIVE_SUMMED(r, 1, op_multiply(b, g, x));
    break;
  case BINARY_DIVIDE:
    GIVE_SUMMED(r, 0, op_divide(b, g, y));
    GIVE_SUMMED(r, 1, op_negate(b, op_multiply(b, g, op_divide(b, z, y))));
    break;
  case BINARY_REMAINDER:
  case BINARY_MODULO:
    GIVE_SUMMED(r, 0, g);
    GIVE_SUMMED(r, 1, op_multiply(b, g, op_divide(b, op_subtract(b, z, x), y)));
    break;
  case BINARY_MAXIMUM: choice_rule(r, op_greater_equal(b, x, y), 0); break;
  case BINARY_MINIMUM: choice_rule(r, op_less_equal(b, x, y), 0); break;
  case BINARY_LEAKY_RELU: {
    const Value is_positive = op_binary_number(b, BINARY_GREATER, x, 0);
    GIVE_SUMMED(r, 0, op_select(b, is_positive, g, op_multiply(b, g, y)));
    GIVE_SUMMED(r, 1, where(b, op_not(b, is_positive), op_multiply(b, g, x)));
    break;
  }
  case BINARY_RELU_GRADIENT: GIVE_SUMMED(r, 0, where_positive(b, y, g)); break;
  default: curved_binary_rule(r, kind, (Operands){x, y, z, g});
  }
}

static void select_rule(const Backward *r) {
  choice_rule(r, r->inputs[0], 1);
}

static void cast_rule(const Backward *r) {
  GIVE(r, 0, op_cast(r->builder, r->gradients[0], value_dtype(r->inputs[0])));
}

static void complex_rule(const Backward *r) {
  Builder *b = r->builder;
  GIVE_SUMMED(r, 0, op_cast(b, r->gradients[0], value_dtype(r->inputs[0])));
  GIVE_SUMMED(r, 1, op_unary(b, UNARY_IMAGINARY, r->gradients[0]));
}

// As in TensorFlow, only x has a gradient.
static void incomplete_beta_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value alpha = r->inputs[0], beta = r->inputs[1], x = r->inputs[2];
  if (wants(r, 0) || wants(r, 1)) refuse_gradient(r);
  const Value log_gammas =
      op_add(b, op_unary(b, UNARY_LGAMMA, alpha), op_unary(b, UNARY_LGAMMA, beta));
  const Value scale =
      op_exp(b, op_subtract(b, op_unary(b, UNARY_LGAMMA, op_add(b, alpha, beta)), log_gammas));
  const Value powers = op_multiply(b, op_power(b, x, op_plus(b, alpha, -1)),
                                   op_power(b, op_one_minus(b, x), op_plus(b, beta, -1)));
  GIVE_SUMMED(r, 2, op_multiply(b, r->gradients[0], op_multiply(b, scale, powers)));
}

const GradientRuleEntry ELEMENTWISE_RULES[] = {
    {&OP_UNARY, unary_rule},
    {&OP_BINARY, binary_rule},
    {&OP_SELECT, select_rule},
    {&OP_CAST, cast_rule},
    {&OP_COMPLEX, complex_rule},
    {&OP_INCOMPLETE_BETA, incomplete_beta_rule},
    {0},
};
