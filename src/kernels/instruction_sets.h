// The tables that this compiler can build. Each defines a few primitives and then includes the
// loops in simd/, which are written once for vectors of any width.
#ifndef THAW_KERNELS_INSTRUCTION_SETS_H
#define THAW_KERNELS_INSTRUCTION_SETS_H

#include "kernels/kernels.h"

#if defined(__x86_64__)
#define THAW_HAS_AVX
#endif

#if defined(__aarch64__)
#define THAW_HAS_NEON
#endif

extern const Kernels PORTABLE_KERNELS, AVX2_KERNELS, AVX512_KERNELS, NEON_KERNELS;

// Loops over registers must vanish, and helpers merge with their callers, for sums to stay in
// registers. TARGET is the instruction set's attribute.
#define UNROLLED _Pragma("GCC unroll 16")
#define INLINE static inline __attribute__((always_inline)) TARGET
#define KERNEL static TARGET

#endif
