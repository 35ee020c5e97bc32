// Resampling of images whose axes are batch, height, width and channels.
#ifndef THAW_OPS_IMAGE_RESIZE_H
#define THAW_OPS_IMAGE_RESIZE_H

#include "ops/core/builder.h"

extern const Op OP_RESIZE; // (images, size), with ResizeParams

typedef enum { RESIZE_NEAREST, RESIZE_BILINEAR, RESIZE_BICUBIC, RESIZE_AREA } ResizeMethod;

typedef struct {
  ResizeMethod method;
  bool align_corners, half_pixel_centers;
  // Applies the transpose of the resampling from `size` to the images' size, which is its gradient.
  bool is_transposed;
} ResizeParams;

// `size` holds the result's height and width. The result has the images' dtype, which must be a
// float unless the nearest pixel is only copied.
Value op_resize(Builder *b, Value images, Value size, ResizeParams params);

#endif
