// A depthwise convolution that is fused with the convolution before it, the pointwise one after it,
// or both. Only a plan's rewrites make it, on values of known shape, so it has no gradient.
#ifndef THAW_OPS_NN_SEPARABLE_H
#define THAW_OPS_NN_SEPARABLE_H

#include "ops/nn/convolution.h"

// (x, and then each stage's kernel and its epilogue's operands), with SeparableParams.
extern const Op OP_SEPARABLE;

enum { MOST_STAGES = 3 };

// The stages are as convolve_by_lines() takes them. Only the last may have a residual.
typedef struct {
  ConvolutionParams stages[MOST_STAGES];
  int32_t stage_count;
  bool expands; // The depthwise stage is the second.
} SeparableParams;

#endif
