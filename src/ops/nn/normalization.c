#include "ops/nn/normalization.h"

#include "ops/array/shapes.h"
#include "ops/math/elementwise.h"
#include "ops/nn/pooling.h"

Moments op_moments(Builder *b, Value x, AxisSet axes, bool keeps_axes) {
  const Value mean = op_reduce(b, REDUCE_MEAN, x, axes, true);
  const Value squares = op_binary(b, BINARY_SQUARED_DIFFERENCE, x, mean);
  // A mean over axes of size 1 only drops them.
  return (Moments){keeps_axes ? mean : op_reduce(b, REDUCE_MEAN, mean, axes, false),
                   op_reduce(b, REDUCE_MEAN, squares, axes, keeps_axes)};
}

Value op_standardize(Builder *b, Value x, Moments moments, double epsilon, Value scale,
                     Value offset) {
  const Value spread = op_rsqrt(b, op_binary_number(b, BINARY_ADD, moments.variance, epsilon));
  const Value factor = op_multiply(b, spread, scale);
  return op_add(b, op_multiply(b, op_subtract(b, x, moments.mean), factor), offset);
}

// Each element's sum with its neighbours, times `factor`.
static Value neighbourhood_sum(Builder *b, Value x, int64_t radius, double factor) {
  if (radius < 0 || radius > MAX_WINDOW_EXTENT / 2) {
    return builder_fail(b, ERROR_ARGUMENT, "The radius is negative or too large.");
  }
  Window window = window_of_rank(1);
  window.axes[0].size = 2 * radius + 1;
  window.axes[0].padding = PADDING_SAME;
  const Value rows = op_expand(b, op_merge_axes(b, x, 0, value_rank(x) - 1), -1);
  const Value means = op_reshape_like(b, op_pool(b, rows, POOL_MEAN_WITH_PADDING, &window), x);
  return op_binary_number(b, BINARY_MULTIPLY, means, factor * (double)window.axes[0].size);
}

static Value local_energy(Builder *b, Value x, const LocalResponse *response) {
  const Value sums = neighbourhood_sum(b, op_square(b, x), response->radius, response->alpha);
  return op_binary_number(b, BINARY_ADD, sums, response->bias);
}

// The usual powers are roots, which are many times faster.
static Value damping(Builder *b, Value energy, double beta) {
  if (beta == 0.5) return op_rsqrt(b, energy);
  if (beta == 0.75) return op_rsqrt(b, op_multiply(b, energy, op_sqrt(b, energy)));
  return op_binary_number(b, BINARY_POWER, energy, -beta);
}

Value op_local_response(Builder *b, Value x, const LocalResponse *response) {
  return op_multiply(b, x, damping(b, local_energy(b, x, response), response->beta));
}

Value op_local_response_gradient(Builder *b, Value gradient, Value x, Value y,
                                 const LocalResponse *response) {
  const Value energy = local_energy(b, x, response);
  const Value direct = op_multiply(b, gradient, damping(b, energy, response->beta));
  const Value shares = op_divide(b, op_multiply(b, gradient, y), energy);
  const Value through_energy =
      neighbourhood_sum(b, shares, response->radius, -2 * response->alpha * response->beta);
  return op_add(b, direct, op_multiply(b, x, through_energy));
}
