// The kernels for x86-64 processors with AVX-512.
#include "kernels/instruction_sets.h"

#ifdef THAW_HAS_AVX
#include <immintrin.h>

#include "kernels/unaligned_moves.h"

#define TABLE AVX512_KERNELS
#define TABLE_NAME "avx512"
#define TARGET __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,fma")))
enum { LANES = 16, TILE_VECTORS = 4 };

#include "kernels/simd/lanes.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return _mm512_fmadd_ps(a, b, c);
}

// These instructions give their second operand when either is NaN.
INLINE Floats at_least(Floats x, Floats bound) {
  return _mm512_max_ps(bound, x);
}

INLINE Floats at_most(Floats x, Floats bound) {
  return _mm512_min_ps(bound, x);
}

INLINE Floats square_root(Floats x) {
  return _mm512_sqrt_ps(x);
}

INLINE Floats load_first(const float *source, int64_t count) {
  return _mm512_maskz_loadu_ps(_mm512_movepi32_mask((__m512i)first_lanes(count)), source);
}

INLINE void store_first(float *target, Floats x, int64_t count) {
  _mm512_mask_storeu_ps(target, _mm512_movepi32_mask((__m512i)first_lanes(count)), x);
}

INLINE Mask widen_flags(Flags flags) {
  return (Mask)_mm512_cvtepu8_epi32((__m128i)flags);
}

INLINE Flags narrow_flags(Mask flags) {
  return (Flags)_mm512_cvtepi32_epi8((__m512i)flags);
}

// Interleaving the two halves of the square rotates the bits of each element's index by one. Four
// rotations swap the row's bits with the column's.
INLINE void transpose_square(Floats rows[LANES]) {
  const Mask low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23}, high = low + LANES / 2;
  UNROLLED for (int32_t turn = 0; turn < 4; turn++) {
    Floats mixed[LANES];
    UNROLLED for (int32_t i = 0; i < LANES; i++) {
      const __m512i indices = (__m512i)(i % 2 == 0 ? low : high);
      mixed[i] = _mm512_permutex2var_ps(rows[i / 2], indices, rows[i / 2 + LANES / 2]);
    }
    UNROLLED for (int32_t i = 0; i < LANES; i++) rows[i] = mixed[i];
  }
}

#include "kernels/simd/table.h"
#endif
