// Functions that frameworks spell out as formulas, and that one kernel computes.
#include <math.h>

#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/reduce.h"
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

static Value recognize_activation(Builder *b, Value value) {
  const Scaled whole = scaled(value);
  if (whole.factor == 1 && is_unary(whole.base, UNARY_GELU)) return whole.base;
  for (int32_t side = 0; side < 2 && is_binary(value, BINARY_MULTIPLY); side++) {
    const Value x = operand(value, side), gate = operand(value, 1 - side);
    if (is_unary(gate, UNARY_SIGMOID) && value_equal(operand(gate, 0), x)) {
      return op_unary(b, UNARY_SWISH, x);
    }
    const Scaled line = scaled(x), curve = scaled(gate);
    if (is_twice_normal_cdf(curve.base, line.base)) {
      const Value gelu = op_unary(b, UNARY_GELU, line.base);
      const double factor = 2 * line.factor * curve.factor;
      return factor == 1 ? gelu : op_binary_number(b, BINARY_MULTIPLY, gelu, factor);
    }
  }
  return value;
}

// Layer normalization ----------------------------------------------------------------------------

// The length of the rows of `x` if `value` holds their means, shaped to broadcast back; else 0.
static int64_t averaged_length(Value value, Value *x) {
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
  int64_t length = 1;
  for (int32_t axis = 0; axis < rank; axis++) {
    const int64_t size = value_size(*x, axis), own = value_size(value, axis - rank);
    const bool is_reduced = (params->axes & AXIS_BIT(axis)) != 0;
    if ((own == UNKNOWN ? 1 : own) != (is_reduced ? 1 : size)) return 0;
    if (!is_reduced && size > 1 && length > 1) return 0;
    if (is_reduced) length *= size;
  }
  return length;
}

typedef struct {
  Value x;
  int64_t length;
} NormalizedInput;

static bool is_mean_of(Value value, const NormalizedInput *rows) {
  Value x;
  return averaged_length(value, &x) == rows->length && value_equal(x, rows->x);
}

static bool is_difference(Value value, BinaryKind kind, const NormalizedInput *rows) {
  return is_binary(value, kind) && value_equal(operand(value, 0), rows->x) &&
         is_mean_of(operand(value, 1), rows);
}

static bool is_variance_of(Value value, const NormalizedInput *rows) {
  Value squares;
  if (averaged_length(value, &squares) != rows->length) return false;
  const bool is_square =
      is_unary(squares, UNARY_SQUARE) || (is_binary(squares, BINARY_MULTIPLY) &&
                                          value_equal(operand(squares, 0), operand(squares, 1)));
  return is_square ? is_difference(operand(squares, 0), BINARY_SUBTRACT, rows)
                   : is_difference(squares, BINARY_SQUARED_DIFFERENCE, rows);
}

// What a normalization is made of. The scale and the offset may have no node.
typedef struct {
  NormalizedInput rows;
  float epsilon;
  Value scale, offset;
} Normalization;

// Whether it is root(variance + epsilon).
static bool is_root_of_variance(Value value, UnaryKind root, Normalization *n) {
  Value variance;
  return is_unary(value, root) &&
         has_number(operand(value, 0), BINARY_ADD, &variance, &n->epsilon) &&
         is_variance_of(variance, &n->rows);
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
  n->rows.length = averaged_length(operand(centered, 1), &n->rows.x);
  if (n->rows.length == 0 || !value_equal(n->rows.x, operand(centered, 0))) return false;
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
  n->rows.length = averaged_length(mean.base, &n->rows.x);
  return n->rows.length > 0 && product.factor * mean.factor == sign;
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
  return value_equal(n->rows.x, operand(product, 0)) && is_factor(factor, n);
}

static Value emit_normalization(Builder *b, const Normalization *n) {
  const EpilogueParams none = {0};
  const Value rows = op_reshape_to(b, n->rows.x, &SHAPE(UNKNOWN, n->rows.length));
  const Value epsilon = op_scalar(b, DTYPE_FLOAT32, n->epsilon);
  Value y = emit(b, &(NodeSpec){.op = &OP_NORMALIZE, PARAMS(none), INPUTS(rows, epsilon)});
  y = op_reshape_like(b, y, n->rows.x);
  if (n->scale.node != NULL) y = op_multiply(b, y, n->scale);
  return n->offset.node != NULL ? op_add(b, y, n->offset) : y;
}

Value recognize_formula(Rewriter *r, Value value) {
  if (!made_by(value, &OP_BINARY)) return value;
  for (int32_t form = 0; form < 3; form++) {
    Normalization n = {0};
    if (form < 2 ? is_centered_form(value, form, &n) : is_expanded_form(value, &n)) {
      return emit_normalization(r->builder, &n);
    }
  }
  return recognize_activation(r->builder, value);
}
