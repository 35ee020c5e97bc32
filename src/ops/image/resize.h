// Resampling of images whose axes are batch, height, width and channels.
#ifndef THAW_OPS_IMAGE_RESIZE_H
#define THAW_OPS_IMAGE_RESIZE_H

#include "ops/core/builder.h"
#include "ops/image/taps.h"

extern const Op OP_RESIZE; // (images, size), with ResizeParams

// `size` holds the result's height and width. The result has the images' dtype, which must be a
// float unless the nearest pixel is only copied.
Value op_resize(Builder *b, Value images, Value size, ResizeParams params);

#endif
