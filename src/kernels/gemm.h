// The float32 matrix multiplication (GEMM), blocked for the cache and spread over threads.
#ifndef THAW_KERNELS_GEMM_H
#define THAW_KERNELS_GEMM_H

#include "base/status.h"
#include "kernels/kernels.h"

// A right operand before it is packed. One of its strides is 1.
typedef struct {
  const float *elements;
  int64_t rows, columns, row_stride, column_stride;
} Matrix;

// The number of floats in its panels.
int64_t packed_count(const Matrix *matrix);

// Packs the rows from `begin` up to `end`. Any thread may call it.
void pack_rows(const Matrix *matrix, int64_t begin, int64_t end, float *panels);

// The left operand is read in place. Its row i starts at `left + row_starts[i]`, and is a run of
// `depth` numbers, `step` apart, from each of the offsets in `segments`. So neither the windows of
// a convolution nor a transposed matrix need be copied.
typedef struct {
  const float *left;
  int64_t rows, row_stride;
  const int64_t *row_starts; // NULL for rows that are `row_stride` apart.
  const int64_t *segments;   // NULL for one segment, at 0.
  int64_t segment_count, depth, step;
  const float *panels;
  int64_t columns;
  float *result;
  int64_t result_stride;
  bool accumulates; // The product is added to what `result` holds, before the epilogue.
  Epilogue epilogue;
} Gemm;

// Up to this many weights for each row of a GEMM, every thread may read them all.
enum { MOST_WEIGHTS_PER_ROW = 10 << 10 };

// The cost of multiplying matrices of these sizes, as parallel_for() counts it.
int64_t gemm_work(int64_t rows, int64_t depth, int64_t columns);

MUST_USE Status gemm_parallel(const Gemm *gemm);

// Any thread may call it.
void gemm_serial(const Gemm *gemm);

// The epilogue of the part of a result that starts at `column`, and `offset` elements in.
Epilogue epilogue_at(const Epilogue *epilogue, int64_t column, int64_t offset);

#endif
