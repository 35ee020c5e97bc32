// Projective transforms of images, such as rotations and shears.
#ifndef THAW_OPS_IMAGE_WARP_H
#define THAW_OPS_IMAGE_WARP_H

#include "ops/core/builder.h"

// What lies outside an image.
typedef enum { FILL_CONSTANT, FILL_REFLECT, FILL_WRAP, FILL_NEAREST } FillMode;

typedef struct {
  FillMode fill_mode;
  bool is_bilinear; // Otherwise the nearest pixel is copied.
  bool is_inverse;  // Each matrix is inverted first.
} WarpParams;

enum { WARP_TERMS = 8 };

extern const Op OP_WARP;

// `images` is (batch, height, width, channels), and `size` the result's height and width.
// `transforms` is float32, with a row for each image: all but the last entry, which is 1, of the
// 3 by 3 matrix that takes a result's column and row to the place that is read. `filler` is a
// scalar of the images' dtype.
Value op_warp(Builder *b, Value images, Value transforms, Value size, Value filler,
              WarpParams params);

#endif
