// A kernel's values at the points of Winograd's method.
#ifndef THAW_OPS_NN_WINOGRAD_KERNEL_H
#define THAW_OPS_NN_WINOGRAD_KERNEL_H

#include "ops/nn/convolve.h"

static inline int64_t winograd_planes(TileSize size) {
  return winograd_points(size.rows) * winograd_points(size.columns);
}

// A larger kernel is cut into pieces of WINOGRAD_TAPS a side, and filled up with zeros. Each piece
// meets the input at a shift of its own, and counts as so many more channels.
int64_t winograd_depth(const Convolution *c);

// The floats in one plane: the panels of a matrix of (piece and channel, filter).
int64_t winograd_plane_weights(const Convolution *c);

// Planes go column by column, as the input's transform leaves them.
MUST_USE Status pack_winograd_kernel(const Convolution *c, TileSize size, const float **planes);

#endif
