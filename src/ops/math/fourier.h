// The discrete Fourier transform, of any length.
#ifndef THAW_OPS_MATH_FOURIER_H
#define THAW_OPS_MATH_FOURIER_H

#include "ops/core/builder.h"

extern const Op OP_FOURIER; // (x), with FourierParams

typedef enum {
  FOURIER_FORWARD,
  FOURIER_INVERSE,   // It divides by the length.
  FOURIER_FROM_REAL, // Forward, giving only the first length / 2 + 1 frequencies.
  FOURIER_TO_REAL,   // The inverse of that.
} FourierKind;

typedef struct {
  FourierKind kind;
  int64_t length; // Of the signal. UNKNOWN for that of a complex input.
} FourierParams;

// Along the last axis, which is first cut or padded with zeros to fit the length.
Value op_fourier(Builder *b, Value x, FourierKind kind, int64_t length);

#endif
