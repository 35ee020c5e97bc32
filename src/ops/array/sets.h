// Sorting, and finding elements among others.
#ifndef THAW_OPS_ARRAY_SETS_H
#define THAW_OPS_ARRAY_SETS_H

#include "ops/core/builder.h"

extern const Op OP_DISTINCT; // (x), giving the parts of a Distinct in turn

// The int64 indices that put an int64 vector in ascending order. Equals keep their order.
Value op_sort_order(Builder *b, Value x);

// For each of `values`, how many of `sorted` are less than it, or with `counts_equals` not greater,
// as int64. Both run along their last axis, and share the others.
Value op_search_sorted(Builder *b, Value sorted, Value values, bool counts_equals);

// Both are int64 vectors.
typedef struct {
  Value firsts; // Where each distinct slice first appears, in ascending order.
  Value groups; // For each slice, its index among those.
} Distinct;

// Compares the slices along the first axis. NaN equals nothing.
Distinct op_distinct(Builder *b, Value x);

// How often each number below `size` is among the indices, as int64.
Value op_count_indices(Builder *b, Value indices, Value size);

#endif
