// The outputs of ops that give each row its own number of values.
#ifndef THAW_OPS_ARRAY_RAGGED_ROWS_H
#define THAW_OPS_ARRAY_RAGGED_ROWS_H

#include "ops/core/op.h"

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
