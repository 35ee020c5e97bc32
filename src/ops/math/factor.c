#include "ops/math/factor.h"

#include <float.h>

#include "base/host.h"
#include "ops/math/lapack.h"

// Cholesky and LU --------------------------------------------------------------------------------

void factor_cholesky(Dense matrix) {
  if (lapack()->potrf(matrix) != 0) dense_fill(matrix, NAN);
  dense_clear_above_diagonal(matrix);
}

// Two equal rows cancel exactly in TensorFlow, which divides by a pivot. LAPACK multiplies by its
// reciprocal, and can leave a rounding error in place of the zero that marks a singular matrix.
static void clear_cancelled_pivots(Dense factors) {
  for (int32_t k = 1; k < factors.rows; k++) {
    double subtracted = 0;
    for (int32_t j = 0; j < k; j++) {
      subtracted += cabs(dense_get(factors, k, j)) * cabs(dense_get(factors, j, k));
    }
    const double rounding_error = (k + 1) * DBL_EPSILON * subtracted;
    if (isfinite(rounding_error) && cabs(dense_get(factors, k, k)) < rounding_error) {
      dense_set(factors, k, k, 0);
    }
  }
}

Status factor_lu(Arena *arena, Dense matrix, int32_t **pivots) {
  TRY_ALLOC(*pivots = ARENA_NEW(arena, int32_t, matrix.rows));
  (void)lapack()->getrf(matrix, *pivots); // A singular matrix has factors too.
  clear_cancelled_pivots(matrix);
  return OK;
}

static void swap_rows(Dense matrix, int32_t first, int32_t second) {
  for (int32_t j = 0; j < matrix.columns; j++) {
    const Complex kept = dense_get(matrix, first, j);
    dense_set(matrix, first, j, dense_get(matrix, second, j));
    dense_set(matrix, second, j, kept);
  }
}

static void eliminate_below(Dense matrix, int32_t k) {
  for (int32_t j = k; j < matrix.columns; j++) {
    const Complex above = dense_get(matrix, k, j);
    for (int32_t i = k + 1; i < matrix.rows; i++) {
      const Complex factor = dense_get(matrix, i, k);
      dense_set(matrix, i, j, j == k ? factor / above : dense_get(matrix, i, j) - factor * above);
    }
  }
}

// LAPACK compares complex pivots by |re| + |im|, and so may put the rows in another order.
Status factor_lu_by_modulus(Arena *arena, Dense matrix, int32_t **pivots) {
  if (!matrix.is_complex) return factor_lu(arena, matrix, pivots);
  TRY_ALLOC(*pivots = ARENA_NEW(arena, int32_t, matrix.rows));
  for (int32_t k = 0; k < matrix.rows; k++) {
    int32_t largest = k;
    for (int32_t i = k + 1; i < matrix.rows; i++) {
      if (cabs(dense_get(matrix, i, k)) > cabs(dense_get(matrix, largest, k))) largest = i;
    }
    (*pivots)[k] = largest + 1;
    swap_rows(matrix, k, largest);
    if (dense_get(matrix, k, k) != 0) eliminate_below(matrix, k);
    TRY(host_check_interrupt(4 * (int64_t)matrix.rows * matrix.rows));
  }
  return OK;
}

static bool has_nan_pivot(Dense factors, int32_t k) {
  return isnan(cabs(dense_get(factors, k, k)));
}

// TensorFlow's test sees a NaN only in the first pivot.
Status require_invertible(Dense factors) {
  for (int32_t k = 0; k < factors.rows; k++) {
    if (dense_get(factors, k, k) == 0 || (k == 0 && has_nan_pivot(factors, k))) {
      return fail(ERROR_ARGUMENT, "The matrix is not invertible.");
    }
  }
  return OK;
}

Status solve_system(Arena *arena, Dense matrix, Dense right) {
  int32_t *pivots;
  TRY(factor_lu(arena, matrix, &pivots));
  TRY(require_invertible(matrix));
  (void)lapack()->getrs(matrix, pivots, right);
  // LAPACK skips the zeros of `right`, which would hide a NaN.
  if (matrix.rows > 0 && has_nan_pivot(matrix, matrix.rows - 1)) dense_fill(right, NAN);
  return OK;
}

// Orthogonal factors -----------------------------------------------------------------------------

// Turns the answer to a query into the workspace that it asks for.
static Status allocate_workspace(Arena *arena, Dense matrix, Workspace *work) {
  const double length = fmax(1, work->parts[0]);
  Dense parts = {0}, reals = {0};
  TRY(dense_create(arena, (int64_t)length, 1, matrix.is_complex, &parts));
  TRY(dense_create(arena, smaller(matrix.rows, matrix.columns) + 1, 5, false, &reals));
  *work = (Workspace){parts.parts, parts.rows, reals.parts};
  return OK;
}

#define NEW_QUERY ((Workspace){(double[2]){0}, WORKSPACE_QUERY, (double[1]){0}})

Status factor_qr(Arena *arena, Dense matrix, Dense q, Dense r) {
  Dense scales = {0};
  TRY(dense_create(arena, smaller(matrix.rows, matrix.columns), 1, matrix.is_complex, &scales));
  // LAPACK reflects -0 as a negative number, and TensorFlow as a positive one.
  for (int64_t i = 0; i < dense_offset(matrix, 0, matrix.columns); i++) matrix.parts[i] += 0.0;
  Workspace work = NEW_QUERY;
  (void)lapack()->geqrf(matrix, scales, work);
  TRY(allocate_workspace(arena, matrix, &work));
  (void)lapack()->geqrf(matrix, scales, work);

  // Below the diagonal are the reflections that make q.
  for (int32_t j = 0; j < matrix.columns; j++) {
    for (int32_t i = 0; i < matrix.rows; i++) {
      dense_set(i <= j ? r : q, i, j, dense_get(matrix, i, j));
    }
  }
  work = NEW_QUERY;
  (void)lapack()->orgqr(q, scales, work);
  TRY(allocate_workspace(arena, q, &work));
  (void)lapack()->orgqr(q, scales, work);
  if (!dense_is_finite(scales)) dense_fill(q, NAN); // TensorFlow spreads a NaN over all of it.
  return OK;
}

// The sign of an eigenvector or a singular vector is arbitrary, and differs between builds of
// LAPACK. Dividing by this fixes it. Among elements that tie but for rounding, the last counts.
static Complex phase_of_largest(Dense matrix, int32_t index, bool is_row) {
  Complex phase = 1;
  double largest = 0;
  for (int32_t i = 0; i < (is_row ? matrix.columns : matrix.rows); i++) {
    const Complex element = is_row ? dense_get(matrix, index, i) : dense_get(matrix, i, index);
    const double modulus = cabs(element);
    if (modulus > (1 - FLT_EPSILON) * largest) phase = element / modulus;
    largest = fmax(largest, modulus);
  }
  return phase;
}

static void scale_column(Dense matrix, int32_t j, Complex factor) {
  for (int32_t i = 0; i < matrix.rows; i++) {
    dense_set(matrix, i, j, dense_get(matrix, i, j) * factor);
  }
}

static void scale_row(Dense matrix, int32_t i, Complex factor) {
  for (int32_t j = 0; j < matrix.columns; j++) {
    dense_set(matrix, i, j, dense_get(matrix, i, j) * factor);
  }
}

Status factor_eigen(Arena *arena, Dense matrix, Dense values) {
  dense_clear_above_diagonal(matrix);
  if (!dense_is_finite(matrix)) {
    return fail(ERROR_ARGUMENT, "The matrix has no eigenvalues: it holds NaN or infinity.");
  }
  Workspace work = NEW_QUERY;
  (void)lapack()->syev(matrix, values, work);
  TRY(allocate_workspace(arena, matrix, &work));
  if (lapack()->syev(matrix, values, work) != 0) {
    return fail(ERROR_ARGUMENT, "The eigendecomposition did not converge.");
  }
  for (int32_t j = 0; j < matrix.columns; j++) {
    scale_column(matrix, j, conj(phase_of_largest(matrix, j, false)));
  }
  return OK;
}

static void set_diagonal(Dense matrix, Complex value) {
  for (int32_t i = 0; i < smaller(matrix.rows, matrix.columns); i++) dense_set(matrix, i, i, value);
}

Status factor_svd(Arena *arena, Dense matrix, Dense values, Dense left, Dense right_adjoint) {
  // LAPACK may never return from a matrix that is not finite, and sets nothing for an empty one.
  if (!dense_is_finite(matrix)) {
    dense_fill(values, NAN);
    dense_fill(left, NAN);
    dense_fill(right_adjoint, NAN);
    return OK;
  }
  if (values.rows == 0) {
    set_diagonal(left, 1);
    set_diagonal(right_adjoint, 1);
    return OK;
  }
  Workspace work = NEW_QUERY;
  (void)lapack()->gesvd(matrix, values, left, right_adjoint, work);
  TRY(allocate_workspace(arena, matrix, &work));
  if (lapack()->gesvd(matrix, values, left, right_adjoint, work) != 0) {
    return fail(ERROR_ARGUMENT, "The singular value decomposition did not converge.");
  }
  for (int32_t k = 0; k < values.rows; k++) {
    const Complex phase = phase_of_largest(right_adjoint, k, true);
    scale_row(right_adjoint, k, conj(phase));
    scale_column(left, k, phase);
  }
  return OK;
}
