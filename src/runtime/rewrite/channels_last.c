// A network with its channels first moves them last before each convolution, and back after it.
// Putting off each move back, past the ops that do not mind, lets it cancel with the next move.
#include "ops/basic.h"
#include "ops/join.h"
#include "ops/layout.h"
#include "ops/pad.h"
#include "ops/shapes.h"
#include "runtime/rewrite/rules.h"
#include "tensor/cast.h"

static bool moves_channels_first(Value value, int32_t rank) {
  if (!made_by(value, &OP_TRANSPOSE) || value_rank(value) != rank || rank < 3) return false;
  const Permutation *permutation = value.node->params;
  bool moves = permutation->axes[0] == 0 && permutation->axes[1] == rank - 1;
  for (int32_t i = 2; i < rank; i++) moves = moves && permutation->axes[i] == i - 1;
  return moves;
}

static Value with_channels_last(Builder *b, Value x, int32_t rank) {
  while (builder_ok(b) && value_rank(x) < rank) x = op_expand(b, x, 0);
  return op_move_axis(b, x, 1, -1);
}

// It pays if some input is moved already, and the others cost little to move.
static bool is_worth_moving(const Rewriter *r, Value value, int32_t input_count) {
  bool any_moved = false;
  for (int32_t i = 0; i < input_count; i++) {
    const Value input = operand(value, i);
    if (moves_channels_first(input, value_rank(value))) {
      any_moved = true;
    } else if (!is_steady(r, input) &&
               tensor_count(value_type(input)) > tensor_count(value_type(value)) / 4) {
      return false;
    }
  }
  return any_moved;
}

static int32_t axis_when_last(int32_t axis, int32_t rank) {
  return axis == 0 ? 0 : axis == 1 ? rank - 1 : axis - 1;
}

static Value moved_widths(Builder *b, const Tensor *widths, int32_t rank) {
  int64_t before[MAX_RANK], after[MAX_RANK];
  for (int64_t axis = 0; axis < rank; axis++) {
    before[axis_when_last((int32_t)axis, rank)] = tensor_integer(widths, 2 * axis);
    after[axis_when_last((int32_t)axis, rank)] = tensor_integer(widths, 2 * axis + 1);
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
  if (!is_worth_moving(r, value, moved_count)) return value;
  Value *inputs = BUILDER_NEW(b, Value, node->input_count);
  if (inputs == NULL) return value;
  for (int32_t i = 0; i < node->input_count; i++) {
    inputs[i] = i < moved_count ? with_channels_last(b, node->inputs[i], rank) : node->inputs[i];
  }
  if (op == &OP_PAD) inputs[1] = moved_widths(b, value_constant(inputs[1]), rank);
  const int32_t axis = op == &OP_CONCAT ? axis_when_last(*(const int32_t *)node->params, rank) : 0;
  const void *params = op == &OP_CONCAT ? &axis : node->params;
  return op_move_axis(b, emit_variant(b, value, params, inputs, node->input_count), -1, 1);
}
