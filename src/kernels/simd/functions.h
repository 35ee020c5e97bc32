// Mathematical functions of vectors. The coefficients are minimax fits of the relative error.
#ifndef THAW_KERNELS_SIMD_FUNCTIONS_H
#define THAW_KERNELS_SIMD_FUNCTIONS_H

#include <float.h>
#include <math.h>

#include "base/status.h"
#include "kernels/simd/lanes.h"

INLINE Floats clamped(Floats x, float lowest, float highest) {
  return at_most(at_least(x, splat(lowest)), splat(highest));
}

// A lane with every bit set is a NaN.
INLINE Floats maximum(Floats a, Floats b) {
  return (Floats)((Mask)at_least(a, b) | is_nan(b));
}

INLINE Floats minimum(Floats a, Floats b) {
  return (Floats)((Mask)at_most(a, b) | is_nan(b));
}

INLINE Floats absolute(Floats x) {
  return (Floats)((Bits)x & 0x7FFFFFFFU);
}

// The lowest power comes first.
INLINE Floats polynomial(Floats x, const float *coefficients, int32_t count) {
  Floats sum = splat(coefficients[count - 1]);
  UNROLLED for (int32_t i = count - 2; i >= 0; i--) {
    sum = multiply_add(sum, x, splat(coefficients[i]));
  }
  return sum;
}

// exp(x) = 2^power * (1 + fraction)
typedef struct {
  Bits power; // In two's complement.
  Floats fraction;
} Exponential;

INLINE Exponential split_exponential(Floats x) {
  static const float TAIL[] = {0.499999982F, 0.166665435F, 0.0416672004F, 0.00836654147F,
                               0.00138825262F};
  // Adding this leaves a number's nearest integer in the low bits.
  const Floats rounder = splat(0x1.8p23F);
  const Floats shifted = multiply_add(x, splat(1.44269504F), rounder);
  const Floats power = shifted - rounder;
  // log(2) comes in two parts, the first so short that its product is exact.
  Floats rest = multiply_add(power, splat(-0x1.62e4p-1F), x);
  rest = multiply_add(power, splat(-1.42860682e-6F), rest);
  return (Exponential){(Bits)shifted - (Bits)rounder,
                       multiply_add(rest * rest, polynomial(rest, TAIL, COUNT_OF(TAIL)), rest)};
}

// From -126 to 127; -127 gives 0, and 128 infinity.
INLINE Floats two_to_the(Bits power) {
  return (Floats)((power + 127U) << 23U);
}

INLINE Floats exponential(Floats x) {
  const Exponential parts = split_exponential(clamped(x, -105, 89));
  // Scaling in two halves reaches the subnormal numbers, and overflows only when the result does.
  const Bits half = (Bits)((Mask)parts.power >> 1);
  const Floats factor = two_to_the(half);
  return multiply_add(parts.fraction, factor, factor) * two_to_the(parts.power - half);
}

// For x up to 88. Below -87.7 it gives 0.
INLINE Floats bounded_exponential(Floats x) {
  const Exponential parts = split_exponential(at_least(x, splat(-88)));
  const Floats factor = two_to_the(parts.power);
  return multiply_add(parts.fraction, factor, factor);
}

// With x = 2^power * (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2 s is f - s f.
INLINE Floats logarithm(Floats x) {
  static const float TAIL[] = {2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9};
  const uint32_t root_of_half = 0x3F3504F3U;
  const Mask is_subnormal = x < FLT_MIN;
  const Bits above = (Bits)choose(is_subnormal, x * 0x1p23F, x) - root_of_half;
  const Floats power = __builtin_convertvector(((Mask)above >> 23) - (is_subnormal & 23), Floats);
  const Floats f = (Floats)((above & 0x7FFFFFU) + root_of_half) - 1.0F;
  const Floats s = f / (f + 2.0F), square = s * s;
  const Floats small = s * multiply_add(square, polynomial(square, TAIL, COUNT_OF(TAIL)), -f);
  const Floats rest = f + multiply_add(power, splat(1.42860682e-6F), small);
  const Floats finite = multiply_add(power, splat(0x1.62e4p-1F), rest);
  const Floats special = choose(x == 0, splat(-INFINITY), choose(x < 0, splat(NAN), x));
  return choose((x > 0) & (x < INFINITY), finite, special);
}

// 1 + exp(-x). Activations spend most of their time here, so it takes fewer steps than
// split_exponential() would: the sign is in the constants, and the exponent's bias in the rounder.
INLINE Floats sigmoid_divisor(Floats x) {
  static const float SERIES[] = {
      1, -1, 0.499999982F, -0.166665435F, 0.0416672004F, -0.00836654147F, 0.00138825262F};
  const Floats near = clamped(x, -89, 88), rounder = splat(0x1.8p23F + 127);
  const Floats shifted = multiply_add(near, splat(-1.44269504F), rounder);
  const Floats power = shifted - rounder;
  Floats rest = multiply_add(power, splat(0x1.62e4p-1F), near);
  rest = multiply_add(power, splat(1.42860682e-6F), rest);
  return multiply_add(polynomial(rest, SERIES, COUNT_OF(SERIES)), (Floats)((Bits)shifted << 23U),
                      splat(1));
}

INLINE Floats sigmoid(Floats x) {
  return 1.0F / sigmoid_divisor(x);
}

// Through exp(2x) - 1, which keeps the digits of a small result.
INLINE Floats hyperbolic_tangent(Floats x) {
  const Exponential parts = split_exponential(at_most(absolute(x + x), splat(20)));
  const Floats factor = two_to_the(parts.power);
  const Floats less_one = multiply_add(parts.fraction, factor, factor - 1.0F);
  return (Floats)((Bits)(less_one / (less_one + 2.0F)) | ((Bits)x & 0x80000000U));
}

// The ratio passes 1 before x reaches 4.5, so the tails are exactly -1 and 1.
INLINE Floats error_function(Floats x) {
  static const float ABOVE[] = {1.12837915F,    0.19040838F,     0.0527489555F,
                                0.00376569386F, 0.000284883529F, 2.05005988e-6F};
  static const float BELOW[] = {
      1, 0.502077774F, 0.114109884F, 0.0149693707F, 0.00116255248F, 3.80914746e-5F};
  const Floats near = clamped(x, -4.5F, 4.5F), square = near * near;
  const Floats above = near * polynomial(square, ABOVE, COUNT_OF(ABOVE));
  return clamped(above / polynomial(square, BELOW, COUNT_OF(BELOW)), -1, 1);
}

INLINE Floats gelu(Floats x) {
  const Floats half = x * 0.5F;
  return multiply_add(half, error_function(x * 0.707106781F), half);
}

#endif
