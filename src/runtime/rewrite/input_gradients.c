// With strides of 1, the gradient of a convolution's input is itself a convolution, and with a
// window of one cell it is a matmul. As such it gets the forward kernels and an epilogue.
#include "base/counts.h"
#include "ops/array/shapes.h"
#include "ops/math/matmul.h"
#include "ops/nn/convolve.h"
#include "ops/nn/flipped_kernel.h"
#include "ops/nn/pooling.h"
#include "runtime/rewrite/rules.h"

enum { FEWEST_CHANNELS = 8 }; // With fewer, the forward kernels leave most of a vector idle.

// False if there is no such axis, or if it would have much more padding than the first had.
static bool reverse_axis(AxisGeometry *axis) {
  const int64_t reach = (axis->size - 1) * axis->dilation;
  const int64_t after = axis->output + reach - axis->input - axis->before;
  if (axis->stride > 1 || smaller(axis->before, after) < 0 || larger(axis->before, after) > reach ||
      reach > 2 * axis->input || 4 * axis->input > 5 * axis->output) {
    return false;
  }
  *axis = (AxisGeometry){axis->output,   axis->input,         axis->size, 1,
                         axis->dilation, reach - axis->before};
  return true;
}

// The mean of a window of one cell picks out a pixel, so its gradient puts one back.
static Value multiply_pixels(Builder *b, const Convolution *c, Value gradient, Value kernel) {
  const Value weights = op_reshape_to(b, kernel, &SHAPE(c->channels, c->filters));
  const Value product = op_matmul(b, gradient, weights, false, true);
  if (is_pointwise(c)) return product;
  const Window window = window_of(&c->geometry);
  return op_pool_spread(b, product, op_shape_constant(b, &c->input->shape), POOL_MEAN, &window);
}

Value convolve_forwards(Rewriter *r, Value value) {
  if (!made_by(value, &OP_CONVOLVE_INPUT_GRADIENT)) return value;
  Builder *b = r->builder;
  const Value gradient = operand(value, 0), kernel = operand(value, 1);
  if (tensor_count(value_type(gradient)) == 0) return value;
  Convolution c = described_convolution(value);
  if (c.geometry.window_cells == 1 && c.groups == 1)
    return multiply_pixels(b, &c, gradient, kernel);
  if (c.group_channels < FEWEST_CHANNELS && !is_depthwise(&c)) return value;
  for (int32_t i = 0; i < c.geometry.rank; i++) {
    if (!reverse_axis(&c.geometry.axes[i])) return value;
  }
  const Window window = window_of(&c.geometry);
  return op_convolve(b, gradient, op_flipped_kernel(b, kernel, c.groups), &window);
}
