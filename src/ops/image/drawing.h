// Outlines of boxes on images.
#ifndef THAW_OPS_IMAGE_DRAWING_H
#define THAW_OPS_IMAGE_DRAWING_H

#include "ops/core/builder.h"

// `images` is (batch, height, width, channels), and `boxes` is (batch, boxes, 4), each a top, left,
// bottom and right from 0 to 1. Boxes take the rows of the matrix `colors` in turn, or TensorFlow's
// own ten colors if it has none.
Value op_draw_boxes(Builder *b, Value images, Value boxes, Value colors);

#endif
