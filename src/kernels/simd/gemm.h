// The GEMM micro-kernel: a tile of sums stays in registers over the whole depth.
#ifndef THAW_KERNELS_SIMD_GEMM_H
#define THAW_KERNELS_SIMD_GEMM_H

#include "kernels/simd/functions.h"

// A tile has STRIP_ROWS rows of TILE_VECTORS vectors, or fewer and longer rows.
enum { MOST_TILE_VECTORS = 8 };
typedef Floats Tile[STRIP_ROWS][MOST_TILE_VECTORS];

#define TILE_PANELS(vectors) (((int64_t)(vectors)*LANES + PANEL_WIDTH - 1) / PANEL_WIDTH)

// Runs its statement for each row `r` and vector `v` of a tile.
#define EACH_SUM(statement)                                                                        \
  UNROLLED for (int64_t v = 0; v < vectors; v++) {                                                 \
    UNROLLED for (int64_t r = 0; r < rows; r++) statement;                                         \
  }

INLINE void fetch_weights(uintptr_t address, int64_t panel_stride, int64_t vectors) {
  UNROLLED for (int64_t panel = 0; panel < TILE_PANELS(vectors); panel++) {
    __builtin_prefetch((const void *)(address + (size_t)(panel * panel_stride) * sizeof(float)), 0,
                       2);
  }
}

INLINE void multiply_tile(const Strip *strip, int64_t column, Tile sums, int64_t rows,
                          int64_t vectors) {
  const int64_t panel_stride = strip->panel_stride, step = strip->step;
  const float *right = strip->panels + column / PANEL_WIDTH * panel_stride + column % PANEL_WIDTH;
  const size_t fetch_step = strip->fetch_step;
  uintptr_t later = (uintptr_t)right + strip->fetch_distance;
  for (int64_t segment = 0; segment < strip->segment_count; segment++) {
    int64_t at = strip->segments[segment];
    const float *end = right + strip->depth * PANEL_WIDTH;
    _Pragma("GCC unroll 4") for (; right != end; right += PANEL_WIDTH, at += step) {
      if (rows > 2 && vectors > 1) fetch_weights(later += fetch_step, panel_stride, vectors);
      Floats weights[MOST_TILE_VECTORS];
      UNROLLED for (int64_t v = 0; v < vectors; v++) {
        weights[v] = load(right + v * LANES / PANEL_WIDTH * panel_stride + v * LANES % PANEL_WIDTH);
      }
      UNROLLED for (int64_t r = 0; r < rows; r++) {
        const Floats left = splat(strip->rows[r][at]);
        UNROLLED for (int64_t v = 0; v < vectors; v++) {
          sums[r][v] = multiply_add(left, weights[v], sums[r][v]);
        }
      }
    }
  }
}

// Applies all of the epilogue but its activation, and stores `lanes` lanes of each vector.
INLINE void store_tile(const Epilogue *epilogue, int64_t column, float *result, int64_t stride,
                       Tile sums, int64_t rows, int64_t vectors, int64_t lanes) {
  if (epilogue->scale != NULL) {
    EACH_SUM(sums[r][v] *= load_up_to(epilogue->scale + column + v * LANES, lanes))
  }
  if (epilogue->bias != NULL) {
    EACH_SUM(sums[r][v] += load_up_to(epilogue->bias + column + v * LANES, lanes))
  }
  if (epilogue->clamps_before_residual) {
    EACH_SUM(sums[r][v] = clamped(sums[r][v], epilogue->lowest, epilogue->highest))
  }
  if (epilogue->residual != NULL) {
    EACH_SUM(sums[r][v] += load_up_to(epilogue->residual + r * stride + column + v * LANES, lanes))
  }
  if (epilogue->clamps) {
    EACH_SUM(sums[r][v] = clamped(sums[r][v], epilogue->lowest, epilogue->highest))
  }
  EACH_SUM(store_up_to(result + r * stride + column + v * LANES, sums[r][v], lanes))
}

INLINE void gemm_tile(const Strip *strip, int64_t column, int64_t rows, int64_t vectors,
                      int64_t lanes) {
  const int64_t stride = strip->result_stride;
  Tile sums;
  EACH_SUM(sums[r][v] = splat(0))
  multiply_tile(strip, column, sums, rows, vectors);
  if (strip->accumulates) {
    EACH_SUM(sums[r][v] += load_up_to(strip->result + r * stride + column + v * LANES, lanes))
  }
  store_tile(&strip->epilogue, column, strip->result, stride, sums, rows, vectors, lanes);
}

// Eight independent sums keep the multipliers busy, so few rows take wider tiles.
INLINE void gemm_rows(const Strip *strip, int64_t rows) {
  const int64_t widest = rows == 1 ? MOST_TILE_VECTORS : rows == 2 ? 4 : TILE_VECTORS;
  int64_t column = 0;
  for (; column + widest * LANES <= strip->columns; column += widest * LANES) {
    gemm_tile(strip, column, rows, widest, LANES);
  }
  if (widest > 4 && column + (int64_t)4 * LANES <= strip->columns) {
    gemm_tile(strip, column, rows, 4, LANES);
    column += (int64_t)4 * LANES;
  }
  for (; widest > 2 && column + (int64_t)2 * LANES <= strip->columns;
       column += (int64_t)2 * LANES) {
    gemm_tile(strip, column, rows, 2, LANES);
  }
  for (; column < strip->columns; column += LANES) {
    gemm_tile(strip, column, rows, 1, strip->columns - column);
  }
}

INLINE void activate_strip(const Strip *strip) {
  if (strip->epilogue.activation == NULL) return;
  const int64_t together = strip->columns == strip->result_stride ? strip->row_count : 1;
  for (int64_t r = 0; r < strip->row_count; r += together) {
    float *row = strip->result + r * strip->result_stride;
    strip->epilogue.activation(row, row, together * strip->columns);
  }
}

KERNEL void multiply_strip_kernel(const Strip *strip) {
  switch (strip->row_count) {
  case 1: gemm_rows(strip, 1); break;
  case 2: gemm_rows(strip, 2); break;
  case 3: gemm_rows(strip, 3); break;
  case 4: gemm_rows(strip, 4); break;
  case 5: gemm_rows(strip, 5); break;
  default: gemm_rows(strip, STRIP_ROWS);
  }
  activate_strip(strip);
}

INLINE void add_dot_products(const Strip *strip, int64_t at, const float *column, Floats *sums,
                             int64_t lanes) {
  const Floats weights = load_up_to(column, lanes);
  UNROLLED for (int32_t r = 0; r < STRIP_ROWS; r++) {
    sums[r] = multiply_add(load_up_to(strip->rows[r] + at, lanes), weights, sums[r]);
  }
}

// The lanes run along the depth, since there are no columns to fill them.
KERNEL void multiply_column_kernel(const Strip *strip) {
  Floats sums[STRIP_ROWS] = {0};
  const float *column = strip->panels;
  const int64_t depth = strip->depth;
  for (int64_t segment = 0; segment < strip->segment_count; segment++, column += depth) {
    const int64_t at = strip->segments[segment];
    int64_t k = 0;
    for (; strip->step != 1 && k < depth; k++) {
      add_dot_products(strip, at + k * strip->step, column + k, sums, 1);
    }
    for (; k + LANES <= depth; k += LANES) add_dot_products(strip, at + k, column + k, sums, LANES);
    if (k < depth) add_dot_products(strip, at + k, column + k, sums, depth - k);
  }
  UNROLLED for (int32_t r = 0; r < STRIP_ROWS; r++) {
    if (r == strip->row_count) break;
    const Epilogue *epilogue = &strip->epilogue;
    float *result = strip->result + r * strip->result_stride;
    float sum = sum_of_lanes(sums[r]) + (strip->accumulates ? *result : 0);
    if (epilogue->scale != NULL) sum *= *epilogue->scale;
    if (epilogue->bias != NULL) sum += *epilogue->bias;
    if (epilogue->clamps_before_residual)
      sum = clamped(splat(sum), epilogue->lowest, epilogue->highest)[0];
    if (epilogue->residual != NULL) sum += epilogue->residual[r * strip->result_stride];
    *result = epilogue->clamps ? clamped(splat(sum), epilogue->lowest, epilogue->highest)[0] : sum;
  }
  activate_strip(strip);
}

KERNEL void transpose_kernel(const float *source, int64_t source_stride, float *target,
                             int64_t target_stride, int64_t rows, int64_t columns) {
  const int64_t whole_rows = rows / LANES * LANES, whole_columns = columns / LANES * LANES;
  for (int64_t row = 0; row < whole_rows; row += LANES) {
    for (int64_t column = 0; column < whole_columns; column += LANES) {
      Floats square[LANES];
      UNROLLED for (int32_t i = 0; i < LANES; i++) {
        square[i] = load(source + (row + i) * source_stride + column);
      }
      transpose_square(square);
      UNROLLED for (int32_t i = 0; i < LANES; i++) {
        store(target + (column + i) * target_stride + row, square[i]);
      }
    }
  }
  for (int64_t row = 0; row < rows; row++) {
    for (int64_t column = row < whole_rows ? whole_columns : 0; column < columns; column++) {
      target[column * target_stride + row] = source[row * source_stride + column];
    }
  }
}

#endif
