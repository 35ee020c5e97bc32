// An optimizer's step, in one pass over its arrays.
#ifndef THAW_KERNELS_SIMD_DESCENT_H
#define THAW_KERNELS_SIMD_DESCENT_H

#include "kernels/simd/lanes.h"

KERNEL void descend_kernel(const DescentArrays *arrays, int64_t begin, int64_t end) {
  const DescentArrays own = *arrays; // The compiler can tell that no store changes a copy.
  const float *terms = own.terms;
  for (int64_t i = begin; i < end; i += LANES) {
    const int64_t left = end - i;
    const Floats gradient = own.gradient != NULL ? load_up_to(own.gradient + i, left) : splat(0);
    Floats step = gradient;
    if (own.first != NULL) {
      const Floats scaled = gradient * terms[DESCENT_GRADIENT_SCALE];
      const Floats beta_1 = splat(terms[DESCENT_BETA_1]);
      step = multiply_add(load_up_to(own.first + i, left), beta_1, scaled);
      store_up_to(own.first + i, step, left);
      if (own.nesterov) step = multiply_add(step, beta_1, scaled);
    }
    if (own.second != NULL) {
      const Floats kept = load_up_to(own.second + i, left) * terms[DESCENT_BETA_2];
      const Floats second = multiply_add(gradient * terms[DESCENT_SQUARE_SCALE], gradient, kept);
      store_up_to(own.second + i, second, left);
      step /= square_root(second + terms[DESCENT_INNER_EPSILON]) + terms[DESCENT_OUTER_EPSILON];
    }
    const Floats weight = load_up_to(own.weight + i, left);
    step = multiply_add(step, splat(terms[DESCENT_RATE]), weight * terms[DESCENT_WEIGHT_DECAY]);
    store_up_to(own.weight + i, weight - step, left);
  }
}

#endif
