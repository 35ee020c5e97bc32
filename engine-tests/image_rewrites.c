// The rewrites around convolutions take place on random shapes, and leave the results as they were.
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/array/shapes.h"
#include "ops/math/elementwise.h"
#include "ops/math/matmul.h"
#include "ops/nn/normalization.h"
#include "ops/nn/pooling.h"
#include "ops/nn/prologue.h"
#include "ops/nn/separable.h"
#include "rewritten.h"

// Layers -----------------------------------------------------------------------------------------

static Window square_window(Value x, int64_t size, int64_t stride, Padding padding) {
  Window window = window_of_rank(value_rank(x) - 2);
  for (int32_t i = 0; i < window.rank; i++) {
    window.axes[i] = (WindowAxis){size, stride, 1, padding, 0, 0};
  }
  return window;
}

enum { DEPTHWISE = 0 };

static Value convolve_in(Builder *b, Value x, const Window *window, int64_t filters) {
  Shape kernel = shape_of_rank(value_rank(x));
  for (int32_t i = 0; i < window->rank; i++) kernel.dims[i] = window->axes[i].size;
  kernel.dims[window->rank] = filters == DEPTHWISE ? 1 : value_size(x, -1);
  kernel.dims[window->rank + 1] = filters == DEPTHWISE ? value_size(x, -1) : filters;
  const float scale = 1 / sqrtf((float)shape_span(&kernel, 0, kernel.rank - 1));
  return op_convolve(b, x, weights(b, &kernel, scale), window);
}

static Value convolve(Builder *b, Value x, int64_t size, int64_t stride, int64_t filters) {
  const Window window = square_window(x, size, stride, PADDING_SAME);
  return convolve_in(b, x, &window, filters);
}

static Value batch_norm(Builder *b, Value x) {
  const Moments moments = {per_channel(b, x), op_square(b, per_channel(b, x))};
  const Value scale = per_channel(b, x), offset = per_channel(b, x);
  return op_standardize(b, x, moments, 0.5, scale, offset);
}

static Value activate(Builder *b, Value x) {
  static const UnaryKind KINDS[] = {UNARY_RELU, UNARY_RELU6, UNARY_SWISH};
  return op_unary(b, KINDS[random_integer(0, COUNT_OF(KINDS) - 1)], batch_norm(b, x));
}

static Value random_border(Builder *b, Value x) {
  int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
  for (int32_t i = 1; i < value_rank(x) - 1; i++) {
    before[i] = random_integer(0, 3);
    after[i] = random_integer(1, 3);
  }
  return op_pad(b, x, op_pad_widths(b, before, after, value_rank(x)), PAD_CONSTANT,
                op_zero(b, DTYPE_FLOAT32));
}

static Value pool(Builder *b, Value x, PoolKind kind) {
  const Window window = square_window(x, random_integer(2, 3), 2, PADDING_SAME);
  return op_pool(b, x, kind, &window);
}

// Blocks -----------------------------------------------------------------------------------------

static Value inverted_residual(Builder *b, Value x) {
  const int64_t stride = random_integer(1, 2);
  Value y = activate(b, convolve(b, x, random_integer(1, 3), 1, random_integer(200, 230)));
  y = activate(b, convolve(b, y, 2 * random_integer(1, 3) + 1, stride, DEPTHWISE));
  y = batch_norm(b, convolve(b, y, 1, 1, value_size(x, -1)));
  return stride == 1 ? op_add(b, x, y) : y;
}

static Value separable_layer(Builder *b, Value x) {
  return activate(b, convolve(b, convolve(b, x, 3, 1, DEPTHWISE), 1, 1, random_integer(8, 20)));
}

static Value excited(Builder *b, Value x) {
  const Value means = op_reduce(b, REDUCE_MEAN, x, AXES_BETWEEN(1, value_rank(x) - 1), true);
  const Value gate = op_unary(b, UNARY_SIGMOID, convolve(b, means, 1, 1, value_size(x, -1)));
  return batch_norm(b, convolve(b, op_multiply(b, x, gate), 1, 1, random_integer(1, 20)));
}

static Value dense_block(Builder *b, Value x) {
  for (int32_t i = 0; i < 3; i++) {
    const Value y = convolve(b, activate(b, x), i == 2 ? 3 : 1, 1, random_integer(8, 20));
    x = op_concat(b, (Value[]){x, y}, 2, -1);
  }
  return pool(b, batch_norm(b, convolve(b, activate(b, x), 1, 1, 5)), POOL_MEAN);
}

// The mean is so far from 0 that a scale and a bias would lose the differences from it.
static Value far_from_zero(Builder *b, Value x) {
  const Value far = op_unary(b, UNARY_ABS, op_binary_number(b, BINARY_ADD, x, 1e6));
  const Value centered = op_binary_number(b, BINARY_SUBTRACT, far, 1e6);
  return convolve(b, op_multiply(b, centered, per_channel(b, x)), 1, 1, 3);
}

static Value joined_skip(Builder *b, Value x) {
  const Value parts[] = {x, op_tanh(b, x)};
  return activate(b, convolve(b, op_concat(b, parts, 2, -1), 3, 1, random_integer(33, 40)));
}

// A few of the inputs overflow, and so become NaN.
static Value joined_nan(Builder *b, Value x) {
  const Value rare = op_exp(b, op_binary_number(b, BINARY_MULTIPLY, x, 88.9));
  const Value spikes = op_subtract(b, rare, rare);
  return convolve(b, op_concat(b, (Value[]){x, spikes}, 2, -1), 3, 1, 33);
}

static Value end_of_stage(Builder *b, Value x) {
  const int64_t stride = random_integer(2, 3);
  const Value inner = activate(b, convolve(b, x, 3, 1, 4));
  x = op_relu(b, op_add(b, x, convolve(b, inner, 1, 1, value_size(x, -1))));
  return op_add(b, convolve(b, x, 1, stride, 6), op_tanh(b, convolve(b, x, 1, stride, 6)));
}

static Value padded_maximum(Builder *b, Value x) {
  return pool(b, random_border(b, op_relu(b, x)), POOL_MAX);
}

static Value padded_signed_maximum(Builder *b, Value x) {
  return pool(b, random_border(b, x), POOL_MAX);
}

static Value late_residual(Builder *b, Value x) {
  const int64_t filters = random_integer(0, 1) ? value_size(x, -1) : DEPTHWISE;
  return op_tanh(b, op_add(b, x, op_relu(b, batch_norm(b, convolve(b, x, 3, 1, filters)))));
}

// Keras 2 scales the gate, and Keras 3 the product.
static Value hard_swish(Builder *b, Value x) {
  x = convolve(b, op_binary_number(b, BINARY_MULTIPLY, x, 8), 1, 1, 9);
  const Value gate = op_unary(b, UNARY_RELU6, op_binary_number(b, BINARY_ADD, x, 3));
  return random_integer(0, 1)
             ? op_multiply(b, x, op_binary_number(b, BINARY_DIVIDE, gate, 6))
             : op_binary_number(b, BINARY_MULTIPLY, op_multiply(b, gate, x), 1.0 / 6);
}

static Value upsampled(Builder *b, Value x) {
  const Window window = square_window(x, 1, random_integer(1, 3), PADDING_EXPLICIT);
  Shape kernel = shape_of_rank(value_rank(x)), sizes = *value_shape(x);
  for (int32_t i = 0; i < window.rank; i++) {
    kernel.dims[i] = window.axes[i].stride;
    sizes.dims[i + 1] *= window.axes[i].stride;
  }
  kernel.dims[window.rank] = sizes.dims[window.rank + 1] = random_integer(1, 9);
  kernel.dims[window.rank + 1] = value_size(x, -1);
  return activate(b, op_convolve_input_gradient(b, x, weights(b, &kernel, 0.3F),
                                                op_shape_constant(b, &sizes), &window));
}

// As TensorFlow spells it. A sequence is convolved as an image.
static Value dilated(Builder *b, Value x) {
  const int32_t axes = value_rank(x) - 2;
  int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0}, cropped[MAX_RANK] = {0};
  Shape split = SHAPE(value_size(x, 0)), batches = {0};
  Permutation deal = {2 * axes + 2, {0}};
  for (int32_t i = 1; i <= axes; i++) {
    const int64_t block = batches.dims[batches.rank++] = random_integer(2, 4);
    cropped[i] = (block - value_size(x, i) % block) % block;
    before[i] = block;
    after[i] = block + cropped[i];
    split.dims[split.rank++] = (value_size(x, i) + cropped[i]) / block + 2;
    split.dims[split.rank++] = block;
    deal.axes[i - 1] = 2 * i;
    deal.axes[axes + i] = 2 * i - 1;
  }
  deal.axes[split.rank] = split.rank;
  split.dims[split.rank++] = value_size(x, -1);
  batches.dims[batches.rank++] = UNKNOWN;
  Value y = op_pad(b, x, op_pad_widths(b, before, after, axes + 2), PAD_CONSTANT,
                   op_zero(b, DTYPE_FLOAT32));
  y = op_merge_axes(b, op_transpose(b, op_reshape_to(b, y, &split), &deal), 0, axes + 1);
  if (axes == 1) y = op_expand(b, y, 1);
  Window window = square_window(y, 3, 1, PADDING_EXPLICIT);
  if (axes == 1) window.axes[0].size = 1;
  y = convolve_in(b, y, &window, random_integer(0, 1) ? random_integer(8, 12) : DEPTHWISE);
  if (axes == 1) y = op_squeeze(b, y, 1);
  const Permutation gather = permutation_inverse(&deal);
  y = op_transpose(b, op_regroup(b, y, 0, 1, &batches), &gather);
  for (int32_t i = 1; i <= axes; i++) y = op_merge_axes(b, y, i, i + 2);
  const int64_t first[MAX_RANK] = {0, value_size(x, 1) > 1 ? random_integer(0, 1) : 0};
  return activate(b, op_unpad(b, y, op_pad_widths(b, first, cropped, axes + 2), PAD_CONSTANT));
}

// Values that are large enough to be cut into slices of examples, with a residual of another shape.
static Value long_residual(Builder *b, Value x) {
  const Value rows = op_merge_axes(b, x, 0, 2);
  const Value wide = op_relu(b, op_matmul(b, rows, weights(b, &SHAPE(2, 256), 1), false, false));
  const Value narrow = op_matmul(b, wide, weights(b, &SHAPE(256, 2), 0.1F), false, false);
  return op_add(b, x, op_reshape_like(b, narrow, x));
}

static Value sliced_blocks(Builder *b, Value x) {
  return excited(b, activate(b, convolve(b, convolve(b, x, 1, 1, 64), 3, 1, DEPTHWISE)));
}

// Random networks --------------------------------------------------------------------------------

static Value random_convolution(Builder *b, Value x) {
  const int64_t size = random_integer(0, 1) ? 1 : random_integer(2, 3);
  Window window = square_window(x, size, random_integer(1, 2), (Padding)random_integer(0, 2));
  for (int32_t i = 0; size > 1 && i < window.rank; i++) {
    window.axes[i].before = random_integer(-1, 2);
    window.axes[i].after = size;
  }
  return convolve_in(b, x, &window,
                     random_integer(0, 1) ? value_size(x, -1) : random_integer(0, 12));
}

static Value random_crop(Builder *b, Value x) {
  int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
  for (int32_t i = 1; i < value_rank(x); i++) {
    if (value_size(x, i) > 2) (random_integer(0, 1) ? before : after)[i] = random_integer(0, 1);
  }
  return op_unpad(b, x, op_pad_widths(b, before, after, value_rank(x)), PAD_CONSTANT);
}

static Value random_layer(Builder *b, Value x, Value earlier) {
  if (!shape_equal(value_shape(x), value_shape(earlier))) earlier = x;
  switch (random_integer(0, 13)) {
  case 0: return random_border(b, x);
  case 1: return random_crop(b, x);
  case 2: return pool(b, x, (PoolKind)random_integer(0, 2));
  case 3: return op_concat(b, (Value[]){earlier, x}, 2, -1);
  case 4: return op_add(b, earlier, x);
  case 5: return op_relu(b, x);
  case 6: return batch_norm(b, x);
  case 7: return activate(b, x);
  case 8: return random_integer(0, 1) ? excited(b, x) : dilated(b, x);
  default: return random_convolution(b, x);
  }
}

// One of the inner values is a result too.
static Value random_network(Builder *b, Value x) {
  enum { LENGTH = 9 };
  Value values[LENGTH] = {x};
  for (int64_t i = 1; i < LENGTH; i++) {
    values[i] = random_layer(b, values[i - 1], values[random_integer(i > 2 ? i - 3 : 0, i - 1)]);
  }
  Value ends[] = {values[random_integer(0, LENGTH - 1)], values[LENGTH - 1]};
  for (size_t i = 0; i < COUNT_OF(ends); i++) ends[i] = op_reshape_to(b, ends[i], &SHAPE(UNKNOWN));
  return op_concat(b, ends, COUNT_OF(ends), 0);
}

// The checks -------------------------------------------------------------------------------------

// It has from 1 to 3 spatial axes.
static Shape small_images(void) {
  Shape shape = shape_of_rank((int32_t)random_integer(3, 5));
  shape.dims[0] = random_integer(1, 3);
  for (int32_t i = 1; i < shape.rank - 2; i++) shape.dims[i] = random_integer(3, 5);
  shape.dims[shape.rank - 2] = random_integer(12, 17);
  shape.dims[shape.rank - 1] = random_integer(8, 21);
  return shape;
}

static void test_small_images(void) {
  for (int32_t trial = 0; trial < 12; trial++) {
    const Shape shape = small_images();
    expect(check_network(excited, &shape, &OP_BINARY) == 0, "a gate is a prologue");
    expect(check_network(dense_block, &shape, &OP_CONCAT) == 0, "layers read a join's parts");
    expect(check_network(far_from_zero, &shape, &OP_CONVOLVE_PREPARED) == 1, "a shift is kept");
    expect(check_network(end_of_stage, &shape, &OP_POOL) == 1, "a stride moves up");
    expect(check_network(padded_maximum, &shape, &OP_PAD) == 0, "a maximum absorbs zeros");
    expect(check_network(padded_signed_maximum, &shape, &OP_PAD) == 1, "zeros may be the maximum");
    expect(check_network(late_residual, &shape, NULL) == 1, "a residual may follow a clamp");
    expect(check_network(hard_swish, &shape, NULL) == 1, "a hard swish is an activation");
    expect(check_network(upsampled, &shape, &OP_MATMUL) == 1, "tiling windows are a matmul");
    expect(check_network(dilated, &shape, NULL) == 1, "a dilated convolution is one step");
  }
}

static void test_large_images(void) {
  for (int32_t trial = 0; trial < 6; trial++) {
    const Shape narrow = SHAPE(random_integer(2, 3), random_integer(8, 10), random_integer(24, 31),
                               random_integer(1, 5));
    const Shape wide = SHAPE(2, random_integer(30, 33), random_integer(30, 33), 37 + trial);
    expect(check_network(inverted_residual, &narrow, &OP_SEPARABLE) == 1, "a block is fused");
    expect(check_network(separable_layer, &wide, NULL) == 1, "a separable layer is one step");
  }
  const Shape image = SHAPE(1, random_integer(26, 29), random_integer(26, 29), 21);
  expect(check_network(joined_skip, &image, &OP_CONCAT) == 0, "Winograd's method reads parts");
  check_network(joined_nan, &image, NULL);
  expect(check_network(late_residual, &SHAPE(1, 27, 25, 41), NULL) == 1, "tiles take it too");
  check_network(long_residual, &SHAPE(1, 4100, 2), NULL);
  expect(check_network(sliced_blocks, &SHAPE(3, 74, 75, 1), &OP_CONVOLVE_PREPARED) == 3,
         "fused steps are cut");
}

static void test_all(void) {
  test_small_images();
  test_large_images();
  for (int32_t trial = 0; trial < 150; trial++) {
    const Shape shape = SHAPE(random_integer(1, 2), random_integer(1, 7), random_integer(1, 9),
                              random_integer(6, 18));
    check_network(random_network, &shape, NULL);
  }
}

int main(void) {
  return run_with_each_table(test_all);
}
