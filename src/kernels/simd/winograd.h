// The transforms of Winograd's convolution. A side of 2 outputs interpolates at 0, 1, -1 and
// infinity; a side of 4 at 0, NEAR, -NEAR, FAR, -FAR and infinity. A side of 1 is not transformed.
#ifndef THAW_KERNELS_SIMD_WINOGRAD_H
#define THAW_KERNELS_SIMD_WINOGRAD_H

#include <math.h>

#include "base/counts.h"
#include "kernels/simd/gemm.h"

INLINE Floats plus_times(Floats x, float factor, Floats y) {
  return multiply_add(splat(factor), y, x);
}

// Each point's value is the product with the polynomial whose roots are the other points.
INLINE void to_points(const Floats *d, Floats *points, int64_t step, int64_t side) {
  if (side == 1) {
    points[0] = d[0];
    return;
  }
  if (side == 2) {
    points[0] = d[2] - d[0];
    points[step] = d[2] + d[1];
    points[2 * step] = d[2] - d[1];
    points[3 * step] = d[3] - d[1];
    return;
  }
  const float near = WINOGRAD_NEAR, far = WINOGRAD_FAR, near2 = near * near, far2 = far * far;
  const Floats near_even = plus_times(d[4], -far2, d[2]), near_odd = plus_times(d[3], -far2, d[1]);
  const Floats far_even = plus_times(d[4], -near2, d[2]), far_odd = plus_times(d[3], -near2, d[1]);
  points[0] = plus_times(near_even, -near2, plus_times(d[2], -far2, d[0]));
  points[step] = plus_times(near_even, near, near_odd);
  points[2 * step] = plus_times(near_even, -near, near_odd);
  points[3 * step] = plus_times(far_even, far, far_odd);
  points[4 * step] = plus_times(far_even, -far, far_odd);
  points[5 * step] = plus_times(plus_times(d[5], -far2, d[3]), -near2, near_odd);
}

// Output i sums each point's value times the point to the power i.
INLINE void from_points(const Floats *m, Floats *outputs, int64_t step, int64_t side) {
  if (side == 1) {
    outputs[0] = m[0];
    return;
  }
  const Floats near_sum = m[1] + m[2], near_gap = m[1] - m[2];
  if (side == 2) {
    outputs[0] = m[0] + near_sum;
    outputs[step] = near_gap + m[3];
    return;
  }
  const float near = WINOGRAD_NEAR, far = WINOGRAD_FAR;
  const Floats far_sum = m[3] + m[4], far_gap = m[3] - m[4];
  outputs[0] = m[0] + near_sum + far_sum;
  outputs[step] = plus_times(near * near_gap, far, far_gap);
  outputs[2 * step] = plus_times(near * near * near_sum, far * far, far_sum);
  outputs[3 * step] =
      plus_times(plus_times(m[5], near * near * near, near_gap), far * far * far, far_gap);
}

INLINE void transform_input(const WinogradInputs *tile, int64_t channel, TileSize size,
                            bool has_padding, int64_t lanes) {
  const int64_t height = winograd_points(size.rows), width = winograd_points(size.columns);
  Floats half[MOST_WINOGRAD_POINTS * MOST_WINOGRAD_POINTS], line[MOST_WINOGRAD_POINTS];
  for (int64_t row = 0; row < height; row++) {
    const int64_t first = tile->corner + row * tile->row_step + channel;
    const uint32_t inside = (tile->row_mask >> row & 1) != 0 ? tile->column_mask : 0;
    UNROLLED for (int64_t i = 0; i < width; i++) {
      line[i] = has_padding && (inside >> i & 1) == 0
                    ? splat(0)
                    : load_up_to(&tile->input[first + i * tile->column_step], lanes);
    }
    to_points(line, half + row, height, size.columns);
  }
  float *plane = tile->planes.first + channel;
  for (int64_t column = 0; column < width; column++) {
    to_points(half + column * height, line, 1, size.rows);
    UNROLLED for (int64_t i = 0; i < height; i++, plane += tile->planes.stride) {
      store_up_to(plane, line[i], lanes);
    }
  }
}

INLINE void transform_inputs(const WinogradInputs *tile, TileSize size) {
  const WinogradInputs own = *tile; // The compiler can tell that no store changes a copy.
  const bool has_padding = own.row_mask + 1 != 1U << winograd_points(size.rows) ||
                           own.column_mask + 1 != 1U << winograd_points(size.columns);
  int64_t channel = 0;
  for (; !has_padding && channel + LANES <= own.channels; channel += LANES) {
    transform_input(&own, channel, size, false, LANES);
  }
  for (; channel + LANES <= own.channels; channel += LANES) {
    transform_input(&own, channel, size, true, LANES);
  }
  if (channel < own.channels) transform_input(&own, channel, size, true, own.channels - channel);
}

KERNEL void winograd_input_kernel(TileSize size, const WinogradInputs *tile) {
  switch (size.rows) {
  case 1: transform_inputs(tile, (TileSize){1, 4}); break;
  case 2: transform_inputs(tile, (TileSize){2, 2}); break;
  default: transform_inputs(tile, (TileSize){4, 4});
  }
}

// With few channels, setting up a GEMM for each plane would cost half as much as doing it.
KERNEL void winograd_products_kernel(const WinogradProducts *products) {
  const WinogradProducts p = *products;
  const int64_t only_segment = 0;
  for (int64_t plane = 0; plane < p.planes; plane++) {
    for (int64_t row = 0; row < p.strips * STRIP_ROWS; row += STRIP_ROWS) {
      Strip strip = {.segments = &only_segment,
                     .segment_count = 1,
                     .depth = p.depth,
                     .step = 1,
                     .panels = p.panels + plane * p.plane_weights,
                     .panel_stride = p.depth * PANEL_WIDTH,
                     .columns = p.columns,
                     .result = p.outputs.first + plane * p.outputs.stride + row * p.columns,
                     .result_stride = p.columns};
      UNROLLED for (int64_t r = 0; r < STRIP_ROWS; r++) {
        strip.rows[r] = p.inputs.first + plane * p.inputs.stride + (row + r) * p.depth;
      }
      gemm_rows(&strip, STRIP_ROWS);
    }
  }
}

// Gives the sum of the outputs before their epilogue.
INLINE Floats transform_output(const WinogradOutputs *tile, int64_t filter, TileSize size,
                               int64_t lanes) {
  const int64_t height = winograd_points(size.rows), width = winograd_points(size.columns);
  Floats half[MOST_WINOGRAD_POINTS * MOST_WINOGRAD_POINTS], line[MOST_WINOGRAD_POINTS];
  const float *plane = tile->planes.first + filter;
  for (int64_t column = 0; column < width; column++) {
    UNROLLED for (int64_t i = 0; i < height; i++, plane += tile->planes.stride) {
      line[i] = load_up_to(plane, lanes);
    }
    from_points(line, half + column, width, size.rows);
  }
  Floats total = splat(0);
  for (int64_t row = 0; row < smaller(size.rows, tile->inside.rows); row++) {
    from_points(half + row * width, line, 1, size.columns);
    Tile sums;
    UNROLLED for (int64_t i = 0; i < size.columns; i += 2) total += line[i] + line[i + 1];
    UNROLLED for (int64_t i = 0; i < size.columns; i++) sums[i][0] = line[i];
    Epilogue epilogue = tile->epilogue;
    if (epilogue.residual != NULL) epilogue.residual += row * tile->row_step;
    float *result = tile->result + row * tile->row_step;
    UNROLLED for (int64_t columns = size.columns; columns > 0; columns--) {
      if (columns != tile->inside.columns) continue;
      store_tile(&epilogue, filter, result, tile->column_step, sums, columns, 1, lanes);
      break;
    }
  }
  return total;
}

INLINE bool transform_outputs(const WinogradOutputs *tile, TileSize size) {
  Floats total = splat(0);
  int64_t filter = 0;
  for (; filter + LANES <= tile->filters; filter += LANES) {
    total += transform_output(tile, filter, size, LANES);
  }
  if (filter < tile->filters) total += transform_output(tile, filter, size, tile->filters - filter);
  return isfinite(sum_of_lanes(total));
}

INLINE void activate_outputs(const WinogradOutputs *tile) {
  const int64_t together = tile->column_step == tile->filters ? tile->inside.columns : 1;
  for (int64_t row = 0; row < tile->inside.rows; row++) {
    for (int64_t column = 0; column < tile->inside.columns; column += together) {
      float *pixel = tile->result + row * tile->row_step + column * tile->column_step;
      tile->epilogue.activation(pixel, pixel, together * tile->filters);
    }
  }
}

KERNEL bool winograd_output_kernel(TileSize size, const WinogradOutputs *tile) {
  const bool is_finite = size.rows == 1   ? transform_outputs(tile, (TileSize){1, 4})
                         : size.rows == 2 ? transform_outputs(tile, (TileSize){2, 2})
                                          : transform_outputs(tile, (TileSize){4, 4});
  if (tile->epilogue.activation != NULL) activate_outputs(tile);
  return is_finite;
}

#endif
