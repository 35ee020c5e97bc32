// Normalizations, as formulas of other ops.
#ifndef THAW_OPS_NN_NORMALIZATION_H
#define THAW_OPS_NN_NORMALIZATION_H

#include "ops/math/reduce.h"

typedef struct {
  Value mean, variance; // The variance is over the count, not the count less one.
} Moments;

Moments op_moments(Builder *b, Value x, AxisSet axes, bool keeps_axes);

// (x - mean) * scale / sqrt(variance + epsilon) + offset, broadcast.
Value op_standardize(Builder *b, Value x, Moments moments, double epsilon, Value scale,
                     Value offset);

typedef struct {
  int64_t radius;
  double bias, alpha, beta;
} LocalResponse;

// x / (bias + alpha * s)^beta, where s sums the squares within `radius` along the last axis.
Value op_local_response(Builder *b, Value x, const LocalResponse *response);
Value op_local_response_gradient(Builder *b, Value gradient, Value x, Value y,
                                 const LocalResponse *response);

#endif
