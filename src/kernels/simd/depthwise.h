// A line of a depthwise convolution. A tile is one vector of channels in some neighbouring pixels,
// so each input is loaded once for all the windows of the tile that cover it.
#ifndef THAW_KERNELS_SIMD_DEPTHWISE_H
#define THAW_KERNELS_SIMD_DEPTHWISE_H

#include "base/counts.h"
#include "kernels/simd/gemm.h"

// With a row of the widest window's weights and an input, the sums fit 16 registers.
enum { MOST_LINE_PIXELS = 7 };

// `first` is the input pixel under the first window's first cell.
INLINE void add_window_row(const DepthwiseLine *line, int64_t row, int64_t first, int64_t channel,
                           Floats *sums, int64_t pixels, int64_t width, int64_t stride) {
  const int64_t channels = line->channels, span = (pixels - 1) * stride + width;
  Floats weights[WIDEST_LINE_WINDOW];
  UNROLLED for (int64_t cell = 0; cell < width; cell++) {
    weights[cell] = load(line->kernel + (row * width + cell) * channels + channel);
  }
  int64_t at = first * channels + channel;
  _Pragma("GCC unroll 32") for (int64_t i = 0; i < span; i++, at += channels) {
    if (i < width / 2 && first < -i) continue;
    if (i >= span - width / 2 && line->input_length - first <= i) continue;
    const Floats x = load(line->inputs[row] + at);
    UNROLLED for (int64_t pixel = 0; pixel < pixels; pixel++) {
      const int64_t cell = i - pixel * stride;
      if (cell >= 0 && cell < width) sums[pixel] = multiply_add(x, weights[cell], sums[pixel]);
    }
  }
}

// The last vector overlaps the one before it, rather than being a part of one.
INLINE void depthwise_pixels(const DepthwiseLine *line, int64_t pixel, int64_t pixels,
                             int64_t width, int64_t stride) {
  const int64_t channels = line->channels;
  float *result = line->result + pixel * channels;
  Epilogue epilogue = line->epilogue;
  if (epilogue.residual != NULL) epilogue.residual += pixel * channels;
  for (int64_t next = 0; next < channels; next += LANES) {
    const int64_t channel = smaller(next, channels - LANES);
    Floats sums[MOST_LINE_PIXELS], tile[MOST_LINE_PIXELS][MOST_TILE_VECTORS];
    UNROLLED for (int64_t i = 0; i < pixels; i++) sums[i] = splat(0);
    for (int64_t row = 0; row < line->input_count; row++) {
      add_window_row(line, row, pixel * stride - line->before, channel, sums, pixels, width,
                     stride);
    }
    UNROLLED for (int64_t i = 0; i < pixels; i++) tile[i][0] = sums[i];
    store_tile(&epilogue, channel, result, channels, tile, pixels, 1, LANES);
  }
  if (epilogue.activation != NULL) epilogue.activation(result, result, pixels * channels);
}

// So does the last tile.
INLINE void depthwise_tiles(const DepthwiseLine *line, int64_t width, int64_t stride) {
  for (int64_t pixel = 0; pixel < line->length;) {
    const int64_t left = line->length - pixel;
    if (left >= MOST_LINE_PIXELS && left != (int64_t)2 * LEAST_LINE_LENGTH) {
      depthwise_pixels(line, pixel, MOST_LINE_PIXELS, width, stride);
      pixel += MOST_LINE_PIXELS;
    } else {
      depthwise_pixels(line, smaller(pixel, line->length - LEAST_LINE_LENGTH), LEAST_LINE_LENGTH,
                       width, stride);
      pixel += LEAST_LINE_LENGTH;
    }
  }
}

// A function for each window keeps the compiler's choice of registers good.
#define DEPTHWISE_LINE_KERNEL(width, stride)                                                       \
  KERNEL void depthwise_##width##_by_##stride(const DepthwiseLine *line) {                         \
    depthwise_tiles(line, width, stride);                                                          \
  }

DEPTHWISE_LINE_KERNEL(3, 1)
DEPTHWISE_LINE_KERNEL(3, 2)
DEPTHWISE_LINE_KERNEL(5, 1)
DEPTHWISE_LINE_KERNEL(5, 2)
DEPTHWISE_LINE_KERNEL(7, 1)
DEPTHWISE_LINE_KERNEL(7, 2)

KERNEL void depthwise_line_kernel(const DepthwiseLine *line) {
  static void (*const BY_WINDOW[][2])(const DepthwiseLine *) = {
      {depthwise_3_by_1, depthwise_3_by_2},
      {depthwise_5_by_1, depthwise_5_by_2},
      {depthwise_7_by_1, depthwise_7_by_2},
  };
  BY_WINDOW[line->width / 2 - 1][line->stride - 1](line);
}

#endif
