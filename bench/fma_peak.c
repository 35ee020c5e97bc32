// Prints the most float32 operations that one x86-64 core does in a second, with AVX2 and FMA.
// Usage: cc -O2 fma_peak.c -o fma_peak && ./fma_peak
#include <immintrin.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum { CHAINS = 12, LANES = 8, STEPS = 10000000, TRIALS = 30 };

static volatile float unknown = 0.5F;

__attribute__((target("avx2,fma"))) static double seconds_for_steps(void) {
  const __m256 factor = _mm256_set1_ps(unknown);
  __m256 sums[CHAINS];
  for (int32_t i = 0; i < CHAINS; i++) sums[i] = _mm256_set1_ps(unknown);
  const clock_t start = clock();
  for (int32_t step = 0; step < STEPS; step++) {
#pragma GCC unroll 12
    for (int32_t i = 0; i < CHAINS; i++) sums[i] = _mm256_fmadd_ps(sums[i], factor, factor);
  }
  for (int32_t i = 0; i < CHAINS; i++) unknown = sums[i][0] / 2;
  return (double)(clock() - start) / CLOCKS_PER_SEC;
}

int main(void) {
  double least = seconds_for_steps();
  for (int32_t trial = 1; trial < TRIALS; trial++) {
    const double seconds = seconds_for_steps();
    if (seconds < least) least = seconds;
  }
  printf("%.1f GFLOP/s\n", 2e-9 * CHAINS * LANES * STEPS / least);
  return 0;
}
