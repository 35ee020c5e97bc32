// Maximum pooling of rectangular regions into a fixed grid of bins, as in Fast R-CNN.
#ifndef THAW_OPS_IMAGE_REGIONS_H
#define THAW_OPS_IMAGE_REGIONS_H

#include "ops/core/builder.h"

typedef struct {
  int64_t height, width;
  double scale; // Turns a corner's coordinate into a cell's, once it is rounded.
} RegionBins;

// `images` is (batch, channels, height, width). `corners` is (batch, regions, 4): left, top, right
// and bottom, all inclusive. The result is (batch, regions, channels, bins...), and 0 where a bin
// is empty.
Value op_pool_regions(Builder *b, Value images, Value corners, RegionBins bins);

#endif
