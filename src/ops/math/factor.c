#include "ops/math/factor.h"

#include <float.h>

#include "base/host.h"

// Jacobi's method converges quadratically, so only NaN would use these up.
enum { MOST_SWEEPS = 60 };

static double squared_modulus(Complex z) {
  return creal(z) * creal(z) + cimag(z) * cimag(z);
}

// Complex division would turn a real division by zero into NaN.
static Complex quotient(Complex x, Complex y) {
  return cimag(y) == 0 ? complex_of(creal(x) / creal(y), cimag(x) == 0 ? 0 : cimag(x) / creal(y))
                       : x / y;
}

// From `first_column` on.
static void subtract_row(Dense matrix, int64_t target, int64_t source, Complex factor,
                         int64_t first_column) {
  for (int64_t j = first_column; j < matrix.columns; j++) {
    *dense_at(matrix, target, j) -= factor * *dense_at(matrix, source, j);
  }
}

static void swap(Complex *x, Complex *y) {
  const Complex kept = *x;
  *x = *y;
  *y = kept;
}

static void swap_rows(Dense matrix, int64_t p, int64_t q) {
  for (int64_t j = 0; j < matrix.columns; j++) swap(dense_at(matrix, p, j), dense_at(matrix, q, j));
}

static void swap_columns(Dense matrix, int64_t p, int64_t q) {
  for (int64_t i = 0; i < matrix.rows; i++) swap(dense_at(matrix, i, p), dense_at(matrix, i, q));
}

void dense_set_adjoint(Dense target, Dense source) {
  for (int64_t i = 0; i < target.rows; i++) {
    for (int64_t j = 0; j < target.columns; j++) {
      *dense_at(target, i, j) = conj(*dense_at(source, j, i));
    }
  }
}

static void set_identity(Dense matrix) {
  for (int64_t i = 0; i < matrix.rows; i++) {
    for (int64_t j = 0; j < matrix.columns; j++) *dense_at(matrix, i, j) = i == j;
  }
}

// Triangles --------------------------------------------------------------------------------------

Status factor_cholesky(Dense matrix) {
  bool is_definite = true;
  for (int64_t i = 0; i < matrix.rows; i++) {
    for (int64_t j = 0; j <= i; j++) {
      Complex rest = *dense_at(matrix, i, j);
      for (int64_t k = 0; k < j; k++) {
        rest -= *dense_at(matrix, i, k) * conj(*dense_at(matrix, j, k));
      }
      if (j == i && creal(rest) <= 0) is_definite = false;
      *dense_at(matrix, i, j) =
          j == i ? sqrt(creal(rest)) : quotient(rest, *dense_at(matrix, j, j));
    }
    TRY(host_check_interrupt(4 * i * i));
  }
  for (int64_t i = 0; i < matrix.rows; i++) {
    for (int64_t j = is_definite ? i + 1 : 0; j < matrix.columns; j++) {
      *dense_at(matrix, i, j) = j > i ? 0 : NAN;
    }
  }
  return OK;
}

Status factor_lu(Dense matrix, Dense along, double *sign) {
  *sign = 1;
  for (int64_t k = 0; k < matrix.rows; k++) {
    int64_t largest = k;
    for (int64_t i = k + 1; i < matrix.rows; i++) {
      if (cabs(*dense_at(matrix, i, k)) > cabs(*dense_at(matrix, largest, k))) largest = i;
    }
    if (largest != k) *sign = -*sign;
    swap_rows(matrix, k, largest);
    swap_rows(along, k, largest);
    const Complex pivot = *dense_at(matrix, k, k);
    for (int64_t i = k + 1; i < matrix.rows && pivot != 0; i++) {
      *dense_at(matrix, i, k) = quotient(*dense_at(matrix, i, k), pivot);
      subtract_row(matrix, i, k, *dense_at(matrix, i, k), k + 1);
    }
    TRY(host_check_interrupt(4 * matrix.rows * matrix.rows));
  }
  return OK;
}

Status solve_triangle(Dense matrix, Triangle triangle, Dense right) {
  const bool is_upper = triangle == TRIANGLE_UPPER;
  for (int64_t solved = 0; solved < matrix.rows; solved++) {
    const int64_t i = is_upper ? matrix.rows - 1 - solved : solved, first = is_upper ? i + 1 : 0;
    for (int64_t k = first; k < first + solved; k++) {
      subtract_row(right, i, k, *dense_at(matrix, i, k), 0);
    }
    for (int64_t j = 0; j < right.columns && triangle != TRIANGLE_UNIT_LOWER; j++) {
      *dense_at(right, i, j) = quotient(*dense_at(right, i, j), *dense_at(matrix, i, i));
    }
    TRY(host_check_interrupt(4 * solved * right.columns));
  }
  return OK;
}

// Reflections ------------------------------------------------------------------------------------

// Finds the reflection that clears column k below the diagonal, and keeps its vector there, without
// the leading 1. Gives its scale.
static Complex find_reflection(Dense matrix, int64_t k) {
  const Complex head = *dense_at(matrix, k, k);
  double tail = 0;
  for (int64_t i = k + 1; i < matrix.rows; i++) tail += squared_modulus(*dense_at(matrix, i, k));
  if (tail == 0 && cimag(head) == 0) return 0;
  const double diagonal = (creal(head) >= 0 ? -1 : 1) * sqrt(squared_modulus(head) + tail);
  for (int64_t i = k + 1; i < matrix.rows; i++) *dense_at(matrix, i, k) /= head - diagonal;
  *dense_at(matrix, k, k) = diagonal;
  return (diagonal - head) / diagonal;
}

static Status reflect(Dense vectors, int64_t k, Complex scale, Dense target, int64_t first_column) {
  for (int64_t j = first_column; j < target.columns; j++) {
    Complex along = *dense_at(target, k, j);
    for (int64_t i = k + 1; i < target.rows; i++) {
      along += conj(*dense_at(vectors, i, k)) * *dense_at(target, i, j);
    }
    along *= scale;
    *dense_at(target, k, j) -= along;
    for (int64_t i = k + 1; i < target.rows; i++) {
      *dense_at(target, i, j) -= along * *dense_at(vectors, i, k);
    }
  }
  return host_check_interrupt(8 * target.rows * target.columns);
}

Status factor_qr(Dense matrix, Dense q, Complex *scales) {
  const int64_t count = matrix.rows < matrix.columns ? matrix.rows : matrix.columns;
  for (int64_t k = 0; k < count; k++) {
    scales[k] = find_reflection(matrix, k);
    TRY(reflect(matrix, k, conj(scales[k]), matrix, k + 1));
  }
  set_identity(q);
  for (int64_t k = count - 1; k >= 0; k--) {
    TRY(reflect(matrix, k, scales[k], q, 0));
    for (int64_t i = k + 1; i < matrix.rows; i++) *dense_at(matrix, i, k) = 0;
  }
  return OK;
}

// Jacobi's rotations -----------------------------------------------------------------------------

typedef struct {
  double cosine;
  Complex sine;
} Rotation;

// The one that makes a Hermitian matrix of two rows diagonal. False if it is already.
static bool find_rotation(double first, double second, Complex corner, Rotation *rotation) {
  const double size = cabs(corner);
  if (!(size > DBL_EPSILON * sqrt(fabs(first)) * sqrt(fabs(second)) && size > DBL_MIN)) {
    return false;
  }
  const double slope = (second - first) / (2 * size);
  const double tangent = copysign(1, slope) / (fabs(slope) + hypot(1, slope));
  rotation->cosine = 1 / hypot(1, tangent);
  rotation->sine = rotation->cosine * tangent * (corner / size);
  return true;
}

static void rotate(Complex *x, Complex *y, int64_t stride, int64_t count, Rotation rotation) {
  for (int64_t i = 0; i < count * stride; i += stride) {
    const Complex first = x[i], second = y[i];
    x[i] = rotation.cosine * first - conj(rotation.sine) * second;
    y[i] = rotation.sine * first + rotation.cosine * second;
  }
}

static void rotate_columns(Dense matrix, int64_t p, int64_t q, Rotation rotation) {
  rotate(dense_at(matrix, 0, p), dense_at(matrix, 0, q), matrix.columns, matrix.rows, rotation);
}

// Each tells whether it rotated the matrix.
typedef bool JacobiStep(Dense matrix, int64_t p, int64_t q, Rotation *rotation);

static bool clear_corner(Dense matrix, int64_t p, int64_t q, Rotation *rotation) {
  if (!find_rotation(creal(*dense_at(matrix, p, p)), creal(*dense_at(matrix, q, q)),
                     *dense_at(matrix, p, q), rotation)) {
    return false;
  }
  rotate_columns(matrix, p, q, *rotation);
  rotate(dense_at(matrix, p, 0), dense_at(matrix, q, 0), 1, matrix.columns,
         (Rotation){rotation->cosine, conj(rotation->sine)});
  *dense_at(matrix, p, q) = *dense_at(matrix, q, p) = 0;
  return true;
}

static bool separate_columns(Dense matrix, int64_t p, int64_t q, Rotation *rotation) {
  double first = 0, second = 0;
  Complex overlap = 0;
  for (int64_t i = 0; i < matrix.rows; i++) {
    first += squared_modulus(*dense_at(matrix, i, p));
    second += squared_modulus(*dense_at(matrix, i, q));
    overlap += conj(*dense_at(matrix, i, p)) * *dense_at(matrix, i, q);
  }
  if (!find_rotation(first, second, overlap, rotation)) return false;
  rotate_columns(matrix, p, q, *rotation);
  return true;
}

static Status sweep_until_settled(Dense matrix, Dense product, JacobiStep *step) {
  set_identity(product);
  bool has_changed = true;
  for (int32_t sweep = 0; sweep < MOST_SWEEPS && has_changed; sweep++) {
    has_changed = false;
    for (int64_t q = 1; q < matrix.columns; q++) {
      for (int64_t p = 0; p < q; p++) {
        Rotation rotation;
        if (!step(matrix, p, q, &rotation)) continue;
        rotate_columns(product, p, q, rotation);
        has_changed = true;
      }
      TRY(host_check_interrupt(32 * q * matrix.rows));
    }
  }
  return OK;
}

// Sorts a row of keys, and the columns of two matrices with it.
static void sort_columns(Dense keys, Dense first, Dense second) {
  for (int64_t k = 0; k < keys.columns; k++) {
    int64_t least = k;
    for (int64_t j = k + 1; j < keys.columns; j++) {
      if (creal(keys.elements[j]) < creal(keys.elements[least])) least = j;
    }
    swap_columns(keys, k, least);
    swap_columns(first, k, least);
    swap_columns(second, k, least);
  }
}

Status factor_eigen(Dense matrix, Dense values, Dense vectors) {
  for (int64_t i = 0; i < matrix.rows; i++) {
    for (int64_t j = 0; j < i; j++) *dense_at(matrix, j, i) = conj(*dense_at(matrix, i, j));
  }
  TRY(sweep_until_settled(matrix, vectors, clear_corner));
  for (int64_t i = 0; i < matrix.rows; i++) values.elements[i] = creal(*dense_at(matrix, i, i));
  sort_columns(values, vectors, (Dense){0});
  return OK;
}

// Once the columns are orthogonal, r is diagonal, and q has the vectors that zero columns lack.
Status factor_svd(Dense matrix, Dense values, Dense left, Dense right) {
  TRY(sweep_until_settled(matrix, right, separate_columns));
  for (int64_t j = 0; j < matrix.columns; j++) {
    values.elements[j] = 0;
    for (int64_t i = 0; i < matrix.rows; i++) {
      values.elements[j] -= squared_modulus(*dense_at(matrix, i, j));
    }
  }
  sort_columns(values, matrix, right);
  TRY(factor_qr(matrix, left, values.elements));
  for (int64_t j = 0; j < matrix.columns; j++) {
    const double diagonal = creal(*dense_at(matrix, j, j));
    values.elements[j] = fabs(diagonal);
    for (int64_t i = 0; i < left.rows; i++) *dense_at(left, i, j) *= copysign(1, diagonal);
  }
  return OK;
}
