#include "kernels/kernels.h"

#include <stdatomic.h>

#include "kernels/instruction_sets.h"

enum { MOST_TABLES = 3 };

static const Kernels *_Atomic chosen = NULL;

// Those that this processor can run, the best first. Gives their number.
static int32_t list_tables(const Kernels *tables[MOST_TABLES]) {
  int32_t count = 0;
#if defined(THAW_HAS_AVX)
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl")) {
    tables[count++] = &AVX512_KERNELS;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    tables[count++] = &AVX2_KERNELS;
  }
#elif defined(THAW_HAS_NEON)
  tables[count++] = &NEON_KERNELS;
#endif
  tables[count++] = &PORTABLE_KERNELS;
  return count;
}

const Kernels *kernels(void) {
  if (atomic_load_explicit(&chosen, memory_order_relaxed) == NULL) kernels_choose(0);
  return atomic_load_explicit(&chosen, memory_order_relaxed);
}

bool kernels_choose(int32_t rank) {
  const Kernels *tables[MOST_TABLES];
  const bool exists = rank < list_tables(tables);
  chosen = tables[exists ? rank : 0];
  return exists;
}
