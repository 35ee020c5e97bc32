// The inputs and outputs of ops that give each row its own number of values.
#ifndef THAW_OPS_ARRAY_RAGGED_ROWS_H
#define THAW_OPS_ARRAY_RAGGED_ROWS_H

#include "ops/core/builder.h"

// Two vectors, which an op takes as neighbouring inputs.
typedef struct {
  Value rows; // The int64 row of each value, in order.
  Value values;
} RowEntries;

MUST_USE Status rows_check_entries(const Tensor entries[2]);
// Where each of `count` rows starts among entries with those rows, and where the last one ends.
MUST_USE Status rows_find_splits(const Tensor *rows, int64_t count, Arena *arena, int64_t **splits);

// Zeros, one for each row.
MUST_USE Status rows_allocate_lengths(Arena *arena, int64_t rows, int64_t **lengths);

// A sparse matrix is three tensors: indices, values and shape.
void rows_infer_sparse(DType dtype, Tensor sparse[3]);
// Allocates the inferred tensors for rows of those lengths, and fills all but the values.
MUST_USE Status rows_make_sparse(const int64_t *lengths, int64_t rows, Tensor sparse[3]);

// Allocates the inferred vectors for rows of those lengths, and fills `splits` with where each row
// starts, and the last one ends.
MUST_USE Status rows_make_ragged(const int64_t *lengths, int64_t rows, Tensor *values,
                                 Tensor *splits);

// Checks that a vector of integers cuts `count` values into rows.
MUST_USE Status rows_check_splits(const Tensor *splits, int64_t count);

#endif
