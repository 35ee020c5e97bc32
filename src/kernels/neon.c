// The kernels for 64-bit ARM processors, all of which have NEON.
#include "kernels/instruction_sets.h"

#ifdef THAW_HAS_NEON
#include <arm_neon.h>

#define TABLE NEON_KERNELS
#define TABLE_NAME "neon"
#define TARGET
enum { LANES = 4, TILE_VECTORS = 4 };

#include "kernels/simd/four_lanes.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return vfmaq_f32(c, a, b);
}

INLINE Floats at_least(Floats x, Floats bound) {
  return vmaxq_f32(x, bound);
}

INLINE Floats at_most(Floats x, Floats bound) {
  return vminq_f32(x, bound);
}

INLINE Floats square_root(Floats x) {
  return vsqrtq_f32(x);
}

#include "kernels/simd/table.h"
#endif
