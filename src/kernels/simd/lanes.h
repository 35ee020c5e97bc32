// Vectors of LANES numbers, on which C's operators work lane by lane.
#ifndef THAW_KERNELS_SIMD_LANES_H
#define THAW_KERNELS_SIMD_LANES_H

#include <string.h>

typedef float Floats __attribute__((vector_size(LANES * sizeof(float))));
typedef uint32_t Bits __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t Mask __attribute__((vector_size(LANES * sizeof(float)))); // What comparisons give.
typedef uint8_t Flags __attribute__((vector_size(LANES)));

// Each instruction set defines these.
INLINE Floats multiply_add(Floats a, Floats b, Floats c);
INLINE Floats at_least(Floats x, Floats bound); // NaN where `x` is.
INLINE Floats at_most(Floats x, Floats bound);
INLINE Floats square_root(Floats x);
INLINE Floats load_first(const float *source, int64_t count); // The other lanes are 0.
INLINE void store_first(float *target, Floats x, int64_t count);
INLINE Mask widen_flags(Flags flags);
INLINE Flags narrow_flags(Mask flags); // Each is 0 or 1.
INLINE void transpose_square(Floats rows[LANES]);

INLINE Floats splat(float x) {
  return x - (Floats){0};
}

INLINE Floats load(const float *source) {
  Floats x;
  memcpy(&x, source, sizeof x);
  return x;
}

INLINE void store(float *target, Floats x) {
  memcpy(target, &x, sizeof x);
}

// Both stop at `count` lanes, if that is fewer than all.
INLINE Floats load_up_to(const float *source, int64_t count) {
  return count >= LANES ? load(source) : load_first(source, count);
}

INLINE void store_up_to(float *target, Floats x, int64_t count) {
  if (count >= LANES) {
    store(target, x);
  } else {
    store_first(target, x, count);
  }
}

INLINE Mask first_lanes(int64_t count) {
  Mask positions = {0};
  UNROLLED for (int32_t i = 0; i < LANES; i++) positions[i] = i;
  return positions < (int32_t)count;
}

INLINE Floats choose(Mask mask, Floats if_set, Floats if_clear) {
  return (Floats)((mask & (Mask)if_set) | (~mask & (Mask)if_clear));
}

INLINE Mask is_nan(Floats x) {
  return x != x; // NOLINT(misc-redundant-expression)
}

INLINE float sum_of_lanes(Floats x) {
  float sum = 0;
  UNROLLED for (int32_t i = 0; i < LANES; i += 4) sum += (x[i] + x[i + 1]) + (x[i + 2] + x[i + 3]);
  return sum;
}

#endif
