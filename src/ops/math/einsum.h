// Einstein summation, as transposes, sums and one matmul.
#ifndef THAW_OPS_MATH_EINSUM_H
#define THAW_OPS_MATH_EINSUM_H

#include "ops/core/builder.h"

// Of one or two operands, with an equation such as "...ij,jk->...ik". A label that repeats in an
// operand takes a diagonal, and one that repeats in the result makes one.
Value op_einsum(Builder *b, Span equation, const Value *operands, int32_t operand_count);

#endif
