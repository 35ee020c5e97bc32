// With strides of 1, the gradient of a convolution's input is itself a convolution. As one, it gets
// the forward kernels and an epilogue.
#include "ops/array/shapes.h"
#include "ops/math/matmul.h"
#include "ops/nn/convolution.h"
#include "ops/nn/flipped_kernel.h"
#include "runtime/rewrite/rules.h"

enum { FEWEST_CHANNELS = 8 }; // With fewer, the forward kernels leave most of a vector idle.

// False if there is no such axis, or if it would have much more padding than the first had.
static bool reverse_axis(WindowAxis *axis, int64_t input, int64_t output) {
  const int64_t reach = (axis->size - 1) * axis->dilation;
  const int64_t before = window_padding_before(axis, input);
  axis->padding = PADDING_EXPLICIT;
  axis->before = reach - before;
  axis->after = input - output + before;
  return axis->stride == 1 && axis->before >= 0 && before >= 0 && axis->after >= 0 &&
         axis->after <= reach && reach <= 2 * input && 4 * input <= 5 * output;
}

Value convolve_forwards(Rewriter *r, Value value) {
  if (!made_by(value, &OP_CONVOLVE_INPUT_GRADIENT)) return value;
  Builder *b = r->builder;
  const Value gradient = operand(value, 0), kernel = operand(value, 1);
  if (tensor_count(value_type(gradient)) == 0) return value;
  Window window = ((const ConvolutionParams *)value.node->params)->window;
  window.rounds_up = false;
  for (int32_t i = 0; i < window.rank; i++) {
    window.axes[i].size = value_size(kernel, i);
    if (!reverse_axis(&window.axes[i], value_size(value, i + 1), value_size(gradient, i + 1))) {
      return value;
    }
  }
  const int64_t group_channels = value_size(kernel, -2), filters = value_size(kernel, -1);
  const int64_t groups = value_size(value, -1) / group_channels;
  if (tensor_count(value_type(kernel)) == group_channels * filters && groups == 1) {
    return op_matmul(b, gradient, op_reshape_to(b, kernel, &SHAPE(group_channels, filters)), false,
                     true);
  }
  const bool is_depthwise = groups > 1 && group_channels == 1 && groups == filters;
  if (group_channels < FEWEST_CHANNELS && !is_depthwise) return value;
  return op_convolve(b, gradient, op_flipped_kernel(b, kernel, groups), &window);
}
