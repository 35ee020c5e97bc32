// Which pixels make each new one when an axis of an image is resized, and with what weights.
#ifndef THAW_OPS_IMAGE_TAPS_H
#define THAW_OPS_IMAGE_TAPS_H

#include "base/arena.h"

typedef enum { RESIZE_NEAREST, RESIZE_BILINEAR, RESIZE_BICUBIC, RESIZE_AREA } ResizeMethod;

typedef struct {
  ResizeMethod method;
  bool align_corners, half_pixel_centers;
  // Applies the transpose of the resampling from `size` to the images' size, which is its gradient.
  bool is_transposed;
} ResizeParams;

// A part of one pixel that goes to another, along one axis.
typedef struct {
  int64_t source, target;
  float weight;
} PixelTap;

// Coordinates are worked out in float32, since TensorFlow's rounding decides which pixel is
// nearest.
typedef struct {
  const ResizeParams *params;
  int64_t source_size;
  float scale;
  PixelTap *taps;
  int64_t count;
} Sampling;

// Unless they are transposed, the taps are in the order of their targets. Each target has at least
// one, and a bilinear one has two.
MUST_USE Status sample_axis(const ResizeParams *params, int64_t from, int64_t to, Arena *arena,
                            Sampling *sampling);

#endif
