// The loops that look at a whole row.
#ifndef THAW_KERNELS_SIMD_ROWS_H
#define THAW_KERNELS_SIMD_ROWS_H

#include <math.h>

#include "kernels/simd/elementwise.h"
#include "kernels/simd/gemm.h"

// Separate sums hide the latency of an addition. Blocks keep a long sum's rounding error small.
enum { CHAINS = 4, CHAINED_LANES = CHAINS * LANES, SUM_BLOCK = 2048 };

// The sum of the elements, or of their squared distances from `center`.
INLINE float sum_block(const float *x, int64_t count, bool squares, float center) {
  Floats sums[CHAINS] = {0};
  int64_t i = 0;
  for (; i + CHAINED_LANES <= count; i += CHAINED_LANES) {
    UNROLLED for (int64_t chain = 0; chain < CHAINS; chain++) {
      const Floats term = load(x + i + chain * LANES) - center;
      sums[chain] += squares ? term * term : term;
    }
  }
  for (; i < count; i += LANES) {
    const Floats term = load_up_to(x + i, count - i) - center;
    sums[0] += choose(first_lanes(count - i), squares ? term * term : term, splat(0));
  }
  return sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

INLINE float sum_blocks(const float *x, int64_t count, bool squares, float center) {
  double sum = 0;
  for (int64_t i = 0; i < count; i += SUM_BLOCK) {
    sum += sum_block(x + i, count - i < SUM_BLOCK ? count - i : SUM_BLOCK, squares, center);
  }
  return (float)sum;
}

KERNEL float sum_kernel(const float *x, int64_t count) {
  return sum_blocks(x, count, false, 0);
}

KERNEL float largest_kernel(const float *x, int64_t count) {
  const Floats none = splat(-INFINITY);
  Floats best = none;
  Mask unordered = {0};
  for (int64_t i = 0; i < count; i += LANES) {
    const Floats next = count - i >= LANES
                            ? load(x + i)
                            : choose(first_lanes(count - i), load_first(x + i, count - i), none);
    best = at_least(best, next);
    unordered |= is_nan(next);
  }
  float largest = best[0];
  int32_t any_nan = unordered[0];
  UNROLLED for (int32_t lane = 1; lane < LANES; lane++) {
    largest = best[lane] > largest ? best[lane] : largest;
    any_nan |= unordered[lane];
  }
  return any_nan != 0 ? NAN : largest;
}

KERNEL void softmax_kernel(const float *x, float *result, int64_t count) {
  const float largest = largest_kernel(x, count);
  FILL_RESULT(bounded_exponential(AT(x) - largest));
  const float scale = 1 / sum_kernel(result, count);
  FILL_RESULT(AT(result) * scale);
}

KERNEL void normalize_kernel(const float *x, float epsilon, const Epilogue *epilogue, float *result,
                             int64_t count) {
  const float mean = sum_kernel(x, count) / (float)count;
  const float variance = sum_blocks(x, count, true, mean) / (float)count;
  const Floats factor = 1.0F / square_root(splat(variance + epsilon));
  const Epilogue own = *epilogue; // The compiler can tell that no store changes a copy.
  for (int64_t i = 0; i < count; i += LANES) {
    Tile tile;
    tile[0][0] = (load_up_to(x + i, count - i) - mean) * factor;
    store_tile(&own, i, result, 0, tile, 1, 1, count - i);
  }
  if (own.activation != NULL) own.activation(result, result, count);
}

#endif
