// Random numbers from the Philox generator, drawn as TensorFlow draws them.
#ifndef THAW_OPS_MATH_RANDOM_H
#define THAW_OPS_MATH_RANDOM_H

#include "ops/core/builder.h"

typedef enum {
  RANDOM_UNIFORM,          // Floats from 0 up to 1; or unsigned integers of 32 or 64 random bits.
  RANDOM_NORMAL,           // Standard.
  RANDOM_TRUNCATED_NORMAL, // The same, within two standard deviations.
} RandomKind;

typedef struct {
  RandomKind kind;
  DType dtype;
} RandomParams;

// A new state in each run, from the host's generator: three uint64, which are the key and the low
// and high halves of the counter.
Value op_random_state(Builder *b);

// These give the same numbers for the same state.
Value op_random(Builder *b, RandomKind kind, DType dtype, Value sizes, Value state);
// From the scalar `lowest` up to, and without, `limit`.
Value op_random_integers(Builder *b, Value lowest, Value limit, Value sizes, Value state);

typedef enum { VARIATE_GAMMA, VARIATE_POISSON } VariateKind;

// A float64 draw for each parameter, which is the shape or the mean. Not TensorFlow's own numbers.
Value op_random_variates(Builder *b, VariateKind kind, Value parameters, Value state);

// Zeroes elements with probability `rate`, and divides the others by 1 - rate.
Value op_dropout(Builder *b, Value x, double rate);

// TensorFlow 1's dropout compares uniform noise with its rate, or floors their sum, even when it is
// told to keep everything. Given such a mask, this gives it without the noise; else the value.
Value fold_full_mask(Builder *b, Value mask);

#endif
