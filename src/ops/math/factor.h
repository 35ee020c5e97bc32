// Factorizations of one dense matrix, in place. They look for interrupts, so only the main thread
// may call them.
#ifndef THAW_OPS_MATH_FACTOR_H
#define THAW_OPS_MATH_FACTOR_H

#include "ops/math/numbers.h"

typedef struct {
  Complex *elements; // Row-major.
  int64_t rows, columns;
} Dense;

static inline Complex *dense_at(Dense matrix, int64_t row, int64_t column) {
  return &matrix.elements[row * matrix.columns + column];
}

void dense_set_adjoint(Dense target, Dense source);

MUST_USE Status factor_cholesky(Dense matrix);

// With partial pivoting. The rows of `along` are swapped as the matrix's are, and `sign` is the
// determinant of those swaps.
MUST_USE Status factor_lu(Dense matrix, Dense along, double *sign);

typedef enum { TRIANGLE_LOWER, TRIANGLE_UNIT_LOWER, TRIANGLE_UPPER } Triangle;

// Replaces `right` with the solution.
MUST_USE Status solve_triangle(Dense matrix, Triangle triangle, Dense right);

// Leaves r in the matrix. `q` may have any number of columns up to that of its rows.
// `scales` is scratch, with an element for each of the matrix's columns.
MUST_USE Status factor_qr(Dense matrix, Dense q, Complex *scales);

// Of the Hermitian matrix with that lower triangle. `values` is a row, in ascending order.
MUST_USE Status factor_eigen(Dense matrix, Dense values, Dense vectors);

// Of a matrix that is not wider than tall. `values` is a row, in descending order.
MUST_USE Status factor_svd(Dense matrix, Dense values, Dense left, Dense right);

#endif
