// Finds the groups of plain nodes that one kernel computes. The backward pass looks for them too.
#ifndef THAW_RUNTIME_REWRITE_FORMULAS_H
#define THAW_RUNTIME_REWRITE_FORMULAS_H

#include "ops/nn/normalization.h"
#include "runtime/rewrite/rewriter.h"

// The axes on which the value is longer than 1, when it is broadcast to that rank.
AxisSet spanned_axes(Value value, int32_t rank);

// The product of x's sizes on those axes, if they are the last that it spans. Otherwise 0.
int64_t trailing_length(Value x, AxisSet axes);

// factor * kind(x)
typedef struct {
  UnaryKind kind;
  Value x;
  double factor;
} Activation;

bool find_activation(Value value, Activation *activation);

// (x - mean) * scale / sqrt(variance + epsilon) + offset, with x's own moments over `axes`. The
// scale and the offset may have no node.
typedef struct {
  Value x;
  AxisSet axes; // Only those that x spans.
  Moments moments;
  float epsilon;
  Value scale, offset;
} Normalization;

bool find_normalization(Value value, Normalization *n);

#endif
