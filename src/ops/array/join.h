// Joining tensors along an axis, and splitting them.
#ifndef THAW_OPS_ARRAY_JOIN_H
#define THAW_OPS_ARRAY_JOIN_H

#include "ops/core/builder.h"

// The params of both are the int32_t axis.
extern const Op OP_CONCAT; // (parts...)
extern const Op OP_SPLIT;  // (x), or (x, sizes)

Value op_concat(Builder *b, const Value *parts, int32_t count, int32_t axis);
// Along a new axis.
Value op_stack(Builder *b, const Value *parts, int32_t count, int32_t axis);

// Into equal parts.
void op_split(Builder *b, Value x, int32_t axis, Value *parts, int32_t count);
// One of the sizes may be -1, for whatever is left.
void op_split_sizes(Builder *b, Value x, int32_t axis, Value sizes, Value *parts, int32_t count);
// The axis must have size `count`, and the parts are without it.
void op_unstack(Builder *b, Value x, int32_t axis, Value *parts, int32_t count);

#endif
