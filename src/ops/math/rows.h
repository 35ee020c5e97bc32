// Elementwise functions on runs of numbers or bools. Any thread may call these.
#ifndef THAW_OPS_MATH_ROWS_H
#define THAW_OPS_MATH_ROWS_H

#include "ops/math/elementwise.h"

// The result's dtype, or DTYPE_UNKNOWN if the function is not defined for this one.
DType unary_dtype(UnaryKind kind, DType dtype);
DType binary_dtype(BinaryKind kind, DType dtype);

// The cost of an element, as parallel_for() counts it.
int64_t unary_work(UnaryKind kind, DType dtype);
int64_t binary_work(BinaryKind kind, DType dtype);

// Successive elements, or one that repeats.
typedef struct {
  const uint8_t *bytes;
  int64_t step; // 1 or 0.
} Row;

// `result` may be an operand, but must not overlap one otherwise.
void unary_row(UnaryKind kind, DType dtype, const uint8_t *x, uint8_t *result, int64_t count);
void binary_row(BinaryKind kind, DType dtype, Row x, Row y, uint8_t *result, int64_t count);

#endif
