// Graphs give the same results with and without the plan's rewrites, which do take place.
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/control/control.h"
#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/math/fused.h"
#include "ops/math/matmul.h"
#include "ops/nn/convolution.h"
#include "ops/nn/normalization.h"
#include "ops/nn/normalize_rows.h"
#include "ops/nn/softmax.h"
#include "rewritten.h"

static Value dense(Builder *b, Value x, int64_t units) {
  const int64_t width = value_size(x, -1);
  return op_matmul(b, x, weights(b, &SHAPE(width, units), 1 / sqrtf((float)width)), false, false);
}

static Value padded_convolution(Builder *b, Value x) {
  const Window window = window_of_rank(2);
  const int64_t widths[] = {0, 1, 1, 0}, channels = value_size(x, -1);
  const Value zero = op_zero(b, DTYPE_FLOAT32);
  const Value padded = op_pad(b, x, op_pad_widths(b, widths, widths, 4), PAD_CONSTANT, zero);
  return op_convolve(b, padded, weights(b, &SHAPE(3, 3, 1, channels), 0.3F), &window);
}

static Value normalization(Builder *b, Value x, AxisSet axes) {
  const Value scale = per_channel(b, x), offset = per_channel(b, x);
  return op_standardize(b, x, op_moments(b, x, axes, true), 0.5, scale, offset);
}

// An operand that broadcasts along some of x's axes.
static Value random_operand(Builder *b, Value x) {
  Shape shape = *value_shape(x);
  for (int32_t i = 0; i < shape.rank; i++) {
    if (random_integer(0, 3) > 0 && (i < 3 || random_integer(0, 1))) shape.dims[i] = 1;
  }
  return weights(b, &shape, 1);
}

// As in a recurrent cell. The parts are cut by a split or by slices, forwards or backwards.
static Value gated(Builder *b, Value x, int32_t axis, bool splits, int64_t step) {
  const int64_t size = value_size(x, axis);
  const Value whole = op_concat(b, (Value[]){x, op_softmax(b, x, 0), op_softmax(b, x, 1)}, 3, axis);
  Value parts[3];
  if (splits) op_split(b, whole, axis, parts, 3);
  for (int64_t i = 0; i < 3 && !splits; i++) {
    const int64_t begin = step > 0 ? (i - 3) * size : i * size + size - 1;
    const int64_t end = step > 0 ? (i + 1) * size : (i - 3) * size - 1;
    parts[i] = op_slice_axis(b, whole, axis, begin, end, step);
  }
  return op_subtract(b, op_multiply(b, op_tanh(b, parts[2]), x),
                     op_multiply(b, op_unary(b, UNARY_SIGMOID, parts[0]), op_tanh(b, parts[1])));
}

static Value split_cell(Builder *b, Value x) {
  return gated(b, x, 3, true, 1);
}

static Value sliced_cell(Builder *b, Value x) {
  return gated(b, x, 3, false, 1);
}

// Keeps the shape of `x`, which has four axes, and which `earlier` has too.
static Value random_layer(Builder *b, Value x, Value earlier) {
  static const UnaryKind UNARY[] = {UNARY_RELU, UNARY_TANH, UNARY_GELU, UNARY_NEGATE, UNARY_ELU};
  static const BinaryKind BINARY[] = {BINARY_ADD, BINARY_SUBTRACT, BINARY_MULTIPLY, BINARY_MAXIMUM};
  const BinaryKind kind = BINARY[random_integer(0, COUNT_OF(BINARY) - 1)];
  const int32_t axis = (int32_t)random_integer(0, 3);
  switch (random_integer(0, 14)) {
  case 0: return dense(b, x, value_size(x, -1));
  case 1: return op_reshape_like(b, dense(b, op_merge_axes(b, x, 0, 3), value_size(x, -1)), x);
  case 2: return padded_convolution(b, x);
  case 3: return normalization(b, x, axis == 0 ? AXIS_BIT(0) : AXES_BETWEEN(axis, 4));
  case 4: return op_softmax(b, x, axis);
  case 5: return op_unary(b, UNARY[random_integer(0, COUNT_OF(UNARY) - 1)], x);
  case 6: return op_binary(b, kind, random_operand(b, x), x);
  case 7: return op_binary(b, kind, x, op_reduce_axis(b, REDUCE_MEAN, earlier, axis, true));
  case 8: return op_binary(b, kind, x, earlier);
  case 9: {
    const Value first = op_move_axis(b, x, -1, axis), both[] = {first, op_tanh(b, first)};
    const Value joined = op_concat(b, both, 2, axis);
    return dense(b, op_move_axis(b, op_add(b, joined, random_operand(b, joined)), axis, -1),
                 value_size(x, -1));
  }
  case 10:
  case 11: return gated(b, x, axis == 0 ? 2 : 3, random_integer(0, 1), axis == 1 ? -1 : 1);
  default: return op_binary(b, kind, x, random_operand(b, x));
  }
}

static Value random_network(Builder *b, Value x) {
  Value values[12] = {x};
  for (int64_t i = 1; i < (int64_t)COUNT_OF(values); i++) {
    values[i] = random_layer(b, values[i - 1], values[random_integer(i > 3 ? i - 3 : 0, i - 1)]);
  }
  return op_reduce_axis(b, REDUCE_MAXIMUM, values[COUNT_OF(values) - 1], 1, false);
}

static Value residual_block(Builder *b, Value x) {
  const Moments moments = {per_channel(b, x), op_square(b, per_channel(b, x))};
  const Value scale = per_channel(b, x), offset = per_channel(b, x);
  const Value y = op_standardize(b, padded_convolution(b, x), moments, 0.5, scale, offset);
  return normalization(b, op_relu(b, op_add(b, x, y)), AXIS_BIT(3));
}

static Value perceptron(Builder *b, Value x) {
  return dense(b, op_relu(b, dense(b, op_relu(b, dense(b, x, 256)), 256)), 2);
}

typedef struct {
  Value items, kernel;
} Recurrence;

static void has_more(Builder *b, const Value *state, Value *more, const void *context) {
  *more = op_less(b, state[0], op_list_length(b, ((const Recurrence *)context)->items));
}

static void take_step(Builder *b, const Value *state, Value *next, const void *context) {
  const Recurrence *recurrence = context;
  const Value item = op_list_get(b, recurrence->items, state[0]);
  next[0] = op_binary_number(b, BINARY_ADD, state[0], 1);
  next[1] = op_add(b, state[1], op_matmul(b, item, op_tanh(b, recurrence->kernel), false, true));
}

static Value recurrent_layer(Builder *b, Value x) {
  const Recurrence recurrence = {op_list_unstack(b, x), op_reduce_axis(b, REDUCE_SUM, x, 0, false)};
  const Value initial[] = {op_integer(b, DTYPE_INT64, 0), weights(b, &SHAPE(3, 3), 1)};
  Value final[COUNT_OF(initial)];
  op_loop(b, (Body){has_more, &recurrence}, (Body){take_step, &recurrence}, initial, final, 2);
  return final[1];
}

static void test_all(void) {
  const Shape image = SHAPE(2, 5, 4, 6);
  expect(check_network(residual_block, &image, &OP_BINARY) == 0, "sums and scales are absorbed");
  expect(check_network(residual_block, &image, &OP_UNARY) == 0, "an activation is absorbed");
  expect(check_network(residual_block, &image, &OP_PAD) == 0, "padding is absorbed");
  expect(check_network(residual_block, &image, &OP_NORMALIZE) == 1, "a layer norm is one step");
  expect(check_network(split_cell, &image, &OP_SPLIT) == 0, "a fused op reads a split's columns");
  expect(check_network(sliced_cell, &image, &OP_SLICE) == 0, "a fused op reads a slice's columns");
  expect(check_network(split_cell, &SHAPE(3, 2, 7, 300), &OP_FUSED_ELEMENTWISE) == 1,
         "branches are fused");
  expect(check_network(perceptron, &SHAPE(4099, 3), &OP_MATMUL) > 3, "a large batch is cut");
  expect(check_network(recurrent_layer, &SHAPE(4, 3, 5), &OP_MATMUL) == 1, "a matmul is hoisted");
  for (int32_t trial = 0; trial < 500; trial++) {
    Shape shape = image;
    for (int32_t i = 0; i < shape.rank; i++) shape.dims[i] = random_integer(1, 4);
    check_network(random_network, trial % 50 == 0 ? &SHAPE(5, 90, 100, 24) : &shape, NULL);
  }
}

int main(void) {
  return run_with_each_table(test_all);
}
