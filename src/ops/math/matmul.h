// Matrix multiplication (matmul).
#ifndef THAW_OPS_MATH_MATMUL_H
#define THAW_OPS_MATH_MATMUL_H

#include "ops/core/builder.h"
#include "ops/nn/epilogue.h"

extern const Op OP_MATMUL;

typedef struct {
  bool transposes_left, transposes_right;
  EpilogueParams epilogue;
} MatmulParams;

// Multiplies the matrices on the last two axes, of any numeric dtype. The other axes broadcast.
// Transposing costs nothing, and does not conjugate.
Value op_matmul(Builder *b, Value left, Value right, bool transposes_left, bool transposes_right);

#endif
