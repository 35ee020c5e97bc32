#include "ops/array/ragged_rows.h"

#include "ops/array/movement.h"
#include "tensor/cast.h"

Status rows_allocate_lengths(Arena *arena, int64_t rows, int64_t **lengths) {
  if (rows < 0) return fail(ERROR_SHAPE, "The number of rows must not be negative.");
  TRY(tensor_check_size(DTYPE_INT64, &SHAPE(rows)));
  TRY_ALLOC(*lengths = ARENA_NEW(arena, int64_t, rows));
  return OK;
}

Status rows_check_entries(const Tensor entries[2]) {
  if (entries[0].dtype != DTYPE_INT64) return fail_dtype(entries[0].dtype);
  TRY(require_rank(&entries[1], 1, "A sparse tensor's values"));
  return require_integer_vector(&entries[0], tensor_count(&entries[1]), "The values' rows");
}

Status rows_find_splits(const Tensor *rows, int64_t count, Arena *arena, int64_t **splits) {
  TRY(rows_allocate_lengths(arena, count < 0 ? count : size_add(count, 1), splits));
  for (int64_t i = 0, end = tensor_count(rows); i < end; i++) {
    const int64_t row = rows->i64[i];
    if (row < 0 || row >= count) return fail_index(row, count);
    if (i > 0 && row < rows->i64[i - 1]) {
      return fail(ERROR_ARGUMENT, "A sparse tensor's indices are out of order.");
    }
    (*splits)[row + 1]++;
  }
  for (int64_t row = 0; row < count; row++) (*splits)[row + 1] += (*splits)[row];
  return OK;
}

void rows_infer_sparse(DType dtype, Tensor sparse[3]) {
  sparse[0] = tensor_description(DTYPE_INT64, &SHAPE(UNKNOWN, 2));
  sparse[1] = tensor_description(dtype, &SHAPE(UNKNOWN));
  sparse[2] = tensor_description(DTYPE_INT64, &SHAPE(2));
}

static Status make_values(const int64_t *lengths, int64_t rows, Tensor *values) {
  int64_t total = 0;
  for (int64_t row = 0; row < rows; row++) total = size_add(total, lengths[row]);
  return tensor_create(values->dtype, &SHAPE(total), values);
}

Status rows_make_sparse(const int64_t *lengths, int64_t rows, Tensor sparse[3]) {
  TRY(make_values(lengths, rows, &sparse[1]));
  TRY(tensor_create(DTYPE_INT64, &SHAPE(tensor_count(&sparse[1]), 2), &sparse[0]));
  int64_t *next = sparse[0].i64, sizes[] = {rows, 0};
  for (int64_t row = 0; row < rows; row++) {
    if (lengths[row] > sizes[1]) sizes[1] = lengths[row];
    for (int64_t column = 0; column < lengths[row]; column++) {
      *next++ = row;
      *next++ = column;
    }
  }
  return tensor_from(DTYPE_INT64, &SHAPE(2), sizes, &sparse[2]);
}

Status rows_make_ragged(const int64_t *lengths, int64_t rows, Tensor *values, Tensor *splits) {
  if (splits->dtype != DTYPE_INT32 && splits->dtype != DTYPE_INT64) {
    return fail_dtype(splits->dtype);
  }
  TRY(make_values(lengths, rows, values));
  TRY(tensor_zeros(splits->dtype, &SHAPE(rows + 1), splits));
  for (int64_t row = 0, end = 0; row < rows; row++) {
    end += lengths[row];
    uint8_t *address = splits->bytes + (size_t)(row + 1) * dtype_size(splits->dtype);
    cast_elements(DTYPE_INT64, &end, splits->dtype, address, 1);
  }
  return OK;
}

Status rows_check_splits(const Tensor *splits, int64_t count) {
  const int64_t rows = tensor_count(splits) - 1;
  bool valid = rows >= 0 && tensor_integer(splits, 0) == 0 && tensor_integer(splits, rows) == count;
  for (int64_t row = 0; row < rows && valid; row++) {
    valid = tensor_integer(splits, row) <= tensor_integer(splits, row + 1);
  }
  if (valid) return OK;
  return fail(ERROR_ARGUMENT, "The splits must rise from 0 to the number of values, %lld.",
              (long long)count);
}
