// Gradients of matrix factors and solutions.
#include "ops/math/linear_algebra.h"

#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/matmul.h"
#include "ops/math/scan.h"
#include "training/rule.h"

static Value matmul(Builder *b, Value left, Value right) {
  return op_matmul(b, left, right, false, false);
}

// The adjoint of `left`, times `right`.
static Value adjoint_matmul(Builder *b, Value left, Value right) {
  return op_matmul(b, op_conjugate(b, left), right, true, false);
}

// `left` times the adjoint of `right`.
static Value matmul_adjoint(Builder *b, Value left, Value right) {
  return op_matmul(b, left, op_conjugate(b, right), false, true);
}

// Keeps the elements whose row compares in that way with their column.
static Value triangle(Builder *b, Value square, BinaryKind comparison) {
  const Value indices = op_iota(b, op_size_of(b, square, -1));
  const Value is_kept = op_binary(b, comparison, op_expand(b, indices, 1), indices);
  return op_select(b, is_kept, square, op_zero(b, value_dtype(square)));
}

static Value halved(Builder *b, Value x) {
  return op_binary_number(b, BINARY_MULTIPLY, x, 0.5);
}

static Value lower_with_half_diagonal(Builder *b, Value square) {
  const Value diagonal = triangle(b, square, BINARY_EQUAL);
  return op_add(b, triangle(b, square, BINARY_GREATER), halved(b, diagonal));
}

static Value plus_adjoint(Builder *b, Value square) {
  return op_add(b, square, op_adjoint(b, square));
}

// As in TensorFlow, the gradient is shared between the two triangles.
static void cholesky_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value factor = output_of(r, 0);
  const Value inverse = op_solve(b, factor, op_identity_like(b, factor), MATRIX_LOWER);
  const Value middle = lower_with_half_diagonal(b, adjoint_matmul(b, factor, r->gradients[0]));
  GIVE(r, 0, halved(b, plus_adjoint(b, matmul(b, adjoint_matmul(b, inverse, middle), inverse))));
}

// The sign is taken as constant.
static void determinant_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value value = op_conjugate(b, output_of(r, 0));
  Value factor = gradient_or_zeros(r, 2);
  if (r->gradients[0].node != NULL) {
    factor = op_add(b, factor, op_multiply(b, r->gradients[0], value));
  }
  factor = op_expand(b, op_expand(b, factor, -1), -1);
  GIVE(r, 0, op_multiply(b, factor, op_adjoint(b, op_inverse(b, r->inputs[0]))));
}

static void solve_rule(const Backward *r) {
  Builder *b = r->builder;
  const MatrixForm form = *(const MatrixForm *)r->node->params;
  const MatrixForm flipped = form == MATRIX_LOWER   ? MATRIX_UPPER
                             : form == MATRIX_UPPER ? MATRIX_LOWER
                                                    : MATRIX_FULL;
  const Value back = op_solve(b, op_adjoint(b, r->inputs[0]), r->gradients[0], flipped);
  GIVE_SUMMED(r, 1, back);
  if (!wants(r, 0)) return;
  const Value term = op_negate(b, matmul_adjoint(b, back, output_of(r, 0)));
  const BinaryKind side = form == MATRIX_LOWER ? BINARY_GREATER_EQUAL : BINARY_LESS_EQUAL;
  GIVE_SUMMED(r, 0, form == MATRIX_FULL ? term : triangle(b, term, side));
}

static bool require_real(const Backward *r) {
  if (dtype_is_complex(value_dtype(r->inputs[0]))) refuse_gradient(r);
  return builder_ok(r->builder);
}

// For a square r, so not for a wide matrix or the full factors of a tall one.
static void qr_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value q = output_of(r, 0), upper = output_of(r, 1);
  if (!size_compatible(value_size(upper, -1), value_size(upper, -2))) refuse_gradient(r);
  if (!require_real(r)) return;
  const Value q_gradient = gradient_or_zeros(r, 0);
  const Value mixed = op_subtract(b, matmul_adjoint(b, upper, gradient_or_zeros(r, 1)),
                                  adjoint_matmul(b, q_gradient, q));
  const Value symmetric = plus_adjoint(b, lower_with_half_diagonal(b, mixed));
  const Value term = op_add(b, q_gradient, matmul(b, q, symmetric));
  GIVE(r, 0, op_adjoint(b, op_solve(b, upper, op_adjoint(b, term), MATRIX_UPPER)));
}

// Divides element (i, j) by values[j] - values[i], giving 0 where they are equal.
static Value over_gaps(Builder *b, Value square, Value values) {
  const Value gaps = op_subtract(b, op_expand(b, values, -2), op_expand(b, values, -1));
  return op_divide_or_zero(b, square, gaps);
}

static Value plus_diagonal(Builder *b, Value square, Value diagonal) {
  const Value identity = op_identity_like(b, square);
  return op_add(b, square, op_multiply(b, identity, op_expand(b, diagonal, -1)));
}

// Only the lower triangle is read, so only it has a gradient.
static void eigen_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value values = output_of(r, 0), vectors = output_of(r, 1);
  const Value turns = over_gaps(b, adjoint_matmul(b, vectors, gradient_or_zeros(r, 1)), values);
  const Value middle = plus_diagonal(b, turns, gradient_or_zeros(r, 0));
  const Value term = matmul_adjoint(b, matmul(b, vectors, middle), vectors);
  GIVE(r, 0, lower_with_half_diagonal(b, plus_adjoint(b, term)));
}

// What the gradient of one side's vectors adds, as it is for the left side.
static Value singular_vectors_term(const Backward *r, int32_t side, Value other) {
  Builder *b = r->builder;
  const Value values = output_of(r, 0), vectors = output_of(r, side), g = r->gradients[side];
  const Value overlap = adjoint_matmul(b, vectors, g), row = op_expand(b, values, -2);
  const Value turns =
      over_gaps(b, op_subtract(b, overlap, op_adjoint(b, overlap)), op_square(b, values));
  const Value within = matmul(b, vectors, op_multiply(b, turns, row));
  const Value beyond = op_divide_or_zero(b, op_subtract(b, g, matmul(b, vectors, overlap)), row);
  return matmul_adjoint(b, op_add(b, within, beyond), other);
}

// Not for the full factors of a matrix that is not square.
static void svd_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value left = output_of(r, 1), right = output_of(r, 2);
  if (!size_compatible(value_size(left, -1), value_size(right, -1))) refuse_gradient(r);
  if (r->gradients[0].node != NULL) {
    const Value scaled = op_multiply(b, left, op_expand(b, r->gradients[0], -2));
    GIVE(r, 0, matmul_adjoint(b, scaled, right));
  }
  if (r->gradients[1].node != NULL && require_real(r)) {
    GIVE(r, 0, singular_vectors_term(r, 1, right));
  }
  if (r->gradients[2].node != NULL && require_real(r)) {
    GIVE(r, 0, op_adjoint(b, singular_vectors_term(r, 2, left)));
  }
}

const GradientRuleEntry LINEAR_ALGEBRA_RULES[] = {
    {&OP_CHOLESKY, cholesky_rule},
    {&OP_DETERMINANT, determinant_rule},
    {&OP_SOLVE, solve_rule},
    {&OP_QR, qr_rule},
    {&OP_EIGEN, eigen_rule},
    {&OP_SVD, svd_rule},
    {0},
};
