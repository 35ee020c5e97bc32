#include "tensor/half.h"

#include <math.h>

typedef union {
  float value;
  uint32_t bits;
} Float;

// The two exponents' biases differ by this much, and the two fractions by 13 bits.
static const uint32_t REBIAS = (127U - 15U) << 23;

static uint32_t shift_rounding(uint32_t bits, uint32_t shift) {
  return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

float float16_widen(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7FFFU;
  Float wide = {.bits = (magnitude << 13) + REBIAS};
  if (magnitude < 0x0400) wide.value = (float)magnitude * 0x1p-24F;
  if (magnitude >= 0x7C00) wide.bits += REBIAS;
  wide.bits |= (bits & 0x8000U) << 16;
  return wide.value;
}

uint16_t float16_narrow(float value) {
  const uint32_t sign = (Float){value}.bits >> 16 & 0x8000;
  const Float magnitude = {fabsf(value)};
  if (isnan(value)) return (uint16_t)(sign | 0x7E00);
  if (magnitude.value >= 0x1p16F) return (uint16_t)(sign | 0x7C00);
  if (magnitude.value < 0x1p-14F) return (uint16_t)(sign | lrintf(magnitude.value * 0x1p24F));
  return (uint16_t)(sign | shift_rounding(magnitude.bits - REBIAS, 13));
}

float bfloat16_widen(uint16_t bits) {
  return (Float){.bits = (uint32_t)bits << 16}.value;
}

uint16_t bfloat16_narrow(float value) {
  const uint32_t bits = (Float){value}.bits;
  return (uint16_t)(isnan(value) ? bits >> 16 | 0x40 : shift_rounding(bits, 16));
}
