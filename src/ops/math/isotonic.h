// Isotonic regression: the closest sequence, in least squares, that never rises.
#ifndef THAW_OPS_MATH_ISOTONIC_H
#define THAW_OPS_MATH_ISOTONIC_H

#include "ops/core/builder.h"

extern const Op OP_ISOTONIC; // (x)

// Both have the input's shape. A segment is a run of elements that share their mean.
typedef struct {
  Value fitted;
  Value segments; // int32, counted from 0 in each row.
} IsotonicFit;

// Along the last axis of floats.
IsotonicFit op_isotonic(Builder *b, Value x);

#endif
