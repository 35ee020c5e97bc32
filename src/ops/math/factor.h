// Factorizations of one matrix by LAPACK, with TensorFlow's treatment of singular and non-finite
// input. Call them inside lapack_run(). Each overwrites its matrix, and allocates from `arena`.
#ifndef THAW_OPS_MATH_FACTOR_H
#define THAW_OPS_MATH_FACTOR_H

#include "ops/math/dense.h"

// Leaves the lower factor, which is NaN if the matrix is not positive definite.
void factor_cholesky(Dense matrix);

// With partial pivoting: step k swapped row k with row `pivots[k]`, which counts from 1.
MUST_USE Status factor_lu(Arena *arena, Dense matrix, int32_t **pivots);
// The same, with the rows in TensorFlow's order for a complex matrix too.
MUST_USE Status factor_lu_by_modulus(Arena *arena, Dense matrix, int32_t **pivots);
MUST_USE Status require_invertible(Dense factors);

// Replaces `right` with the solution.
MUST_USE Status solve_system(Arena *arena, Dense matrix, Dense right);

// Fills `q` and `r`, which are zeros of the wanted sizes.
MUST_USE Status factor_qr(Arena *arena, Dense matrix, Dense q, Dense r);

// Of the Hermitian matrix with that lower triangle. Leaves the vectors in the matrix, and fills the
// real column `values` in ascending order. The largest element of a vector is real and positive.
MUST_USE Status factor_eigen(Arena *arena, Dense matrix, Dense values);

// Fills the real column `values` in descending order, and the vectors, which are zeros of the
// wanted sizes. The largest element of a right vector is real and positive.
MUST_USE Status factor_svd(Arena *arena, Dense matrix, Dense values, Dense left,
                           Dense right_adjoint);

#endif
