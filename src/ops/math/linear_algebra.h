// Factors and solutions of the float or complex matrices on the last two axes. LAPACK computes them
// in float64 or complex128, and they are given in the operands' dtype.
#ifndef THAW_OPS_MATH_LINEAR_ALGEBRA_H
#define THAW_OPS_MATH_LINEAR_ALGEBRA_H

#include "ops/core/builder.h"

extern const Op OP_CHOLESKY;    // (matrix)
extern const Op OP_DETERMINANT; // (matrix), giving the outputs of a Determinant in turn
extern const Op OP_SOLVE;       // (matrix, right), with a MatrixForm
// Each takes a matrix, and gives the results of its constructor in turn.
extern const Op OP_QR, OP_EIGEN, OP_SVD;

// The conjugate transpose.
Value op_adjoint(Builder *b, Value matrix);
// Identity matrices, in the shape and dtype of square ones.
Value op_identity_like(Builder *b, Value matrix);

// It reads and gives a lower triangle, of NaN if the matrix is not positive definite.
Value op_cholesky(Builder *b, Value matrix);

typedef struct {
  Value value, sign, log_modulus;
} Determinant;

Determinant op_determinant(Builder *b, Value matrix);

typedef enum {
  MATRIX_FULL,  // To be singular is an error.
  MATRIX_LOWER, // Only that triangle is read.
  MATRIX_UPPER,
} MatrixForm;

// The x for which `matrix` times x is `right`. Their other axes broadcast.
Value op_solve(Builder *b, Value matrix, Value right, MatrixForm form);
Value op_inverse(Builder *b, Value matrix);

// Gives both triangles in one matrix, and the int64 order of the rows.
void op_lu(Builder *b, Value matrix, Value *triangles, Value *order);

// By Householder's reflections. Unless `is_full`, q has no more columns than the matrix.
void op_qr(Builder *b, Value matrix, bool is_full, Value *q, Value *r);

// Of the Hermitian matrix with that lower triangle: ascending values, and vectors as columns.
void op_eigen(Builder *b, Value matrix, Value *values, Value *vectors);

// Descending values, and the left and right vectors as columns, as many as op_qr() gives.
void op_svd(Builder *b, Value matrix, bool is_full, Value *values, Value *left, Value *right);

#endif
