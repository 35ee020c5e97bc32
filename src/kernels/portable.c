// The kernels for any processor. The compiler turns their vectors into whatever it has.
#include <math.h>

#include "kernels/instruction_sets.h"

#define TABLE PORTABLE_KERNELS
#define TABLE_NAME "portable"
#define TARGET
enum { LANES = 4, TILE_VECTORS = 2 };

#include "kernels/simd/four_lanes.h"

INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return a * b + c;
}

INLINE Floats at_least(Floats x, Floats bound) {
  return choose(x < bound, bound, x);
}

INLINE Floats at_most(Floats x, Floats bound) {
  return choose(x > bound, bound, x);
}

INLINE Floats square_root(Floats x) {
  return (Floats){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

#include "kernels/simd/table.h"
