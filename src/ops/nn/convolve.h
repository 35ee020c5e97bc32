// The ways to compute a convolution and its gradients.
#ifndef THAW_OPS_NN_CONVOLVE_H
#define THAW_OPS_NN_CONVOLVE_H

#include "kernels/gemm.h"
#include "ops/nn/convolution.h"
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

// `operands` are the kernel and then those of the epilogue.
Convolution forward_convolution(const ConvolutionParams *params, const Tensor *input,
                                const Tensor *operands, const Tensor *output, Arena *scratch);

// The sizes of a convolution or of its input's gradient, whose shapes are known, for a plan to
// choose by.
Convolution described_convolution(Value value);

bool is_pointwise(const Convolution *c); // It is a matmul of the input's pixels.
bool is_depthwise(const Convolution *c); // It has one channel and one filter in each group.

// Takes the fastest of the ways below.
MUST_USE Status convolve_float32(const Convolution *c);

// These two add to what the tensor holds, except that a depthwise output is overwritten.
MUST_USE Status convolve_float64(const Convolution *c);
MUST_USE Status convolve_depthwise(const Convolution *c);

// Any float32 convolution, as GEMMs. It adds to the input's gradient, and overwrites the others.
MUST_USE Status convolve_by_gemm(const Convolution *c);

// The GEMM that gives the output's first group, with a row for each pixel.
MUST_USE Status convolution_gemm(const Convolution *c, Gemm *gemm);

// Whether it is a depthwise convolution of images, whose lines each suit a DepthwiseLine.
bool suits_lines(const Convolution *c);

// Such a convolution, with the one that gives its input and the pointwise one that takes its
// output. Each of those has one group, or is NULL. The values between them need have no elements,
// since only a few of their lines exist at a time.
MUST_USE Status convolve_by_lines(const Convolution *expansion, const Convolution *depthwise,
                                  const Convolution *projection);

// Whether Winograd's method is the fastest for a float32 convolution.
bool suits_winograd(const Convolution *c);

// The input's channels are those of the parts, in turn. The method spreads NaN over a tile and
// turns an infinity into NaN, so a result that is not finite must be computed again in another way.
MUST_USE Status convolve_winograd(const Convolution *c, const Tensor *parts, int32_t part_count,
                                  bool *is_finite);

// The same two for the kernel's gradient, which is added to what the tensor holds.
bool suits_winograd_kernel_gradient(const Convolution *c);
MUST_USE Status winograd_kernel_gradient(const Convolution *c, bool *is_finite);

#endif
