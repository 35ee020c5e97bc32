// A quick test of many doubles at once.
#ifndef THAW_BRIDGE_ARRAYS_MAGNITUDES_H
#define THAW_BRIDGE_ARRAYS_MAGNITUDES_H

#include <math.h>
#include <stdint.h>

// It is NaN only if some value is, and otherwise no less than the largest magnitude. Compilers
// vectorize these sums at R's usual -O2, but not a loop of comparisons.
static inline double sum_of_magnitudes(const double *values, int64_t count) {
  double sums[8] = {0};
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
#pragma GCC unroll 8
    for (int32_t lane = 0; lane < 8; lane++) sums[lane] += fabs(values[i + lane]);
  }
  for (; i < count; i++) sums[0] += fabs(values[i]);
  for (int32_t lane = 1; lane < 8; lane++) sums[0] += sums[lane];
  return sums[0];
}

#endif
