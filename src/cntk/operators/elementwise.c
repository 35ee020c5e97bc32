// Where CNTK gives a number and IEEE would not, the operand is replaced before the function is
// applied, so that the gradient stays finite too.
#include "ops/math/elementwise.h"
#include "cntk/operands.h"
#include "cntk/operators/families.h"
#include "lowering/lower.h"
#include "ops/array/layout.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/random.h"

static Value first(const Application *a) {
  return a->operands[0].data;
}

static Value number(const Application *a, double value) {
  return op_scalar(a->b, value_dtype(first(a)), value);
}

Value apply_identity(Application *a) {
  return first(a);
}

Value apply_dropout(Application *a) {
  if (!mode_is_training(&a->t->lowering->mode)) return first(a);
  return op_dropout(a->b, first(a), attr_float(a->t, "dropoutRate", 0));
}

Value apply_stop_gradient(Application *a) {
  return op_stop_gradient(a->b, first(a));
}

Value apply_unary(Application *a) {
  return op_unary(a->b, (UnaryKind)a->variant, first(a));
}

Value apply_binary(Application *a) {
  Value x[2];
  align_operands(a, 2, x);
  return op_binary(a->b, (BinaryKind)a->variant, x[0], x[1]);
}

Value apply_log(Application *a) {
  return clipped_log(a->b, first(a));
}

Value apply_sqrt(Application *a) {
  return op_sqrt(a->b, op_relu(a->b, first(a)));
}

Value apply_reciprocal(Application *a) {
  Builder *b = a->b;
  const Value is_zero = op_equal(b, first(a), number(a, 0));
  const Value inverse = op_reciprocal(b, op_select(b, is_zero, number(a, 1), first(a)));
  return op_select(b, is_zero, number(a, 0), inverse);
}

Value apply_pow(Application *a) {
  Builder *b = a->b;
  Value x[2];
  align_operands(a, 2, x);
  const Value zero = number(a, 0), has_zero_base = op_equal(b, x[0], zero);
  const Value power = op_power(b, op_select(b, has_zero_base, number(a, 1), x[0]), x[1]);
  return op_select(b, op_and(b, has_zero_base, op_not_equal(b, x[1], zero)), zero, power);
}

Value apply_clip(Application *a) {
  Builder *b = a->b;
  Value x[3];
  align_operands(a, 3, x);
  const Value low = op_stop_gradient(b, x[1]), high = op_stop_gradient(b, x[2]);
  const Value capped = op_select(b, op_greater(b, x[0], high), high, x[0]);
  return op_select(b, op_less(b, x[0], low), low, capped);
}

Value apply_select(Application *a) {
  Value x[3];
  align_operands(a, 3, x);
  return op_select(a->b, op_not_equal(a->b, x[0], number(a, 0)), x[1], x[2]);
}

// The second term is 0, and has the gradient.
Value apply_straight_through(Application *a) {
  Builder *b = a->b;
  const Value x = first(a), zero = number(a, 0), one = number(a, 1);
  const Value sign = op_select(b, op_greater(b, x, zero), one, number(a, -1));
  const Value near = op_select(b, op_less_equal(b, op_abs(b, x), one), x, zero);
  return op_add(b, sign, op_subtract(b, near, op_stop_gradient(b, near)));
}

Value apply_constant(Application *a) {
  attr_require(a->t, "fillValue");
  return op_broadcast_like(a->b, number(a, attr_float(a->t, "fillValue", 0)), first(a));
}

Value apply_cast(Application *a) {
  a->dtype = dtype_from_stored(attr_size(a, "newDataType"));
  return first(a);
}
