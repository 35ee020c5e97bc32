// A long sum of vectors, cut into parts that threads take. The parts do not depend on the number of
// threads, so neither does the total.
#ifndef THAW_OPS_NN_PARTIAL_SUMS_H
#define THAW_OPS_NN_PARTIAL_SUMS_H

#include "base/arena.h"
#include "kernels/kernels.h"

// How many parts to make of a sum of `count` floats, if it has room for `most`. It is a power of
// two, which threads share evenly; or 1, where they should share the floats instead.
int64_t partial_sum_count(int64_t most, int64_t count);

// Zeros for `parts` sums of `count` floats. No two of them share a cache line.
MUST_USE Status partial_sums_create(Arena *scratch, int64_t parts, int64_t count, FloatRows *sums);

// Adds them in pairs, and leaves the total in the first.
MUST_USE Status partial_sums_join(FloatRows sums, int64_t parts);

// Adds to `sums` what `count` rows of a matrix give, from `first` on. Any thread may call it.
typedef void AddRows(const void *context, int64_t first, int64_t count, float *sums);

typedef struct {
  int64_t rows, columns;
  int64_t sums_per_column;
  AddRows *add;
  const void *context;
} RowSums;

// The totals last as long as `scratch`.
MUST_USE Status sum_rows(const RowSums *task, Arena *scratch, float **totals);

#endif
