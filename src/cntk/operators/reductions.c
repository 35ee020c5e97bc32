#include <math.h>

#include "cntk/operands.h"
#include "cntk/operators/families.h"
#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/scan.h"
#include "ops/nn/softmax.h"

#define REDUCTION_NAMES "Sum Mean Prod Max Min Argmax Argmin LogSum Plus"

enum { REDUCTION_LOG_SUM = 7 };

// In the order of their names. The last is CNTK v1's name for the first.
static const struct {
  ReduceKind kind;
  double neutral;
} REDUCTIONS[] = {{REDUCE_SUM, 0},
                  {REDUCE_MEAN, 0},
                  {REDUCE_PRODUCT, 1},
                  {REDUCE_MAXIMUM, -INFINITY},
                  {REDUCE_MINIMUM, INFINITY},
                  {REDUCE_ARG_MAXIMUM, -INFINITY},
                  {REDUCE_ARG_MINIMUM, INFINITY},
                  [REDUCTION_LOG_SUM] = {REDUCE_SUM, -INFINITY},
                  {REDUCE_SUM, 0}};

// The dynamic ones are those that the result lacks.
static AxisSet reduced_axes(Application *a) {
  const Operand *x = &a->operands[0];
  const Integers listed = attr_one_or_many(a, "axis");
  if (listed.count == 0) attr_require(a->t, "axisVec");
  AxisSet axes = AXES_BETWEEN(a->axes, x->axes);
  for (int64_t i = 0; i < listed.count; i++) {
    const int64_t axis = listed.items[i];
    if (axis == AXIS_ALL || axis == AXIS_ALL_STATIC) {
      axes |= sample_axes(x);
    } else if (axis < sample_rank(x)) { // Later static axes have size 1.
      axes |= AXIS_BIT(data_axis(a, x, axis));
    }
  }
  return axes;
}

static Value mean_over_steps(Builder *b, const Operand *x, AxisSet axes) {
  const Value weights = op_cast(b, steps_like(b, x->steps, x->data), value_dtype(x->data));
  const AxisSet dynamic = axes & AXES_BETWEEN(0, BATCH_AND_TIME);
  const Value means = op_reduce(b, REDUCE_MEAN, zero_gaps(b, x), axes & ~dynamic, true);
  return op_divide(b, op_reduce(b, REDUCE_SUM, means, dynamic, true),
                   op_reduce(b, REDUCE_SUM, weights, dynamic, true));
}

// It keeps all axes.
static Value reduce(Application *a, int32_t reduction, AxisSet axes) {
  Builder *b = a->b;
  const Operand *x = &a->operands[0];
  const ReduceKind kind = REDUCTIONS[reduction].kind;
  Value data = x->data;
  if (x->axes == BATCH_AND_TIME && a->axes != BATCH_AND_TIME) {
    if (kind == REDUCE_MEAN) return mean_over_steps(b, x, axes);
    data = fill_gaps(b, x, op_scalar(b, value_dtype(data), REDUCTIONS[reduction].neutral));
  }
  if (reduction == REDUCTION_LOG_SUM) return op_log_sum_exp(b, data, axes, true);
  return op_reduce_with(b, data,
                        (ReduceParams){kind, axes, .keeps_axes = true, .ties_get_all = true});
}

Value apply_reduce(Application *a) {
  const Operand *x = &a->operands[0];
  attr_require(a->t, "reductionOpName");
  const int32_t reduction = attr_choice(a->t, "reductionOpName", REDUCTION_NAMES, 0);
  const AxisSet axes = reduced_axes(a);
  const bool keeps_static = attr_bool(a->t, "reductionKeepDimensions", true);
  const AxisSet dropped = keeps_static ? axes & ~sample_axes(x) : axes;
  Value y = reduce(a, reduction, axes);
  for (int32_t axis = value_rank(x->data) - 1; axis >= 0; axis--) {
    if (dropped & AXIS_BIT(axis)) y = op_squeeze(a->b, y, axis);
  }
  return y;
}

Value apply_softmax(Application *a) {
  const Operand *x = &a->operands[0];
  return op_reshape_like(a->b, op_softmax(a->b, flat_samples(a->b, x), -1), x->data);
}

Value apply_log_softmax(Application *a) {
  const Operand *x = &a->operands[0];
  return op_reshape_like(a->b, op_log_softmax(a->b, flat_samples(a->b, x), -1), x->data);
}

Value apply_hardmax(Application *a) {
  Builder *b = a->b;
  const Value flat = flat_samples(b, &a->operands[0]);
  const Value best = op_reduce_axis(b, REDUCE_ARG_MAXIMUM, flat, -1, true);
  return op_reshape_like(b, op_equal(b, op_iota(b, op_size_of(b, flat, -1)), best),
                         a->operands[0].data);
}

// These operators pair the samples' elements in order, whatever their shapes. Gives their layout.
static Operand flatten_operands(Application *a, int32_t count, Value *flat) {
  Operand operands[3];
  Application flattened = *a;
  flattened.operands = operands;
  for (int32_t i = 0; i < count; i++) {
    operands[i] = a->operands[i];
    operands[i].data = flat_samples(a->b, &a->operands[i]);
  }
  return align_operands(&flattened, count, flat);
}

static Value dot(Builder *b, Value x, Value y) {
  return op_reduce_axis(b, REDUCE_SUM, op_multiply(b, x, y), -1, false);
}

Value apply_cos_distance(Application *a) {
  Builder *b = a->b;
  Value x[2];
  const Operand layout = flatten_operands(a, 2, x);
  for (size_t i = 0; i < COUNT_OF(x); i++) { // A gap of zeros would make the gradient NaN.
    const Operand filled = {x[i], layout.steps, a->operands[i].axes};
    x[i] = fill_gaps(b, &filled, op_scalar(b, value_dtype(x[i]), 1));
  }
  const Value norms =
      op_multiply(b, op_sqrt(b, dot(b, x[0], x[0])), op_sqrt(b, dot(b, x[1], x[1])));
  return op_divide(b, dot(b, x[0], x[1]), norms);
}

static Value total(Builder *b, Operand layout, Value terms) {
  layout.data = terms;
  return op_reduce_all(b, REDUCE_SUM, zero_gaps(b, &layout));
}

Value apply_sum_all(Application *a) {
  return total(a->b, a->operands[0], a->operands[0].data);
}

Value apply_squared_error(Application *a) {
  Value x[2];
  const Operand layout = flatten_operands(a, 2, x);
  return total(a->b, layout, op_binary(a->b, BINARY_SQUARED_DIFFERENCE, x[0], x[1]));
}

Value apply_cross_entropy(Application *a) {
  Builder *b = a->b;
  Value x[2];
  const Operand layout = flatten_operands(a, 2, x);
  return op_negate(b, total(b, layout, op_multiply(b, x[1], op_log_softmax(b, x[0], -1))));
}

// Counts the classes that come before the true one: those with a better score, and earlier equals.
Value apply_classification_error(Application *a) {
  Builder *b = a->b;
  Value x[2];
  const Operand layout = flatten_operands(a, 2, x);
  const DType dtype = value_dtype(x[0]);
  const Value classes = op_iota(b, op_size_of(b, x[0], -1));
  const Value truth = op_reduce_axis(b, REDUCE_ARG_MAXIMUM, x[1], -1, true);
  const Value own = op_select(b, op_equal(b, classes, truth), x[0], op_scalar(b, dtype, 0));
  const Value score = op_reduce_axis(b, REDUCE_SUM, own, -1, true);
  const Value wins_tie = op_and(b, op_equal(b, x[0], score), op_less(b, classes, truth));
  const Value is_ahead = op_cast(b, op_or(b, op_greater(b, x[0], score), wins_tie), dtype);
  const Value ahead = op_reduce_axis(b, REDUCE_SUM, is_ahead, -1, false);
  const Value top =
      a->count > 2 ? op_reshape_to(b, a->operands[2].data, &SCALAR_SHAPE) : op_scalar(b, dtype, 1);
  return total(b, layout, op_cast(b, op_greater_equal(b, ahead, top), dtype));
}

Value apply_logistic(Application *a) {
  Builder *b = a->b;
  Value x[3];
  const Operand layout = flatten_operands(a, a->count, x);
  const Value one = op_scalar(b, value_dtype(x[0]), 1);
  const Value if_false = op_multiply(b, op_subtract(b, one, x[1]), op_subtract(b, one, x[0]));
  const Value losses =
      op_negate(b, clipped_log(b, op_add(b, op_multiply(b, x[1], x[0]), if_false)));
  if (a->count == 2) return total(b, layout, losses);
  const Value mean_weight = op_divide(b, total(b, layout, op_broadcast_like(b, x[2], losses)),
                                      total(b, layout, op_broadcast_like(b, one, losses)));
  return op_divide(b, total(b, layout, op_multiply(b, losses, x[2])), mean_weight);
}
