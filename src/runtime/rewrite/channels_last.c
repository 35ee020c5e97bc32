// A channels-first network transposes before and after each convolution. Delaying the second
// transpose past the ops that ignore layout lets it cancel with the next convolution's first.
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "runtime/rewrite/rules.h"
#include "tensor/cast.h"

enum { NOWHERE = 0 };

// The axis to which a transpose of that rank moves the last one, if it does nothing else.
static int32_t channel_axis(Value value, int32_t rank) {
  if (!made_by(value, &OP_TRANSPOSE) || value_rank(value) != rank) return NOWHERE;
  const Permutation *permutation = value.node->params;
  int32_t channels = NOWHERE;
  for (int32_t i = 0, next = 0; i < rank; i++) {
    if (permutation->axes[i] == rank - 1) {
      channels = i;
    } else if (permutation->axes[i] != next++) {
      return NOWHERE;
    }
  }
  return channels;
}

static Value with_channels_last(Builder *b, Value x, int32_t channels, int32_t rank) {
  while (builder_ok(b) && value_rank(x) < rank) x = op_expand(b, x, 0);
  return op_move_axis(b, x, channels, -1);
}

// It pays if some input is moved already, and the others are moved alike or cost little to move.
static int32_t axis_worth_moving(const Rewriter *r, Value value, int32_t input_count) {
  int32_t channels = NOWHERE;
  for (int32_t i = 0; i < input_count; i++) {
    const Value input = operand(value, i);
    if (is_folded(r, input)) continue;
    const int32_t own = channel_axis(input, value_rank(value));
    if (channels == NOWHERE) channels = own;
    const bool is_small = tensor_count(value_type(input)) <= tensor_count(value_type(value)) / 4;
    if (!is_small && (own == NOWHERE || own != channels)) return NOWHERE;
  }
  return channels;
}

static int32_t axis_when_last(int32_t axis, int32_t channels, int32_t rank) {
  return axis == channels ? rank - 1 : axis - (axis > channels);
}

static Value moved_widths(Builder *b, const Tensor *widths, int32_t channels, int32_t rank) {
  int64_t before[MAX_RANK], after[MAX_RANK];
  for (int32_t axis = 0; axis < rank; axis++) {
    const int32_t moved = axis_when_last(axis, channels, rank);
    before[moved] = tensor_integer(widths, (int64_t)2 * axis);
    after[moved] = tensor_integer(widths, (int64_t)2 * axis + 1);
  }
  return op_pad_widths(b, before, after, rank);
}

Value keep_channels_last(Rewriter *r, Value value) {
  Builder *b = r->builder;
  const Node *node = value.node;
  const Op *op = node->op;
  const int32_t rank = value_rank(value);
  if (op == &OP_TRANSPOSE && made_by(operand(value, 0), &OP_TRANSPOSE)) {
    return op_transpose(b, operand(value, 0), node->params);
  }
  if (op != &OP_UNARY && op != &OP_BINARY && op != &OP_CONCAT && op != &OP_PAD) return value;
  const int32_t moved_count = op == &OP_PAD ? 1 : node->input_count;
  const int32_t channels = axis_worth_moving(r, value, moved_count);
  if (channels == NOWHERE) return value;
  Value *inputs = BUILDER_NEW(b, Value, node->input_count);
  if (inputs == NULL) return value;
  for (int32_t i = 0; i < node->input_count; i++) {
    inputs[i] =
        i < moved_count ? with_channels_last(b, node->inputs[i], channels, rank) : node->inputs[i];
  }
  if (op == &OP_PAD) inputs[1] = moved_widths(b, value_constant(inputs[1]), channels, rank);
  const int32_t axis =
      op == &OP_CONCAT ? axis_when_last(*(const int32_t *)node->params, channels, rank) : 0;
  const void *params = op == &OP_CONCAT ? &axis : node->params;
  return op_move_axis(b, emit_variant(b, value, params, inputs, node->input_count), -1, channels);
}
