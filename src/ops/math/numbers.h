// Arithmetic is written for four wide types, to which a block of elements at a time is converted.
#ifndef THAW_OPS_MATH_NUMBERS_H
#define THAW_OPS_MATH_NUMBERS_H

#include <complex.h>
#include <math.h>

#include "base/counts.h"
#include "tensor/cast.h"

#define PI 3.14159265358979323846
#define SQRT_2 1.41421356237309504880

typedef double complex Complex;

enum { BLOCK_LENGTH = 256 };

typedef union {
  double reals[BLOCK_LENGTH];
  int64_t integers[BLOCK_LENGTH];
  uint64_t naturals[BLOCK_LENGTH];
  Complex complexes[BLOCK_LENGTH];
  uint8_t bytes[BLOCK_LENGTH * sizeof(Complex)];
} Block;

// The one of float64, int64, uint64 and complex128 that holds a number or a bool.
static inline DType wide_dtype(DType dtype) {
  if (dtype_is_float(dtype)) return DTYPE_FLOAT64;
  if (dtype_is_complex(dtype)) return DTYPE_COMPLEX128;
  if (dtype == DTYPE_BOOL || dtype_is_unsigned(dtype)) return DTYPE_UINT64;
  return dtype_is_integer(dtype) ? DTYPE_INT64 : DTYPE_UNKNOWN;
}

// The dtype of a complex number's parts; any other dtype itself.
static inline DType real_dtype(DType dtype) {
  if (!dtype_is_complex(dtype)) return dtype;
  return dtype == DTYPE_COMPLEX64 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
}

// The complex dtype that is as precise as a float or complex one.
static inline DType complex_dtype(DType dtype) {
  return real_dtype(dtype) == DTYPE_FLOAT64 ? DTYPE_COMPLEX128 : DTYPE_COMPLEX64;
}

// Unlike `real + imaginary * I`, it keeps an infinite part out of the other one.
static inline Complex complex_of(double real, double imaginary) {
  const union {
    double parts[2];
    Complex whole;
  } number = {{real, imaginary}};
  return number.whole;
}

// The length of the piece that starts at `done`, when `count` items go `most` at a time.
static inline int64_t piece_length(int64_t done, int64_t count, int64_t most) {
  return smaller(count - done, most);
}

#endif
