// Sums down the columns of a matrix, and the gradients of normalizations, which need such sums.
#ifndef THAW_KERNELS_SIMD_COLUMNS_H
#define THAW_KERNELS_SIMD_COLUMNS_H

#include "kernels/simd/rows.h"

// One vector's columns of some rows.
typedef struct {
  int64_t start, column, stride, rows, lanes;
} Piece;

// A few rows are read side by side, so that memory is read in order and the sums are seldom stored.
enum { ROWS_TOGETHER = 4 };

// Runs its statement for each `piece` of a matrix. The whole ones have constant sizes.
#define EACH_PIECE(rows, columns, statement)                                                       \
  for (int64_t row = 0, together = ROWS_TOGETHER; row < (rows); row += together) {                 \
    if (row + together > (rows)) together = 1;                                                     \
    int64_t column = 0;                                                                            \
    for (; together > 1 && column + LANES <= (columns); column += LANES) {                         \
      const Piece piece = {row * (columns), column, columns, ROWS_TOGETHER, LANES};                \
      statement;                                                                                   \
    }                                                                                              \
    for (; column < (columns); column += LANES) {                                                  \
      const Piece piece = {row * (columns), column, columns, together, (columns)-column};          \
      statement;                                                                                   \
    }                                                                                              \
  }

INLINE Floats load_piece(const float *matrix, Piece piece, int64_t row) {
  return load_up_to(matrix + piece.start + row * piece.stride + piece.column, piece.lanes);
}

INLINE void add_to_sums(float *sums, Piece piece, Floats terms) {
  store_up_to(sums + piece.column, load_up_to(sums + piece.column, piece.lanes) + terms,
              piece.lanes);
}

INLINE void add_terms(ColumnTerm term, const float *x, const float *other, float *sums,
                      Piece piece) {
  Floats sum = splat(0);
  for (int64_t r = 0; r < piece.rows; r++) {
    const Floats value = load_piece(x, piece, r);
    if (term == TERM_VALUE) {
      sum += value;
    } else if (term == TERM_PRODUCT) {
      sum = multiply_add(value, load_piece(other, piece, r), sum);
    } else {
      const Floats distance = value - load_up_to(other + piece.column, piece.lanes);
      sum = multiply_add(distance, distance, sum);
    }
  }
  add_to_sums(sums, piece, sum);
}

KERNEL void add_columns_kernel(ColumnTerm term, const float *x, const float *other, int64_t rows,
                               int64_t columns, float *sums) {
  if (term == TERM_VALUE) {
    EACH_PIECE(rows, columns, add_terms(TERM_VALUE, x, other, sums, piece))
  } else if (term == TERM_PRODUCT) {
    EACH_PIECE(rows, columns, add_terms(TERM_PRODUCT, x, other, sums, piece))
  } else {
    EACH_PIECE(rows, columns, add_terms(TERM_SQUARED_DISTANCE, x, other, sums, piece))
  }
}

// Batch normalization ----------------------------------------------------------------------------

// Working out the result again is faster than reading it.
INLINE Floats before_clamp(const NormalizedRows *n, Floats gradient, Floats centered,
                           int64_t column, int64_t lanes) {
  if (!n->clamps) return gradient;
  const Floats y = multiply_add(centered, load_up_to(n->factor + column, lanes),
                                load_up_to(n->offset + column, lanes));
  return choose((y > splat(0)) & ~(y >= splat(n->highest)), gradient, splat(0));
}

INLINE void add_gradient_terms(const NormalizedRows *n, float *sums, Piece piece) {
  const Floats mean = load_up_to(n->mean + piece.column, piece.lanes);
  Floats sum = splat(0), moment = splat(0);
  for (int64_t r = 0; r < piece.rows; r++) {
    const Floats centered = load_piece(n->x, piece, r) - mean;
    const Floats gradient =
        before_clamp(n, load_piece(n->gradient, piece, r), centered, piece.column, piece.lanes);
    sum += gradient;
    moment = multiply_add(gradient, centered, moment);
  }
  add_to_sums(sums, piece, sum);
  add_to_sums(sums + piece.stride, piece, moment);
}

KERNEL void batch_norm_sums_kernel(const NormalizedRows *given, float *sums) {
  const NormalizedRows n = *given; // The compiler can tell that no store changes a copy.
  EACH_PIECE(n.rows, n.columns, add_gradient_terms(&n, sums, piece))
}

INLINE void store_gradient(const NormalizedRows *n, const float *line, Piece piece) {
  const Floats mean = load_up_to(n->mean + piece.column, piece.lanes);
  const Floats factor = load_up_to(n->factor + piece.column, piece.lanes);
  const Floats level = load_up_to(line + piece.column, piece.lanes);
  const Floats slope = load_up_to(line + piece.stride + piece.column, piece.lanes);
  for (int64_t r = 0; r < piece.rows; r++) {
    const Floats centered = load_piece(n->x, piece, r) - mean;
    const Floats gradient =
        before_clamp(n, load_piece(n->gradient, piece, r), centered, piece.column, piece.lanes);
    store_up_to(n->result + piece.start + r * piece.stride + piece.column,
                factor * (gradient - multiply_add(slope, centered, level)), piece.lanes);
  }
}

KERNEL void batch_norm_gradient_kernel(const NormalizedRows *given, const float *line) {
  const NormalizedRows n = *given;
  EACH_PIECE(n.rows, n.columns, store_gradient(&n, line, piece))
}

// Layer normalization ----------------------------------------------------------------------------

KERNEL void layer_norm_gradient_kernel(const NormalizedRows *given, float epsilon, float *sums) {
  const NormalizedRows n = *given;
  const int64_t count = n.columns;
  for (int64_t at = 0; at < n.rows * count; at += count) {
    const float *x = n.x + at, *gradient = n.gradient + at;
    const float mean = sum_kernel(x, count) / (float)count;
    const float spread = 1 / sqrtf(sum_blocks(x, count, true, mean) / (float)count + epsilon);
    Floats sum = splat(0), moment = splat(0);
    for (int64_t i = 0; i < count; i += LANES) {
      const int64_t lanes = count - i;
      const Floats normalized = (AT(x) - mean) * spread, scaled = AT(gradient) * AT(n.factor);
      add_to_sums(sums, (Piece){.column = i, .lanes = lanes}, AT(gradient));
      add_to_sums(sums + count, (Piece){.column = i, .lanes = lanes}, AT(gradient) * normalized);
      sum += scaled;
      moment += scaled * (AT(x) - mean);
    }
    const float level = sum_of_lanes(sum) / (float)count;
    const float slope = sum_of_lanes(moment) / (float)count * spread * spread;
    float *result = n.result + at;
    FILL_RESULT(spread * (AT(gradient) * AT(n.factor) - (level + slope * (AT(x) - mean))));
  }
}

#endif
