// Functions that frameworks spell out as formulas, and that one kernel computes.
#include "runtime/rewrite/formulas.h"

#include <math.h>

#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/nn/normalize_rows.h"
#include "runtime/rewrite/rules.h"

static bool is_near(double a, double b) {
  return fabs(a - b) <= 2e-7 * fabs(b);
}

// Whether the value is that binary op with a constant number that does not change its shape. Gives
// both operands.
static bool has_number(Value value, BinaryKind kind, Value *other, float *number) {
  for (int32_t side = kind == BINARY_DIVIDE; side < 2 && is_binary(value, kind); side++) {
    *other = operand(value, 1 - side);
    if (shape_equal(value_shape(*other), value_shape(value)) &&
        is_number(operand(value, side), number)) {
      return true;
    }
  }
  return false;
}

// Activations ------------------------------------------------------------------------------------

typedef struct {
  Value base;
  double factor;
} Scaled;

// Takes off one multiplication by a number, if there is one.
static bool peel(Scaled *x) {
  Value other;
  float number;
  if (has_number(x->base, BINARY_MULTIPLY, &other, &number)) {
    *x = (Scaled){other, x->factor * number};
  } else if (has_number(x->base, BINARY_DIVIDE, &other, &number) && number != 0) {
    *x = (Scaled){other, x->factor / number};
  } else if (is_unary(x->base, UNARY_NEGATE)) {
    *x = (Scaled){operand(x->base, 0), -x->factor};
  } else {
    return false;
  }
  return true;
}

static Scaled scaled(Value value) {
  Scaled x = {value, 1};
  for (int32_t i = 0; i < 2 && peel(&x);) i++;
  return x;
}

// Whether it is 1 + erf(x / sqrt(2)), or erfc(-x / sqrt(2)), which is the same.
static bool is_twice_normal_cdf(Value value, Value x) {
  const double root_of_half = 0.70710678118654752;
  const bool is_complement = is_unary(value, UNARY_ERFC);
  float one;
  if (!is_complement &&
      !(has_number(value, BINARY_ADD, &value, &one) && one == 1 && is_unary(value, UNARY_ERF))) {
    return false;
  }
  const Scaled argument = scaled(operand(value, 0));
  return value_equal(argument.base, x) &&
         is_near(argument.factor, is_complement ? -root_of_half : root_of_half);
}

bool find_activation(Value value, Activation *activation) {
  for (int32_t side = 0; side < 2 && is_binary(value, BINARY_MULTIPLY); side++) {
    const Value x = operand(value, side), gate = operand(value, 1 - side);
    if (is_unary(gate, UNARY_SIGMOID) && value_equal(operand(gate, 0), x)) {
      *activation = (Activation){UNARY_SWISH, x, 1};
      return true;
    }
    const Scaled line = scaled(x), curve = scaled(gate);
    if (is_twice_normal_cdf(curve.base, line.base)) {
      *activation = (Activation){UNARY_GELU, line.base, 2 * line.factor * curve.factor};
      return true;
    }
  }
  return false;
}

// x * relu6(x + 3), where the second factor may be scaled
static bool find_hard_swish(Value value, Activation *activation) {
  for (int32_t side = 0; side < 2 && is_binary(value, BINARY_MULTIPLY); side++) {
    const Value x = operand(value, side);
    const Scaled gate = scaled(operand(value, 1 - side));
    Value shifted;
    float shift;
    if (is_unary(gate.base, UNARY_RELU6) &&
        has_number(operand(gate.base, 0), BINARY_ADD, &shifted, &shift) && shift == 3 &&
        value_equal(shifted, x)) {
      const double factor = 6 * gate.factor;
      *activation = (Activation){UNARY_HARD_SWISH, x, is_near(factor, 1) ? 1 : factor};
      return true;
    }
  }
  return false;
}

static Value recognize_activation(Builder *b, Value value) {
  const Scaled whole = scaled(value);
  if (whole.factor == 1 && is_unary(whole.base, UNARY_GELU)) return whole.base;
  if (is_near(whole.factor, 1) && is_unary(whole.base, UNARY_HARD_SWISH)) return whole.base;
  Activation f;
  if (!find_activation(value, &f) && !find_hard_swish(value, &f)) return value;
  const Value y = op_unary(b, f.kind, f.x);
  return f.factor == 1 ? y : op_binary_number(b, BINARY_MULTIPLY, y, f.factor);
}

// Normalization ----------------------------------------------------------------------------------

AxisSet spanned_axes(Value value, int32_t rank) {
  AxisSet axes = 0;
  for (int32_t axis = 0; axis < rank; axis++) {
    if (value_size(value, axis - rank) > 1) axes |= AXIS_BIT(axis);
  }
  return axes;
}

int64_t trailing_length(Value x, AxisSet axes) {
  if (axes == 0) return 0;
  const int32_t first = __builtin_ctz(axes), rank = value_rank(x);
  return spanned_axes(x, rank) >> first == axes >> first ? shape_span(value_shape(x), first, rank)
                                                         : 0;
}

// If `value` holds means of some `x`, shaped to broadcast back, the axes that they are over; else
// 0.
static AxisSet averaged_axes(Value value, Value *x) {
  Value mean = before_reshapes(value);
  while (made_by(mean, &OP_REDUCE) &&
         tensor_count(value_type(mean)) == tensor_count(value_type(operand(mean, 0))) &&
         ((const ReduceParams *)mean.node->params)->kind == REDUCE_MEAN) {
    mean = before_reshapes(operand(mean, 0));
  }
  if (!made_by(mean, &OP_REDUCE)) return 0;
  const ReduceParams *params = mean.node->params;
  *x = operand(mean, 0);
  const int32_t rank = value_rank(*x);
  if (params->kind != REDUCE_MEAN || value_rank(value) > rank) return 0;
  for (int32_t axis = 0; axis < rank; axis++) {
    const int64_t size = value_size(*x, axis), own = value_size(value, axis - rank);
    const bool is_reduced = (params->axes & AXIS_BIT(axis)) != 0;
    if ((own == UNKNOWN ? 1 : own) != (is_reduced ? 1 : size)) return 0;
  }
  return params->axes & spanned_axes(*x, rank);
}

// Whether it is the mean of some x, which the normalization is then of.
static bool take_mean(Value value, Normalization *n) {
  n->moments.mean = value;
  n->axes = averaged_axes(value, &n->x);
  return n->axes != 0;
}

// A variance passes no gradient to the mean, whether that is stopped or not.
static bool is_difference(Value value, BinaryKind kind, const Normalization *n) {
  if (!is_binary(value, kind) || !value_equal(operand(value, 0), n->x)) return false;
  Value mean = operand(value, 1), x;
  if (made_by(mean, &OP_STOP_GRADIENT)) mean = operand(mean, 0);
  return averaged_axes(mean, &x) == n->axes && value_equal(x, n->x);
}

static bool is_variance_of(Value value, const Normalization *n) {
  Value squares;
  if (averaged_axes(value, &squares) != n->axes) return false;
  const bool is_square =
      is_unary(squares, UNARY_SQUARE) || (is_binary(squares, BINARY_MULTIPLY) &&
                                          value_equal(operand(squares, 0), operand(squares, 1)));
  return is_square ? is_difference(operand(squares, 0), BINARY_SUBTRACT, n)
                   : is_difference(squares, BINARY_SQUARED_DIFFERENCE, n);
}

// Whether it is root(variance + epsilon).
static bool is_root_of_variance(Value value, UnaryKind root, Normalization *n) {
  return is_unary(value, root) &&
         has_number(operand(value, 0), BINARY_ADD, &n->moments.variance, &n->epsilon) &&
         is_variance_of(n->moments.variance, n);
}

static bool is_factor(Value value, Normalization *n) {
  n->scale = (Value){0};
  if (is_root_of_variance(value, UNARY_RSQRT, n)) return true;
  for (int32_t side = 0; side < 2 && is_binary(value, BINARY_MULTIPLY); side++) {
    n->scale = operand(value, side);
    if (is_root_of_variance(operand(value, 1 - side), UNARY_RSQRT, n)) return true;
  }
  return false;
}

// (x - mean) * factor, or (x - mean) / sqrt(variance + epsilon)
static bool is_centered_form(Value value, int32_t side, Normalization *n) {
  const Value centered = operand(value, side), other = operand(value, 1 - side);
  if (!is_binary(centered, BINARY_SUBTRACT)) return false;
  if (!take_mean(operand(centered, 1), n) || !value_equal(n->x, operand(centered, 0))) return false;
  if (is_binary(value, BINARY_MULTIPLY)) return is_factor(other, n);
  return is_binary(value, BINARY_DIVIDE) && side == 0 && is_root_of_variance(other, UNARY_SQRT, n);
}

// Whether it is mean * factor, times `sign`.
static bool is_scaled_mean(Value value, Value factor, double sign, Normalization *n) {
  Scaled product = scaled(value);
  if (!is_binary(product.base, BINARY_MULTIPLY) || !value_equal(operand(product.base, 1), factor)) {
    return false;
  }
  const Scaled mean = scaled(operand(product.base, 0));
  return take_mean(mean.base, n) && product.factor * mean.factor == sign;
}

// x * factor + (offset - mean * factor), where the offset may also be absent or come last
static bool is_expanded_form(Value value, Normalization *n) {
  const Value product = operand(value, 0), shift = operand(value, 1);
  if (!is_binary(value, BINARY_ADD) || !is_binary(product, BINARY_MULTIPLY)) return false;
  const Value factor = operand(product, 1);
  if (is_binary(shift, BINARY_SUBTRACT) && is_scaled_mean(operand(shift, 1), factor, 1, n)) {
    n->offset = operand(shift, 0);
  } else if (is_binary(shift, BINARY_ADD) && is_scaled_mean(operand(shift, 0), factor, -1, n)) {
    n->offset = operand(shift, 1);
  } else if (!is_scaled_mean(shift, factor, -1, n)) {
    return false;
  }
  return value_equal(n->x, operand(product, 0)) && is_factor(factor, n);
}

bool find_normalization(Value value, Normalization *n) {
  for (int32_t form = 0; form < 3 && made_by(value, &OP_BINARY); form++) {
    *n = (Normalization){0};
    if (form < 2 ? is_centered_form(value, form, n) : is_expanded_form(value, n)) return true;
  }
  return false;
}

static Value emit_normalization(Builder *b, const Normalization *n) {
  const EpilogueParams none = {0};
  const Value rows = op_reshape_to(b, n->x, &SHAPE(UNKNOWN, trailing_length(n->x, n->axes)));
  const Value epsilon = op_scalar(b, DTYPE_FLOAT32, n->epsilon);
  Value y = emit(b, &(NodeSpec){.op = &OP_NORMALIZE, PARAMS(none), INPUTS(rows, epsilon)});
  y = op_reshape_like(b, y, n->x);
  if (n->scale.node != NULL) y = op_multiply(b, y, n->scale);
  return n->offset.node != NULL ? op_add(b, y, n->offset) : y;
}

Value recognize_formula(Rewriter *r, Value value) {
  if (!made_by(value, &OP_BINARY)) return value;
  Normalization n;
  if (find_normalization(value, &n) && trailing_length(n.x, n.axes) > 0) {
    return emit_normalization(r->builder, &n);
  }
  return recognize_activation(r->builder, value);
}
