// The primitives that move data, for the instruction sets with four lanes.
#ifndef THAW_KERNELS_SIMD_FOUR_LANES_H
#define THAW_KERNELS_SIMD_FOUR_LANES_H

#include "kernels/simd/lanes.h"

INLINE Floats load_first(const float *source, int64_t count) {
  return (Floats){count > 0 ? source[0] : 0, count > 1 ? source[1] : 0, count > 2 ? source[2] : 0};
}

INLINE void store_first(float *target, Floats x, int64_t count) {
  if (count > 0) target[0] = x[0];
  if (count > 1) target[1] = x[1];
  if (count > 2) target[2] = x[2];
}

INLINE Mask widen_flags(Flags flags) {
  return __builtin_convertvector(flags, Mask);
}

INLINE Flags narrow_flags(Mask flags) {
  return __builtin_convertvector(flags, Flags);
}

INLINE void transpose_square(Floats rows[LANES]) {
  const Floats a = rows[0], b = rows[1], c = rows[2], d = rows[3];
  UNROLLED for (int32_t i = 0; i < LANES; i++) rows[i] = (Floats){a[i], b[i], c[i], d[i]};
}

#endif
