// Borders around a tensor.
#ifndef THAW_OPS_ARRAY_PAD_H
#define THAW_OPS_ARRAY_PAD_H

#include "ops/core/builder.h"

extern const Op OP_PAD; // (x, widths, filler), with a PadMode

typedef enum {
  PAD_CONSTANT,
  PAD_REFLECT,   // A mirror image without the edge.
  PAD_SYMMETRIC, // A mirror image with it.
} PadMode;

// `widths` is a matrix with a row for each axis: before, and after. `filler` is a scalar of x's
// dtype, which only PAD_CONSTANT uses.
Value op_pad(Builder *b, Value x, Value widths, PadMode mode, Value filler);

// The transpose of op_pad(), and so its gradient: it cuts the borders off, and adds mirrored ones
// to the elements that they mirror.
Value op_unpad(Builder *b, Value padded, Value widths, PadMode mode);

// Constant widths.
Value op_pad_widths(Builder *b, const int64_t *before, const int64_t *after, int32_t rank);

#endif
