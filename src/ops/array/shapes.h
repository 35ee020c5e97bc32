// Shapes as values, and views that give the same elements another shape.
//
// Here and in the other data-movement headers, an `axis` may count from the end, though the one in
// a node's params never does. Sizes and indices may have any integer dtype.
#ifndef THAW_OPS_ARRAY_SHAPES_H
#define THAW_OPS_ARRAY_SHAPES_H

#include "ops/core/builder.h"

extern const Op OP_SHAPE;   // (x)
extern const Op OP_RESHAPE; // (x, sizes)
extern const Op OP_REGROUP; // (x), with RegroupParams

typedef struct {
  int32_t begin, end;
  Shape sizes;
} RegroupParams;

// These give int64, and a constant if the sizes are known.
Value op_shape_of(Builder *b, Value x);                              // A vector.
Value op_sizes_of(Builder *b, Value x, int32_t begin, int32_t end);  // A part of that vector.
Value op_size_of(Builder *b, Value x, int32_t axis);                 // A scalar.
Value op_shape_constant(Builder *b, const Shape *shape);             // UNKNOWN becomes -1.
Value op_join_sizes(Builder *b, const Value *pieces, int32_t count); // Scalars and vectors.

// As in `op_reshape(b, x, JOIN_SIZES(b, op_size_of(b, x, 0), other_sizes))`.
#define JOIN_SIZES(b, ...)                                                                         \
  op_join_sizes(b, (const Value[]){__VA_ARGS__},                                                   \
                (int32_t)(sizeof((const Value[]){__VA_ARGS__}) / sizeof(Value)))

// One of the sizes may be -1, for whatever is left.
Value op_reshape(Builder *b, Value x, Value sizes);
Value op_reshape_like(Builder *b, Value x, Value like);

// Replaces the axes from `begin` up to `end` with `sizes`, of which one may be UNKNOWN.
Value op_regroup(Builder *b, Value x, int32_t begin, int32_t end, const Shape *sizes);
Value op_reshape_to(Builder *b, Value x, const Shape *sizes);         // Replaces all axes.
Value op_merge_axes(Builder *b, Value x, int32_t begin, int32_t end); // Into one.
Value op_expand(Builder *b, Value x, int32_t axis);                   // An axis of the result.
Value op_squeeze(Builder *b, Value x, int32_t axis);

// `x`, of which the run checks that it has that shape, which may be partly known.
Value op_ensure_shape(Builder *b, Value x, const Shape *shape);

// An axis from 0 to `rank` - 1, given one that may count from the end. 0 if the builder has failed.
int32_t builder_axis(Builder *b, int64_t axis, int32_t rank);

// For shape rules: the shape that a vector of sizes stands for, as far as it is known.
MUST_USE Status shape_from_sizes(const Tensor *sizes, Shape *shape);

#endif
