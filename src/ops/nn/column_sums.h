// Sums down the columns of a float32 matrix, of terms that are never stored. Only a plan's rewrites
// make this op, on values of known shape, so it has no gradient.
#ifndef THAW_OPS_NN_COLUMN_SUMS_H
#define THAW_OPS_NN_COLUMN_SUMS_H

#include "kernels/kernels.h"
#include "ops/core/builder.h"

extern const Op OP_COLUMN_SUMS; // (x, other), with a ColumnTerm

// `x` is taken as rows of as many columns as a result of that shape has elements. ColumnTerm says
// what `other` is.
Value op_column_sums(Builder *b, ColumnTerm term, Value x, Value other, const Shape *shape);

#endif
