// A kernel's values at the points of Winograd's method.
#ifndef THAW_OPS_NN_WINOGRAD_KERNEL_H
#define THAW_OPS_NN_WINOGRAD_KERNEL_H

#include "ops/nn/convolve.h"

static inline int64_t winograd_planes(TileSize size) {
  return winograd_points(size.rows) * winograd_points(size.columns);
}

// The floats in one plane: the panels of a matrix of (channel, filter).
int64_t winograd_plane_weights(const Convolution *c);

// Planes go column by column, as the input's transform leaves them.
MUST_USE Status pack_winograd_kernel(const Convolution *c, TileSize size, const float **planes);

#endif
