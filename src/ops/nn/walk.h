// Visits every position of a window in an input of known shape. A pixel is the channels at one
// position, and a line is the output pixels that differ only on the last spatial axis.
#ifndef THAW_OPS_NN_WALK_H
#define THAW_OPS_NN_WALK_H

#include "base/threads.h"
#include "kernels/kernels.h"
#include "ops/nn/window.h"

typedef struct {
  int64_t input, output, size, stride, dilation, before;
} AxisGeometry;

typedef struct {
  int32_t rank;
  AxisGeometry axes[MAX_WINDOW_RANK];
  int64_t batch, lines, line_length;
  int64_t window_cells; // It stops at INT64_MAX.
} Geometry;

static inline int64_t channels_of(const Tensor *image) {
  return image->shape.dims[image->shape.rank - 1];
}

// For a window and shapes that window_output_shape() accepts and gives.
Geometry geometry_of(const Window *window, const Shape *input, const Shape *output);

// The window that has this geometry, with explicit padding.
Window window_of(const Geometry *geometry);

// What a visit writes, which decides the lines that may be visited at the same time.
typedef enum { WRITES_OUTPUT, WRITES_INPUT, WRITES_KERNEL } Writes;

typedef void VisitRun(const void *context, const PixelRun *run, int32_t thread);

typedef struct {
  const Geometry *geometry;
  Writes writes;
  int64_t tap_work; // The cost of one tap of one pixel.
  // If there is one, it is called before the visits to each band of up to walk_band_lines() lines.
  ParallelTask *begin_band;
  VisitRun *visit;
  const void *context;
  int64_t band_lines; // Unless it is 0, it stands for walk_band_lines().
} Walk;

int64_t walk_band_lines(const Geometry *geometry, Writes writes);

// The order of the writes to one position does not depend on the number of threads.
MUST_USE Status walk_windows(const Walk *walk, Arena *scratch);

#endif
