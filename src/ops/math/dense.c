#include "ops/math/dense.h"

#include <inttypes.h>

static int64_t element_count(Dense matrix) {
  return (int64_t)matrix.rows * matrix.columns;
}

static DType dtype_of(Dense matrix) {
  return matrix.is_complex ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
}

static uint8_t *item_bytes(const Tensor *batch, int64_t index, Dense item) {
  return batch->bytes + (size_t)(index * element_count(item)) * dtype_size(batch->dtype);
}

Status dense_create(Arena *arena, int64_t rows, int64_t columns, bool is_complex, Dense *matrix) {
  if (rows > INT32_MAX || columns > INT32_MAX || rows * columns > INT32_MAX) {
    return fail(ERROR_LIMIT, "A matrix of %" PRId64 " by %" PRId64 " is too large for LAPACK.",
                rows, columns);
  }
  *matrix = (Dense){NULL, (int32_t)rows, (int32_t)columns, is_complex};
  TRY_ALLOC(matrix->parts = ARENA_NEW(arena, double, dense_offset(*matrix, 0, columns)));
  return OK;
}

static Status transpose_of(Arena *arena, Dense matrix, Dense *transpose) {
  TRY(dense_create(arena, matrix.columns, matrix.rows, matrix.is_complex, transpose));
  for (int32_t j = 0; j < matrix.columns; j++) {
    for (int32_t i = 0; i < matrix.rows; i++) dense_set(*transpose, j, i, dense_get(matrix, i, j));
  }
  return OK;
}

// A row-major matrix has the layout of its transpose in column-major order.
Status dense_load_transposed(Arena *arena, const Tensor *batch, int64_t index, Dense *transpose) {
  const int64_t *sizes = batch->shape.dims + batch->shape.rank - 2;
  TRY(dense_create(arena, sizes[1], sizes[0], dtype_is_complex(batch->dtype), transpose));
  cast_elements(batch->dtype, item_bytes(batch, index, *transpose), dtype_of(*transpose),
                transpose->parts, element_count(*transpose));
  return OK;
}

void dense_store_transposed(Dense transpose, const Tensor *batch, int64_t index) {
  cast_elements(dtype_of(transpose), transpose.parts, batch->dtype,
                item_bytes(batch, index, transpose), element_count(transpose));
}

Status dense_load(Arena *arena, const Tensor *batch, int64_t index, Dense *matrix) {
  Dense transpose = {0};
  TRY(dense_load_transposed(arena, batch, index, &transpose));
  return transpose_of(arena, transpose, matrix);
}

Status dense_store(Arena *arena, Dense matrix, const Tensor *batch, int64_t index) {
  Dense transpose = matrix;
  if (matrix.rows > 1 && matrix.columns > 1) TRY(transpose_of(arena, matrix, &transpose));
  dense_store_transposed(transpose, batch, index);
  return OK;
}

bool dense_is_finite(Dense matrix) {
  for (int64_t i = 0; i < dense_offset(matrix, 0, matrix.columns); i++) {
    if (!isfinite(matrix.parts[i])) return false;
  }
  return true;
}

void dense_fill(Dense matrix, Complex value) {
  for (int32_t j = 0; j < matrix.columns; j++) {
    for (int32_t i = 0; i < matrix.rows; i++) dense_set(matrix, i, j, value);
  }
}

void dense_clear_above_diagonal(Dense matrix) {
  for (int32_t j = 1; j < matrix.columns; j++) {
    for (int32_t i = 0; i < smaller(j, matrix.rows); i++) dense_set(matrix, i, j, 0);
  }
}

void dense_conjugate(Dense matrix) {
  for (int64_t i = 0; matrix.is_complex && i < element_count(matrix); i++) {
    matrix.parts[2 * i + 1] = -matrix.parts[2 * i + 1];
  }
}
