// The kernel with which a convolution of stride 1 gives the gradient of another's input. Only a
// plan's rewrites make this op, on float32 values of known shape, so it has no gradient.
#ifndef THAW_OPS_NN_FLIPPED_KERNEL_H
#define THAW_OPS_NN_FLIPPED_KERNEL_H

#include "ops/core/builder.h"

// Reverses the window, and swaps channels with filters in each group.
Value op_flipped_kernel(Builder *b, Value kernel, int64_t groups);

#endif
