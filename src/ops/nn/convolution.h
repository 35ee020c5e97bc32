// Convolution, with no flip, and its two gradients. The gradients of each are the other two.
//
// The input is (batch, spatial..., channels), and the kernel (window..., channels / groups,
// filters). The number of groups follows from those shapes; a depthwise kernel is (window..., 1,
// channels * multiplier). They take floats and integers. For channels first, see
// ops/array/layout.h.
#ifndef THAW_OPS_NN_CONVOLUTION_H
#define THAW_OPS_NN_CONVOLUTION_H

#include "ops/core/builder.h"
#include "ops/nn/epilogue.h"
#include "ops/nn/window.h"

// Their inputs are in the order of their constructors' arguments.
extern const Op OP_CONVOLVE, OP_CONVOLVE_INPUT_GRADIENT, OP_CONVOLVE_KERNEL_GRADIENT;

typedef struct {
  Window window;
  EpilogueParams epilogue;
} ConvolutionParams;

MUST_USE Status convolution_shape(const ConvolutionParams *params, const Shape *input,
                                  const Shape *kernel, Shape *output);

Value op_convolve(Builder *b, Value x, Value kernel, const Window *window);

// A transposed convolution. `input_sizes` is an integer vector: the result's spatial sizes (which
// means one group); or those and its channels; or its whole shape.
Value op_convolve_input_gradient(Builder *b, Value gradient, Value kernel, Value input_sizes,
                                 const Window *window);

// `kernel_shape` is an integer vector.
Value op_convolve_kernel_gradient(Builder *b, Value x, Value gradient, Value kernel_shape,
                                  const Window *window);

#endif
