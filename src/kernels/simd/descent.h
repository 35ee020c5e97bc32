// An optimizer's step, in one pass over its arrays.
#ifndef THAW_KERNELS_SIMD_DESCENT_H
#define THAW_KERNELS_SIMD_DESCENT_H

#include "kernels/simd/lanes.h"

// A moment that is not kept is zeros.
typedef struct {
  Floats weight, first, second;
} DescentLanes;

INLINE DescentLanes load_descent(const DescentArrays *arrays, int64_t at, int64_t count) {
  return (DescentLanes){load_up_to(arrays->weight + at, count),
                        arrays->first != NULL ? load_up_to(arrays->first + at, count) : splat(0),
                        arrays->second != NULL ? load_up_to(arrays->second + at, count) : splat(0)};
}

INLINE void store_descent(const DescentArrays *arrays, int64_t at, DescentLanes x, int64_t count) {
  store_up_to(arrays->weight + at, x.weight, count);
  if (arrays->first != NULL) store_up_to(arrays->first + at, x.first, count);
  if (arrays->second != NULL) store_up_to(arrays->second + at, x.second, count);
}

INLINE DescentLanes descend_lanes(const DescentArrays *arrays, const float *terms, DescentLanes x,
                                  Floats gradient) {
  Floats step = gradient;
  if (arrays->first != NULL) {
    const Floats scaled = gradient * terms[DESCENT_GRADIENT_SCALE];
    const Floats beta_1 = splat(terms[DESCENT_BETA_1]);
    step = x.first = multiply_add(x.first, beta_1, scaled);
    if (arrays->nesterov) step = multiply_add(step, beta_1, scaled);
  }
  if (arrays->second != NULL) {
    const Floats kept = x.second * terms[DESCENT_BETA_2];
    x.second = multiply_add(gradient * terms[DESCENT_SQUARE_SCALE], gradient, kept);
    step /= square_root(x.second + terms[DESCENT_INNER_EPSILON]) + terms[DESCENT_OUTER_EPSILON];
  }
  x.weight -=
      multiply_add(step, splat(terms[DESCENT_RATE]), x.weight * terms[DESCENT_WEIGHT_DECAY]);
  return x;
}

KERNEL void descend_kernel(const DescentArrays *arrays, int64_t begin, int64_t end) {
  const DescentArrays own = *arrays; // The compiler can tell that no store changes a copy.
  for (int64_t i = begin; i < end; i += LANES) {
    const int64_t left = end - i;
    const Floats gradient = own.gradient != NULL ? load_up_to(own.gradient + i, left) : splat(0);
    store_descent(&own, i, descend_lanes(&own, own.terms, load_descent(&own, i, left), gradient),
                  left);
  }
}

INLINE bool are_all_zero(Floats x) {
  return sum_of_lanes(choose(x != 0, splat(1), splat(0))) == 0;
}

KERNEL void descend_idle_kernel(const DescentArrays *arrays, const IdleSteps *steps, int64_t begin,
                                int64_t end) {
  const float *const last = steps->terms + (int64_t)steps->count * DESCENT_TERM_COUNT;
  for (int64_t i = begin; i < end; i += LANES) {
    DescentLanes x = load_descent(arrays, i, end - i);
    const bool rests = !steps->moves_resting_weights && are_all_zero(x.first);
    if (rests && are_all_zero(x.second)) continue;
    for (const float *terms = steps->terms; terms < last; terms += DESCENT_TERM_COUNT) {
      if (rests) {
        x.second *= terms[DESCENT_BETA_2];
      } else {
        x = descend_lanes(arrays, terms, x, splat(0));
      }
    }
    store_descent(arrays, i, x, end - i);
  }
}

#endif
