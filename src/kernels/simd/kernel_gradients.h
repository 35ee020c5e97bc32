// The loops for the gradient of a convolution's kernel.
#ifndef THAW_KERNELS_SIMD_KERNEL_GRADIENTS_H
#define THAW_KERNELS_SIMD_KERNEL_GRADIENTS_H

#include "kernels/simd/winograd.h"

// Depthwise --------------------------------------------------------------------------------------

typedef struct {
  const PixelRun *run;
  int64_t channels;
  const float *input, *gradient;
  float *kernel;
} TapProducts;

// A tile's rows are taps.
INLINE void add_tap_tile(const TapProducts *p, const Tap *taps, int64_t channel, int64_t rows,
                         int64_t vectors, int64_t lanes) {
  const int64_t channels = p->channels, step = p->run->step * channels;
  const float *gradient = p->gradient + channel, *inputs[STRIP_ROWS];
  float *cells[STRIP_ROWS];
  UNROLLED for (int64_t r = 0; r < rows; r++) {
    inputs[r] = p->input + taps[r].pixel * channels + channel;
    cells[r] = p->kernel + taps[r].cell * channels + channel;
  }
  Tile sums;
  EACH_SUM(sums[r][v] = load_up_to(cells[r] + v * LANES, lanes))
  for (int64_t at = 0; at < p->run->count * step; at += step, gradient += channels) {
    EACH_SUM(sums[r][v] = multiply_add(load_up_to(inputs[r] + at + v * LANES, lanes),
                                       load_up_to(gradient + v * LANES, lanes), sums[r][v]))
  }
  EACH_SUM(store_up_to(cells[r] + v * LANES, sums[r][v], lanes))
}

INLINE void add_tap_rows(const TapProducts *p, const Tap *taps, int64_t rows) {
  enum { VECTORS = 4, WIDTH = VECTORS * LANES };
  int64_t channel = 0;
  for (; channel + WIDTH <= p->channels; channel += WIDTH) {
    add_tap_tile(p, taps, channel, rows, VECTORS, LANES);
  }
  for (; channel < p->channels; channel += LANES) {
    add_tap_tile(p, taps, channel, rows, 1, p->channels - channel);
  }
}

KERNEL void add_tap_products_kernel(const PixelRun *run, int64_t channels, const float *input,
                                    const float *gradient, float *kernel) {
  const TapProducts p = {run, channels, input, gradient, kernel};
  int64_t tap = 0;
  for (; tap + 3 <= run->tap_count; tap += 3) add_tap_rows(&p, run->taps + tap, 3);
  for (; tap < run->tap_count; tap++) add_tap_rows(&p, run->taps + tap, 1);
}

// Winograd's method ------------------------------------------------------------------------------

// The transpose of from_points(), with each point scaled as Lagrange's interpolation asks.
INLINE void gradient_to_points(const Floats *g, Floats *points, int64_t step, int64_t side) {
  if (side == 1) {
    points[0] = g[0];
    return;
  }
  const float near = WINOGRAD_NEAR, far = WINOGRAD_FAR, near2 = near * near, far2 = far * far;
  const float near_scale = 1 / (2 * near2 * (near2 - far2));
  const float far_scale = 1 / (2 * far2 * (far2 - near2));
  const Floats near_even = near_scale * plus_times(g[0], near2, g[2]);
  const Floats far_even = far_scale * plus_times(g[0], far2, g[2]);
  const Floats near_odd = plus_times(g[1], near2, g[3]), far_odd = plus_times(g[1], far2, g[3]);
  points[0] = g[0] * (1 / (near2 * far2));
  points[step] = plus_times(near_even, near * near_scale, near_odd);
  points[2 * step] = plus_times(near_even, -near * near_scale, near_odd);
  points[3 * step] = plus_times(far_even, far * far_scale, far_odd);
  points[4 * step] = plus_times(far_even, -far * far_scale, far_odd);
  points[5 * step] = g[3];
}

INLINE void transform_gradient(const WinogradInputs *tile, int64_t filter, float *plane,
                               TileSize size, int64_t lanes) {
  Floats half[MOST_WINOGRAD_POINTS * MOST_WINOGRAD_POINTS], line[MOST_WINOGRAD_POINTS];
  for (int64_t row = 0; row < size.rows; row++) {
    const int64_t first = tile->corner + row * tile->row_step + filter;
    const uint32_t inside = (tile->row_mask >> row & 1) != 0 ? tile->column_mask : 0;
    UNROLLED for (int64_t i = 0; i < size.columns; i++) {
      line[i] = (inside >> i & 1) == 0
                    ? splat(0)
                    : load_up_to(&tile->input[first + i * tile->column_step], lanes);
    }
    gradient_to_points(line, half + row, size.rows, size.columns);
  }
  for (int64_t column = 0; column < winograd_points(size.columns); column++) {
    gradient_to_points(half + column * size.rows, line, 1, size.rows);
    UNROLLED for (int64_t i = 0; i < winograd_points(size.rows); i++) {
      store(plane, line[i]);
      plane += tile->planes.stride;
    }
  }
}

KERNEL void winograd_gradient_kernel(TileSize size, const WinogradInputs *tile,
                                     int64_t panel_stride) {
  const WinogradInputs own = *tile; // The compiler can tell that no store changes a copy.
  for (int64_t filter = 0; filter < own.channels; filter += LANES) {
    float *plane = own.planes.first + filter / PANEL_WIDTH * panel_stride + filter % PANEL_WIDTH;
    if (size.rows == 1) {
      transform_gradient(&own, filter, plane, (TileSize){1, 4}, own.channels - filter);
    } else {
      transform_gradient(&own, filter, plane, (TileSize){4, 4}, own.channels - filter);
    }
  }
}

// Tap i sums each point's value times the point to the power i.
INLINE void points_to_taps(const Floats *m, Floats *taps, int64_t step, int64_t side) {
  if (side == 1) {
    taps[0] = m[0];
    return;
  }
  const float near = WINOGRAD_NEAR, far = WINOGRAD_FAR;
  const Floats near_sum = m[1] + m[2], far_sum = m[3] + m[4];
  taps[0] = m[0] + near_sum + far_sum;
  taps[step] = plus_times(near * (m[1] - m[2]), far, m[3] - m[4]);
  taps[2 * step] = plus_times(plus_times(m[5], near * near, near_sum), far * far, far_sum);
}

INLINE void add_taps(const float *plane, int64_t plane_stride, FloatRows cells, TileSize size,
                     int64_t lanes) {
  const int64_t height = winograd_points(size.rows), width = winograd_points(size.columns);
  Floats half[WINOGRAD_TAPS * MOST_WINOGRAD_POINTS], line[MOST_WINOGRAD_POINTS];
  for (int64_t column = 0; column < width; column++) {
    UNROLLED for (int64_t i = 0; i < height; i++, plane += plane_stride) {
      line[i] = load_up_to(plane, lanes);
    }
    points_to_taps(line, half + column, width, size.rows);
  }
  for (int64_t row = 0; row <= height - size.rows; row++) {
    points_to_taps(half + row * width, line, 1, size.columns);
    UNROLLED for (int64_t i = 0; i < WINOGRAD_TAPS; i++, cells.first += cells.stride) {
      store_up_to(cells.first, load_up_to(cells.first, lanes) + line[i], lanes);
    }
  }
}

KERNEL void winograd_add_taps_kernel(TileSize size, FloatRows planes, FloatRows cells,
                                     int64_t count) {
  for (int64_t at = 0; at < count; at += LANES) {
    const FloatRows own = {cells.first + at, cells.stride};
    if (size.rows == 1) {
      add_taps(planes.first + at, planes.stride, own, (TileSize){1, 4}, count - at);
    } else {
      add_taps(planes.first + at, planes.stride, own, (TileSize){4, 4}, count - at);
    }
  }
}

#endif
