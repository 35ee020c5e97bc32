// The transforms of Winograd's convolution, for square tiles of 2 or 4 outputs a side. The small
// tile interpolates at 0, 1, -1 and infinity; the large one at 0, NEAR, -NEAR, FAR, -FAR and
// infinity.
#ifndef THAW_KERNELS_SIMD_WINOGRAD_H
#define THAW_KERNELS_SIMD_WINOGRAD_H

#include <math.h>

#include "kernels/simd/gemm.h"

INLINE Floats plus_times(Floats x, float factor, Floats y) {
  return multiply_add(splat(factor), y, x);
}

// Each point's value is the product with the polynomial whose roots are the other points.
INLINE void to_points(const Floats *d, Floats *points, int64_t step, int64_t side) {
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

INLINE void transform_input(const float *const *pixels, int64_t channel, FloatRows planes,
                            int64_t side, int64_t lanes) {
  const int64_t size = side + 2;
  Floats half[MOST_WINOGRAD_POINTS * MOST_WINOGRAD_POINTS], line[MOST_WINOGRAD_POINTS];
  for (int64_t row = 0; row < size; row++) {
    UNROLLED for (int64_t i = 0; i < size; i++) {
      line[i] = load_up_to(pixels[row * size + i] + channel, lanes);
    }
    to_points(line, half + row, size, side);
  }
  for (int64_t column = 0; column < size; column++) {
    to_points(half + column * size, line, 1, side);
    UNROLLED for (int64_t i = 0; i < size; i++) {
      store_up_to(planes.first + (column * size + i) * planes.stride + channel, line[i], lanes);
    }
  }
}

KERNEL void winograd_input_kernel(int64_t side, const float *const *pixels, int64_t channels,
                                  FloatRows planes) {
  for (int64_t channel = 0; channel < channels; channel += LANES) {
    if (side == 2) {
      transform_input(pixels, channel, planes, 2, channels - channel);
    } else if (channels - channel >= LANES) {
      transform_input(pixels, channel, planes, 4, LANES);
    } else {
      transform_input(pixels, channel, planes, 4, channels - channel);
    }
  }
}

// Gives the sum of the outputs before their epilogue.
INLINE Floats transform_output(const WinogradTile *tile, int64_t filter, int64_t side,
                               int64_t lanes) {
  const int64_t size = side + 2;
  Floats half[MOST_WINOGRAD_POINTS * MOST_WINOGRAD_POINTS], line[MOST_WINOGRAD_POINTS];
  for (int64_t column = 0; column < size; column++) {
    UNROLLED for (int64_t i = 0; i < size; i++) {
      const float *plane = tile->planes.first + (column * size + i) * tile->planes.stride;
      line[i] = load_up_to(plane + filter, lanes);
    }
    from_points(line, half + column, size, side);
  }
  Floats total = splat(0);
  for (int64_t row = 0; row < tile->rows; row++) {
    from_points(half + row * size, line, 1, side);
    Tile sums;
    UNROLLED for (int64_t i = 0; i < side; i++) total += sums[i][0] = line[i];
    Epilogue epilogue = tile->epilogue;
    if (epilogue.residual != NULL) epilogue.residual += row * tile->result.stride;
    float *result = tile->result.first + row * tile->result.stride;
    UNROLLED for (int64_t columns = 1; columns <= side; columns++) {
      if (columns != tile->columns) continue;
      store_tile(&epilogue, filter, result, tile->filters, sums, columns, 1, lanes);
    }
  }
  return total;
}

KERNEL bool winograd_output_kernel(int64_t side, const WinogradTile *tile) {
  Floats total = splat(0);
  for (int64_t filter = 0; filter < tile->filters; filter += LANES) {
    if (side == 2) {
      total += transform_output(tile, filter, 2, tile->filters - filter);
    } else if (tile->filters - filter >= LANES) {
      total += transform_output(tile, filter, 4, LANES);
    } else {
      total += transform_output(tile, filter, 4, tile->filters - filter);
    }
  }
  for (int64_t row = 0; tile->epilogue.activation != NULL && row < tile->rows; row++) {
    float *result = tile->result.first + row * tile->result.stride;
    tile->epilogue.activation(result, result, tile->columns * tile->filters);
  }
  return isfinite(sum_of_lanes(total));
}

#endif
