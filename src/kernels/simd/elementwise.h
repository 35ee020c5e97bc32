// The loops that apply one function to every element.
#ifndef THAW_KERNELS_SIMD_ELEMENTWISE_H
#define THAW_KERNELS_SIMD_ELEMENTWISE_H

#include "kernels/simd/functions.h"

// Stores `expression` for each vector of `result`. It reads its operands at `i`, up to `lanes`.
#define FILL_RESULT(expression)                                                                    \
  do {                                                                                             \
    int64_t i = 0;                                                                                 \
    for (const int64_t lanes = LANES; i + lanes <= count; i += lanes)                              \
      store(result + i, expression);                                                               \
    const int64_t lanes = count - i;                                                               \
    if (lanes > 0) store_first(result + i, expression, lanes);                                     \
  } while (0)
#define AT(operand) load_up_to((operand) + i, lanes)

#define UNARY_KERNEL(name, expression)                                                             \
  INLINE Floats name##_of(Floats x) {                                                              \
    return expression;                                                                             \
  }                                                                                                \
  KERNEL void name##_kernel(const float *x, float *result, int64_t count) {                        \
    FILL_RESULT(name##_of(AT(x)));                                                                 \
  }

UNARY_KERNEL(negate, -x)
UNARY_KERNEL(abs, absolute(x))
UNARY_KERNEL(square, (x * x))
UNARY_KERNEL(sqrt, square_root(x))
UNARY_KERNEL(rsqrt, 1.0F / square_root(x))
UNARY_KERNEL(reciprocal, 1.0F / x)
UNARY_KERNEL(relu, at_least(x, splat(0)))
UNARY_KERNEL(relu6, clamped(x, 0, 6))
UNARY_KERNEL(hard_swish, (x * (clamped(x + 3.0F, 0, 6) * (1.0F / 6))))
UNARY_KERNEL(exp, exponential(x))
UNARY_KERNEL(log, logarithm(x))
UNARY_KERNEL(tanh, hyperbolic_tangent(x))
UNARY_KERNEL(sigmoid, sigmoid(x))
UNARY_KERNEL(swish, x / sigmoid_divisor(x))
UNARY_KERNEL(erf, error_function(x))
UNARY_KERNEL(gelu, gelu(x))

#define BINARY_KERNEL(name, expression)                                                            \
  INLINE Floats name##_of(Floats a, Floats b) {                                                    \
    return expression;                                                                             \
  }                                                                                                \
  KERNEL void name##_kernel(const float *a, int64_t a_step, const float *b, int64_t b_step,        \
                            float *result, int64_t count) {                                        \
    if (count == 0) return;                                                                        \
    const Floats first_a = splat(*a), first_b = splat(*b);                                         \
    if (a_step == 0) {                                                                             \
      FILL_RESULT(name##_of(first_a, b_step == 0 ? first_b : AT(b)));                              \
    } else if (b_step == 0) {                                                                      \
      FILL_RESULT(name##_of(AT(a), first_b));                                                      \
    } else {                                                                                       \
      FILL_RESULT(name##_of(AT(a), AT(b)));                                                        \
    }                                                                                              \
  }

BINARY_KERNEL(add, a + b)
BINARY_KERNEL(subtract, a - b)
BINARY_KERNEL(multiply, (a * b))
BINARY_KERNEL(divide, a / b)
BINARY_KERNEL(maximum, maximum(a, b))
BINARY_KERNEL(minimum, minimum(a, b))
BINARY_KERNEL(squared_difference, (a - b) * (a - b))
BINARY_KERNEL(leaky_relu, choose(a > splat(0), a, (a * b)))
BINARY_KERNEL(relu_gradient, choose(b > splat(0), a, splat(0)))

INLINE Floats load_or_repeat(const float *x, int64_t step, int64_t i, int64_t lanes) {
  return step == 0 ? splat(*x) : load_up_to(x + i, lanes);
}

// A whole vector's copy has a constant size, and so is one move.
INLINE void copy_flags(uint8_t *target, const uint8_t *source, int64_t lanes) {
  if (lanes >= LANES) {
    memcpy(target, source, LANES);
  } else {
    memcpy(target, source, (size_t)lanes);
  }
}

KERNEL void compare_kernel(Comparison comparison, const float *a, int64_t a_step, const float *b,
                           int64_t b_step, uint8_t *result, int64_t count) {
  const int32_t less = comparison.less, equal = comparison.equal, greater = comparison.greater;
  const int32_t unordered = comparison.unordered;
  for (int64_t i = 0; i < count; i += LANES) {
    const Floats x = load_or_repeat(a, a_step, i, count - i);
    const Floats y = load_or_repeat(b, b_step, i, count - i);
    const Mask holds = ((x < y) & less) | ((x == y) & equal) | ((x > y) & greater) |
                       ((is_nan(x) | is_nan(y)) & unordered);
    const Flags flags = narrow_flags(holds);
    copy_flags(result + i, (const uint8_t *)&flags, count - i);
  }
}

KERNEL void select_kernel(const uint8_t *flags, const float *a, int64_t a_step, const float *b,
                          int64_t b_step, float *result, int64_t count) {
  for (int64_t i = 0; i < count; i += LANES) {
    Flags own = {0};
    copy_flags((uint8_t *)&own, flags + i, count - i);
    const Floats chosen = choose(widen_flags(own) != 0, load_or_repeat(a, a_step, i, count - i),
                                 load_or_repeat(b, b_step, i, count - i));
    store_up_to(result + i, chosen, count - i);
  }
}

KERNEL void clamp_kernel(const float *x, float lowest, float highest, float *result,
                         int64_t count) {
  FILL_RESULT(clamped(AT(x), lowest, highest));
}

#endif
