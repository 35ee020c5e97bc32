// The gradients of batch and layer normalization, as one op each. They take float32 values of known
// shape, and have no gradients themselves. `x` counts as a matrix with a column for each element of
// the scale and the offset.
#ifndef THAW_OPS_NN_NORMALIZATION_GRADIENTS_H
#define THAW_OPS_NN_NORMALIZATION_GRADIENTS_H

#include "ops/nn/normalization.h"

extern const Op OP_BATCH_NORM_GRADIENT, OP_LAYER_NORM_GRADIENT;

typedef struct {
  Value x, scale, offset;
} NormalizationOperands;

typedef struct {
  float epsilon;
  bool clamps; // The result was clamped between 0 and `highest`, and the gradient is of that.
  float highest;
} NormalizationParams;

// Each column was normalized, and had those moments.
NormalizationOperands op_batch_norm_gradient(Builder *b, Value gradient,
                                             NormalizationOperands operands, Moments moments,
                                             NormalizationParams params);

// Each row was normalized.
NormalizationOperands op_layer_norm_gradient(Builder *b, Value gradient,
                                             NormalizationOperands operands, float epsilon);

#endif
