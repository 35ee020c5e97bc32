// Copies that repeat elements or put them in another order.
#ifndef THAW_OPS_ARRAY_LAYOUT_H
#define THAW_OPS_ARRAY_LAYOUT_H

#include "ops/core/builder.h"

extern const Op OP_BROADCAST; // (x, sizes)
extern const Op OP_TILE;      // (x, multiples)
extern const Op OP_TRANSPOSE; // (x), with a Permutation

// Axis `i` of the result is axis `axes[i]` of the input.
typedef struct {
  int32_t rank;
  int32_t axes[MAX_RANK];
} Permutation;

Permutation permutation_inverse(const Permutation *permutation);

Value op_transpose(Builder *b, Value x, const Permutation *permutation);
Value op_swap_axes(Builder *b, Value x, int32_t first, int32_t second);
Value op_move_axis(Builder *b, Value x, int32_t from, int32_t to);

// With a scalar, this is a fill.
Value op_broadcast_to(Builder *b, Value x, Value sizes);
Value op_broadcast_like(Builder *b, Value x, Value like);
// Of any dtype: the zero of strings is the empty one.
Value op_zero(Builder *b, DType dtype);
Value op_zeros(Builder *b, DType dtype, Value sizes);
Value op_zeros_like(Builder *b, Value x);

Value op_tile(Builder *b, Value x, Value multiples);

#endif
