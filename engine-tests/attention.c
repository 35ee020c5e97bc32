// Attention of random forms and sizes gives the same results once it is fused.
#include "ops/nn/attention.h"

#include "ops/array/layout.h"
#include "ops/array/slice.h"
#include "ops/math/matmul.h"
#include "ops/nn/softmax.h"
#include "rewritten.h"

// From (examples, steps, features) to (examples, heads, steps, size), or to its transpose.
static Value project_heads(Builder *b, Value x, int64_t heads, int64_t size, bool transposes) {
  const Value kernel = weights(b, &SHAPE(value_size(x, -1), heads * size), 0.4F);
  Value y = op_regroup(b, op_matmul(b, x, kernel, false, false), 2, 3, &SHAPE(heads, size));
  y = op_add(b, y, weights(b, &SHAPE(heads, size), 0.4F));
  return op_transpose(b, y, &(Permutation){4, {0, 2, transposes ? 3 : 1, transposes ? 1 : 3}});
}

// It broadcasts along some of the scores' axes.
static Value random_mask(Builder *b, Value scores, bool spans_rows) {
  Shape shape = *value_shape(scores);
  for (int32_t i = 0; i < shape.rank - spans_rows; i++) {
    if (coin()) shape.dims[i] = 1;
  }
  const Value mask = weights(b, &shape, 1);
  return shape.dims[0] == 1 && coin() ? op_squeeze(b, mask, 0) : mask;
}

static Value random_edit(Builder *b, Value scores) {
  const Value other = random_mask(b, scores, false);
  const Value flags = op_binary_number(b, BINARY_GREATER, random_mask(b, scores, true), -0.5);
  switch (random_integer(0, 6)) {
  case 0: return op_binary_number(b, BINARY_DIVIDE, scores, 3);
  case 1: return op_add(b, scores, other);
  case 2: return op_subtract(b, other, scores);
  case 3: return op_select(b, flags, scores, other);
  case 4: return op_select(b, flags, op_scalar(b, DTYPE_FLOAT32, -0.5), scores);
  case 5: return op_tanh(b, scores);
  default: return scores;
  }
}

static Value attend(Builder *b, Value x, int32_t softmax_axis) {
  const int64_t heads = random_integer(1, 3), shared_heads = coin() ? heads : 1;
  const int64_t depth = random_integer(1, 20), width = random_integer(1, 35);
  const bool flips[] = {coin(), coin(), coin()};
  const Value source = op_slice_axis(b, x, 1, 0, random_integer(1, value_size(x, 1)), 1);
  const Value queries = project_heads(b, x, heads, depth, flips[0]);
  const Value keys = project_heads(b, source, shared_heads, depth, flips[1]);
  const Value values = project_heads(b, source, shared_heads, width, flips[2]);
  Value scores = op_matmul(b, queries, keys, flips[0], !flips[1]);
  for (int64_t i = random_integer(0, 3); i > 0; i--) scores = random_edit(b, scores);
  scores = op_softmax(b, scores, softmax_axis);
  if (coin()) scores = op_multiply(b, scores, random_mask(b, scores, false));
  return op_matmul(b, scores, values, false, flips[2]);
}

static Value joined_heads(Builder *b, Value x) {
  return op_swap_axes(b, attend(b, x, -1), 1, 2);
}

static Value shuffled_heads(Builder *b, Value x) {
  Value y = attend(b, x, -1);
  for (int64_t i = random_integer(0, 2); i > 0; i--) {
    y = op_swap_axes(b, y, (int32_t)random_integer(0, 1), (int32_t)random_integer(2, 3));
  }
  return y;
}

static Value softmax_of_columns(Builder *b, Value x) {
  return attend(b, x, -2);
}

static void test_all(void) {
  for (int32_t trial = 0; trial < 200; trial++) {
    const int64_t steps = random_integer(1, trial % 20 == 0 ? 300 : 20);
    const Shape shape = SHAPE(random_integer(1, 3), steps, random_integer(1, 6));
    expect(check_network(shuffled_heads, &shape, &OP_ATTENTION) == 1, "attention is one step");
  }
  const Shape shape = SHAPE(2, 9, 5);
  expect(check_network(joined_heads, &shape, &OP_TRANSPOSE) == 0, "heads are not moved");
  expect(check_network(joined_heads, &shape, &OP_BINARY) == 0, "the heads' biases are absorbed");
  expect(check_network(softmax_of_columns, &shape, &OP_ATTENTION) == 0, "only rows are fused");
}

int main(void) {
  return run_with_each_table(test_all);
}
