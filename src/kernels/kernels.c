#include "kernels/kernels.h"

#include "kernels/instruction_sets.h"

static bool portable_is_forced = false;

const Kernels *kernels(void) {
  if (portable_is_forced) return &PORTABLE_KERNELS;
#if defined(THAW_HAS_AVX2)
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  return has_avx2 ? &AVX2_KERNELS : &PORTABLE_KERNELS;
#elif defined(THAW_HAS_NEON)
  return &NEON_KERNELS;
#else
  return &PORTABLE_KERNELS;
#endif
}

void kernels_force_portable(bool portable) {
  portable_is_forced = portable;
}
