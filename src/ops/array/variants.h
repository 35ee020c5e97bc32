// Pieces of a tensor as single elements of dtype variant, so that pieces of different sizes can sit
// in one tensor or list. Their bytes are thaw's own form, and are not for keeping.
#ifndef THAW_OPS_ARRAY_VARIANTS_H
#define THAW_OPS_ARRAY_VARIANTS_H

#include "ops/core/builder.h"

// A vector with a variant element for the rows of `x` between each two neighbours among the int64
// `bounds`.
Value op_wrap_rows(Builder *b, Value x, Value bounds);

typedef struct {
  Value rows;    // Those of all the variant elements, joined.
  Value lengths; // How many came from each, as int64.
} Unwrapped;

// `rank` is that of the rows, or UNKNOWN.
Unwrapped op_unwrap_rows(Builder *b, Value variants, DType dtype, int32_t rank);

#endif
