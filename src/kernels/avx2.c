// The kernels for x86-64 processors with AVX2 and FMA.
#include "kernels/instruction_sets.h"

#ifdef THAW_HAS_AVX
#include <immintrin.h>

#include "kernels/unaligned_moves.h"

#define TABLE AVX2_KERNELS
#define TABLE_NAME "avx2"
#define TARGET __attribute__((target("avx2,fma")))
enum { LANES = 8, TILE_VECTORS = 2 };

#include "kernels/simd/lanes.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return _mm256_fmadd_ps(a, b, c);
}

// These instructions give their second operand when either is NaN.
INLINE Floats at_least(Floats x, Floats bound) {
  return _mm256_max_ps(bound, x);
}

INLINE Floats at_most(Floats x, Floats bound) {
  return _mm256_min_ps(bound, x);
}

INLINE Floats square_root(Floats x) {
  return _mm256_sqrt_ps(x);
}

INLINE Floats load_first(const float *source, int64_t count) {
  return _mm256_maskload_ps(source, (__m256i)first_lanes(count));
}

INLINE void store_first(float *target, Floats x, int64_t count) {
  _mm256_maskstore_ps(target, (__m256i)first_lanes(count), x);
}

INLINE Mask widen_flags(Flags flags) {
  return (Mask)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)flags));
}

INLINE Flags narrow_flags(Mask flags) {
  const __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)flags),
                                         _mm256_extracti128_si256((__m256i)flags, 1));
  return (Flags)_mm_cvtsi128_si64(_mm_packs_epi16(halves, halves));
}

INLINE void transpose_square(Floats rows[LANES]) {
  Floats pairs[LANES], fours[LANES];
  UNROLLED for (int32_t i = 0; i < LANES; i += 2) {
    pairs[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
    pairs[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
  }
  UNROLLED for (int32_t i = 0; i < LANES; i += 2) {
    const int32_t first = i / 4 * 4 + i % 4 / 2;
    fours[i] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0x44);
    fours[i + 1] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0xEE);
  }
  UNROLLED for (int32_t i = 0; i < 4; i++) {
    rows[i] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x20);
    rows[i + 4] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x31);
  }
}

#include "kernels/simd/table.h"
#endif
