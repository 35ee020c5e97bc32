// Operators that find elements, and give their indices.
#ifndef THAW_OPS_ARRAY_SEARCH_H
#define THAW_OPS_ARRAY_SEARCH_H

#include "ops/core/builder.h"

extern const Op OP_ONE_HOT; // (indices, depth, on, off), with the int32_t axis
extern const Op OP_TOP_K;   // (x, k), giving values and indices

// The result has a new `axis` of size `depth`, and holds the scalar `on` at each index and `off`
// elsewhere. An index that is out of range marks nothing.
Value op_one_hot(Builder *b, Value indices, Value depth, Value on, Value off, int32_t axis);

typedef struct {
  Value values, indices; // The indices are int64.
} Selection;

// The `k` largest along the last axis, in descending order. Of equals, the first comes first.
Selection op_top_k(Builder *b, Value x, Value k);

#define NAN_KEY UINT64_MAX

// Numbers that are in the order of a tensor's real numbers, with NaN last.
MUST_USE Status order_keys(const Tensor *tensor, Arena *arena, uint64_t **keys);

// The coordinates of the elements that are not zero, as the rows of an int64 matrix.
Value op_where(Builder *b, Value x);

#endif
