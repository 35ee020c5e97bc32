// What the rules for convolutions and poolings share.
#ifndef THAW_RUNTIME_REWRITE_IMAGES_H
#define THAW_RUNTIME_REWRITE_IMAGES_H

#include "ops/nn/convolve.h"
#include "runtime/rewrite/pending_epilogue.h"

enum { OTHER_SHAPE = -1 };

// Frameworks give a sequence to a 2-D convolution as an image of height 1. This counts the axes of
// size 1 that `wide` has after its batch, if it is otherwise `narrow`.
int32_t added_axes(const Shape *wide, const Shape *narrow);

// An OP_CONVOLVE node, taken apart to be changed.
typedef struct {
  Value value, x;
  Convolution sizes;
  PendingEpilogue epilogue;
} ConvolutionNode;

// These tell whether there is such a node, with an input that is not empty.
bool read_convolution(Value value, ConvolutionNode *node);
// It looks through reshapes, and nothing but `user` may need the node.
bool read_own_convolution(const Rewriter *r, Value user, Value value, ConvolutionNode *node);

// From the node's `x`, `epilogue` and the geometry in its `sizes`.
Value emit_convolution_node(Builder *b, const ConvolutionNode *node);

// If `x` is an image with a border of zeros, this gives it up for the image, and changes the
// geometry to suit.
bool take_off_border(Builder *b, Value *x, Geometry *geometry); // borders.c

#endif
