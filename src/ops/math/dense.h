// One matrix as LAPACK takes it: column-major, of float64 or complex128.
#ifndef THAW_OPS_MATH_DENSE_H
#define THAW_OPS_MATH_DENSE_H

#include "base/arena.h"
#include "ops/math/numbers.h"
#include "tensor/tensor.h"

typedef struct {
  double *parts; // A complex element takes two.
  int32_t rows, columns;
  bool is_complex;
} Dense;

static inline int64_t dense_offset(Dense matrix, int64_t row, int64_t column) {
  return (row + column * matrix.rows) * (matrix.is_complex ? 2 : 1);
}

static inline Complex dense_get(Dense matrix, int64_t row, int64_t column) {
  const double *element = matrix.parts + dense_offset(matrix, row, column);
  return complex_of(element[0], matrix.is_complex ? element[1] : 0);
}

static inline void dense_set(Dense matrix, int64_t row, int64_t column, Complex value) {
  double *element = matrix.parts + dense_offset(matrix, row, column);
  element[0] = creal(value);
  if (matrix.is_complex) element[1] = cimag(value);
}

// A matrix of zeros. It is refused if LAPACK's 32-bit integers cannot count its elements.
MUST_USE Status dense_create(Arena *arena, int64_t rows, int64_t columns, bool is_complex,
                             Dense *matrix);

// A copy of matrix `index` of a batch, or of its transpose.
MUST_USE Status dense_load(Arena *arena, const Tensor *batch, int64_t index, Dense *matrix);
MUST_USE Status dense_load_transposed(Arena *arena, const Tensor *batch, int64_t index,
                                      Dense *transpose);

// Writes item `index` of a batch, in the batch's dtype, from the matrix or from its transpose.
MUST_USE Status dense_store(Arena *arena, Dense matrix, const Tensor *batch, int64_t index);
void dense_store_transposed(Dense transpose, const Tensor *batch, int64_t index);

bool dense_is_finite(Dense matrix);
void dense_fill(Dense matrix, Complex value);
void dense_clear_above_diagonal(Dense matrix);
void dense_conjugate(Dense matrix);

#endif
