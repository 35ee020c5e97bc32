// Where the windows of a transposed convolution tile its result, each line of the result is one
// line of the input times one row of the kernel. So it is a batch of matmuls, which can take an
// epilogue.
#include "ops/array/shapes.h"
#include "ops/math/matmul.h"
#include "runtime/rewrite/images.h"
#include "runtime/rewrite/rules.h"

// Each line reads the weights again, which a shorter one would wait for.
enum { LEAST_LINE_PIXELS = 2 * STRIP_ROWS };

static bool windows_tile(Value value) {
  const Window *window = &((const ConvolutionParams *)value.node->params)->window;
  const Value x = operand(value, 0), kernel = operand(value, 1);
  bool tiles = value_size(kernel, -2) == value_size(value, -1) && 2 * window->rank <= MAX_RANK;
  for (int32_t i = 0; tiles && i < window->rank; i++) {
    WindowAxis axis = window->axes[i];
    axis.size = value_size(kernel, i);
    tiles = axis.stride == axis.size && axis.dilation == 1 &&
            value_size(value, i + 1) == value_size(x, i + 1) * axis.size &&
            window_padding_before(&axis, value_size(value, i + 1)) == 0;
  }
  return tiles;
}

Value multiply_blocks(Rewriter *r, Value value) {
  if (!made_by(value, &OP_CONVOLVE_INPUT_GRADIENT) || !windows_tile(value)) return value;
  const Value x = operand(value, 0), kernel = operand(value, 1);
  if (value_size(x, -2) < LEAST_LINE_PIXELS) return value;
  // Each outer axis of the result is an axis of the input's lines, and then one of the kernel's.
  Shape lines = {0}, rows = {0};
  for (int32_t i = 0; i < value_rank(x) - 3; i++) {
    lines.dims[lines.rank++] = value_size(x, i + 1);
    lines.dims[lines.rank++] = 1;
    rows.dims[rows.rank++] = 1;
    rows.dims[rows.rank++] = value_size(kernel, i);
  }
  lines.dims[lines.rank++] = value_size(x, -2);
  rows.dims[rows.rank++] = value_size(kernel, -3) * value_size(kernel, -2);
  lines.dims[lines.rank++] = rows.dims[rows.rank++] = value_size(x, -1);
  lines.dims[0] *= value_size(x, 0);
  Builder *b = r->builder;
  const Value product =
      op_matmul(b, op_reshape_to(b, x, &lines), op_reshape_to(b, kernel, &rows), false, true);
  return op_reshape_like(b, product, value);
}
