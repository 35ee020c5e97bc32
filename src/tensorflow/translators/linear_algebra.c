// Factors, inverses and solutions of matrices.
#include "ops/math/linear_algebra.h"

#include <float.h>

#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/search.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/matmul.h"
#include "ops/math/numbers.h"
#include "ops/math/reduce.h"
#include "tensorflow/translators.h"

static Value matrix_input(Translation *t) {
  return attr_bool(t, "adjoint", false) ? op_adjoint(t->builder, t->inputs[0]) : t->inputs[0];
}

static void translate_cholesky(Translation *t) {
  add_output(t, op_cholesky(t->builder, t->inputs[0]));
}

static void translate_determinant(Translation *t) {
  add_output(t, op_determinant(t->builder, t->inputs[0]).value);
}

static void translate_log_determinant(Translation *t) {
  const Determinant determinant = op_determinant(t->builder, t->inputs[0]);
  add_output(t, determinant.sign);
  add_output(t, determinant.log_modulus);
}

static void translate_inverse(Translation *t) {
  add_output(t, op_inverse(t->builder, matrix_input(t)));
}

static void translate_solve(Translation *t) {
  add_output(t, op_solve(t->builder, matrix_input(t), t->inputs[1], MATRIX_FULL));
}

static void translate_triangular_solve(Translation *t) {
  const bool is_lower = attr_bool(t, "lower", true) != attr_bool(t, "adjoint", false);
  const MatrixForm form = is_lower ? MATRIX_LOWER : MATRIX_UPPER;
  add_output(t, op_solve(t->builder, matrix_input(t), t->inputs[1], form));
}

// By the normal equations, of whichever side is smaller, in float64 or complex128.
static Value ridge_solution(Builder *b, Value matrix, Value right, Value penalty) {
  const bool is_tall = value_size(matrix, -2) >= value_size(matrix, -1);
  const Value adjoint = op_adjoint(b, matrix);
  const Value gram =
      op_matmul(b, is_tall ? adjoint : matrix, is_tall ? matrix : adjoint, false, false);
  const Value ridge = op_add(b, gram, op_multiply(b, op_identity_like(b, gram), penalty));
  if (is_tall) return op_solve(b, ridge, op_matmul(b, adjoint, right, false, false), MATRIX_FULL);
  return op_matmul(b, adjoint, op_solve(b, ridge, right, MATRIX_FULL), false, false);
}

// By the pseudo-inverse, which drops singular values below `precision` times the largest.
static Value shortest_solution(Builder *b, Value matrix, Value right, double precision) {
  Value values, left, vectors;
  op_svd(b, matrix, false, &values, &left, &vectors);
  const Value sizes = op_abs(b, values),
              largest = op_reduce_axis(b, REDUCE_MAXIMUM, sizes, -1, true);
  const Value is_kept =
      op_greater(b, sizes, op_binary_number(b, BINARY_MULTIPLY, largest, precision));
  const Value inverses = op_expand(b, op_zero_where_zero(b, is_kept, op_reciprocal(b, values)), -1);
  const Value along = op_matmul(b, op_adjoint(b, left), right, false, false);
  return op_matmul(b, vectors, op_multiply(b, along, inverses), false, false);
}

static void translate_least_squares(Translation *t) {
  Builder *b = t->builder;
  const DType dtype = value_dtype(t->inputs[0]), wide = wide_dtype(dtype);
  const Value matrix = op_cast(b, t->inputs[0], wide), right = op_cast(b, t->inputs[1], wide);
  const int64_t rows = value_size(matrix, -2), columns = value_size(matrix, -1);
  if (rows == UNKNOWN || columns == UNKNOWN) builder_lack(b, "The shape of the matrix");
  const double epsilon = real_dtype(dtype) == DTYPE_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
  const Value solution =
      attr_bool(t, "fast", true)
          ? ridge_solution(b, matrix, right, op_cast(b, t->inputs[2], wide))
          : shortest_solution(b, matrix, right,
                              epsilon * (double)(rows < columns ? rows : columns));
  add_output(t, op_cast(b, solution, dtype));
}

static void translate_lu(Translation *t) {
  Value triangles, order;
  op_lu(t->builder, t->inputs[0], &triangles, &order);
  add_output(t, triangles);
  add_output(t, op_cast(t->builder, order, attr_dtype(t, "output_idx_type", DTYPE_INT32)));
}

static void translate_qr(Translation *t) {
  Value q, r;
  op_qr(t->builder, t->inputs[0], attr_bool(t, "full_matrices", false), &q, &r);
  add_output(t, q);
  add_output(t, r);
}

// Vectors that were not asked for are an output all the same, with nothing in it.
static void add_vectors(Translation *t, Value vectors, const char *attribute) {
  Builder *b = t->builder;
  const bool is_wanted = attr_bool(t, attribute, true);
  add_output(t, is_wanted ? vectors : op_integers(b, value_dtype(vectors), NULL, 0));
}

static void translate_eigen(Translation *t) {
  Value values, vectors;
  op_eigen(t->builder, t->inputs[0], &values, &vectors);
  add_output(t, values);
  add_vectors(t, vectors, "compute_v");
}

static void translate_svd(Translation *t) {
  Value values, left, right;
  op_svd(t->builder, t->inputs[0], attr_bool(t, "full_matrices", false), &values, &left, &right);
  add_output(t, values);
  add_vectors(t, left, "compute_uv");
  add_vectors(t, right, "compute_uv");
}

// Each of the last axis's three components, replaced by the one `shift` places on.
static Value cycle(Builder *b, Value vectors, int64_t shift) {
  const int64_t order[] = {shift, (shift + 1) % 3, (shift + 2) % 3};
  return op_gather(b, vectors, op_integers(b, DTYPE_INT64, order, 3), (Indexing){.axis = -1});
}

static void translate_cross(Translation *t) {
  Builder *b = t->builder;
  Shape vectors = shape_of_rank(value_rank(t->inputs[0]) > 0 ? value_rank(t->inputs[0]) : 1);
  vectors.dims[vectors.rank - 1] = 3;
  const Value x = op_ensure_shape(b, t->inputs[0], &vectors);
  const Value y = op_ensure_shape(b, t->inputs[1], &vectors);
  const Value ahead = op_multiply(b, x, cycle(b, y, 1)), behind = op_multiply(b, cycle(b, x, 1), y);
  add_output(t, cycle(b, op_subtract(b, ahead, behind), 1));
}

static Value squared_lengths(Builder *b, Value rows) {
  builder_check(b, require_rank(value_type(rows), 2, "The points and the centers"));
  return op_reduce_axis(b, REDUCE_SUM, op_square(b, rows), 1, false);
}

// It gives squared distances.
static void translate_nearest_neighbors(Translation *t) {
  Builder *b = t->builder;
  const Value points = t->inputs[0], centers = t->inputs[1];
  const Value point_lengths = op_expand(b, squared_lengths(b, points), 1);
  const Value lengths = op_add(b, point_lengths, squared_lengths(b, centers));
  const Value products = op_matmul(b, points, centers, false, true);
  const Value closeness = op_subtract(b, op_add(b, products, products), lengths);
  const Value k = op_minimum(b, op_cast(b, t->inputs[2], DTYPE_INT64), op_size_of(b, centers, 0));
  const Selection nearest = op_top_k(b, closeness, k);
  add_output(t, nearest.indices);
  add_output(t, op_negate(b, nearest.values));
}

static const Translator TRANSLATORS[] = {
    {"Cholesky", translate_cholesky, .least_inputs = 1},
    {"BatchCholesky", translate_cholesky, .least_inputs = 1},
    {"MatrixDeterminant", translate_determinant, .least_inputs = 1},
    {"BatchMatrixDeterminant", translate_determinant, .least_inputs = 1},
    {"LogMatrixDeterminant", translate_log_determinant, 1, .outputs = "sign log_abs_determinant"},
    {"MatrixInverse", translate_inverse, .least_inputs = 1},
    {"BatchMatrixInverse", translate_inverse, .least_inputs = 1},
    {"MatrixSolve", translate_solve, .least_inputs = 2},
    {"BatchMatrixSolve", translate_solve, .least_inputs = 2},
    {"MatrixTriangularSolve", translate_triangular_solve, .least_inputs = 2},
    {"BatchMatrixTriangularSolve", translate_triangular_solve, .least_inputs = 2},
    {"MatrixSolveLs", translate_least_squares, .least_inputs = 3},
    {"BatchMatrixSolveLs", translate_least_squares, .least_inputs = 3},
    {"Lu", translate_lu, 1, .outputs = "lu p:output_idx_type=int32"},
    {"Qr", translate_qr, 1, .outputs = "q r"},
    {"SelfAdjointEigV2", translate_eigen, 1, .outputs = "e v"},
    {"Svd", translate_svd, 1, .outputs = "s u v"},
    {"Cross", translate_cross, .least_inputs = 2},
    {"NearestNeighbors", translate_nearest_neighbors, 3,
     .outputs = "nearest_center_indices:int64 nearest_center_distances"},
};

DEFINE_FAMILY(linear_algebra, TRANSLATORS);
