// Reductions over a set of axes.
#ifndef THAW_OPS_MATH_REDUCE_H
#define THAW_OPS_MATH_REDUCE_H

#include "ops/core/builder.h"

extern const Op OP_REDUCE; // (x), with ReduceParams

// Bit i stands for axis i. Constructors drop the bits past the rank.
typedef uint32_t AxisSet;

#define AXIS_BIT(axis) ((AxisSet)1 << (axis))
#define AXES_BETWEEN(begin, end) (AXIS_BIT(end) - AXIS_BIT(begin)) // Without `end`.
#define ALL_AXES UINT32_MAX

typedef enum {
  REDUCE_SUM,
  REDUCE_MEAN, // Truncated, for integers.
  REDUCE_PRODUCT,
  REDUCE_MAXIMUM,
  REDUCE_MINIMUM,
  REDUCE_ALL,
  REDUCE_ANY,
  REDUCE_ARG_MAXIMUM, // The int64 row-major index, among the reduced axes, of the first one.
  REDUCE_ARG_MINIMUM,
} ReduceKind;

typedef struct {
  ReduceKind kind;
  AxisSet axes;
  bool keeps_axes;   // With size 1.
  bool ties_get_all; // Equal extremes each get the whole gradient, and do not share it.
} ReduceParams;

Value op_reduce(Builder *b, ReduceKind kind, Value x, AxisSet axes, bool keeps_axes);
Value op_reduce_with(Builder *b, Value x, ReduceParams params);
// Over one axis, which may count from the end.
Value op_reduce_axis(Builder *b, ReduceKind kind, Value x, int32_t axis, bool keeps_axis);
// To a scalar.
Value op_reduce_all(Builder *b, ReduceKind kind, Value x);

// log(sum(exp(x))), without overflow.
Value op_log_sum_exp(Builder *b, Value x, AxisSet axes, bool keeps_axes);

// The scalar that a reduction of nothing gives, for any kind but the mean and the two indices.
Value op_reduction_identity(Builder *b, ReduceKind kind, DType dtype);

#endif
