// The GEMM that gives a weight's gradient, in which both operands have a row for each sample.
#ifndef THAW_OPS_NN_GEMM_TRANSPOSED_H
#define THAW_OPS_NN_GEMM_TRANSPOSED_H

#include "base/arena.h"
#include "kernels/gemm.h"

// Multiplies the transpose of the GEMM's left operand by `right`, which stands for its panels.
MUST_USE Status gemm_transposed(const Gemm *gemm, const Matrix *right, Arena *scratch);

#endif
