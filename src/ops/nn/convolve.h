// The ways to compute a convolution and its gradients.
#ifndef THAW_OPS_NN_CONVOLVE_H
#define THAW_OPS_NN_CONVOLVE_H

#include "ops/nn/walk.h"

// `writes` says which tensor is computed from the other two. That one is not empty.
typedef struct {
  Writes writes;
  const Tensor *input, *kernel, *output;
  Geometry geometry;
  int64_t channels, filters, groups;
  int64_t group_channels, group_filters;
  Epilogue epilogue; // For a float32 output.
  Arena *scratch;
} Convolution;

// These two add to what the tensor holds, except that a depthwise output is overwritten.
MUST_USE Status convolve_float64(const Convolution *c);
MUST_USE Status convolve_depthwise(const Convolution *c); // One channel and filter in each group.

// Any float32 convolution, as GEMMs. It adds to the input's gradient, and overwrites the others.
MUST_USE Status convolve_by_gemm(const Convolution *c);

// The side of the tiles that make Winograd's method the fastest for a float32 convolution, or 0.
int64_t winograd_side(const Convolution *c);
MUST_USE Status convolve_winograd(const Convolution *c, int64_t side);

#endif
