// Gradients of the ops that reshape, repeat, reorder, join and pad.
#include "ops/array/layout.h"

#include "ops/array/join.h"
#include "ops/array/pad.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "training/rule.h"

static void reshape_rule(const Backward *r) {
  GIVE(r, 0, op_reshape_like(r->builder, r->gradients[0], r->inputs[0]));
}

static void broadcast_rule(const Backward *r) {
  GIVE_SUMMED(r, 0, r->gradients[0]);
}

static void transpose_rule(const Backward *r) {
  const Permutation inverse = permutation_inverse(r->node->params);
  GIVE(r, 0, op_transpose(r->builder, r->gradients[0], &inverse));
}

static void tile_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value x = r->inputs[0];
  const int32_t rank = value_rank(x);
  Value g = r->gradients[0];
  for (int32_t axis = 0; axis < rank; axis++) {
    if (value_size(x, axis) != UNKNOWN && value_size(x, axis) == value_size(g, axis)) continue;
    const Value sizes = JOIN_SIZES(b, op_sizes_of(b, x, 0, axis), op_pick(b, r->inputs[1], 0, axis),
                                   op_size_of(b, x, axis), op_sizes_of(b, g, axis + 1, rank));
    g = op_reduce_axis(b, REDUCE_SUM, op_reshape(b, g, sizes), axis, false);
  }
  GIVE(r, 0, g);
}

static void concat_rule(const Backward *r) {
  Builder *b = r->builder;
  const int32_t axis = *(const int32_t *)r->node->params, count = r->node->input_count;
  Value *sizes = BUILDER_NEW(b, Value, count), *parts = BUILDER_NEW(b, Value, count);
  if (!builder_ok(b)) return;
  for (int32_t i = 0; i < count; i++) sizes[i] = op_size_of(b, r->inputs[i], axis);
  op_split_sizes(b, r->gradients[0], axis, op_join_sizes(b, sizes, count), parts, count);
  for (int32_t i = 0; i < count; i++) GIVE(r, i, parts[i]);
}

static void split_rule(const Backward *r) {
  Builder *b = r->builder;
  const int32_t count = r->node->output_count;
  Value *parts = BUILDER_NEW(b, Value, count);
  if (parts == NULL) return;
  for (int32_t i = 0; i < count; i++) parts[i] = gradient_or_zeros(r, i);
  GIVE(r, 0, op_concat(b, parts, count, *(const int32_t *)r->node->params));
}

static void pad_rule(const Backward *r) {
  Builder *b = r->builder;
  const PadMode mode = *(const PadMode *)r->node->params;
  const Value g = r->gradients[0], inner = op_unpad(b, g, r->inputs[1], mode);
  GIVE(r, 0, inner);
  if (mode != PAD_CONSTANT) return;
  GIVE(r, 2, op_subtract(b, op_reduce_all(b, REDUCE_SUM, g), op_reduce_all(b, REDUCE_SUM, inner)));
}

const GradientRuleEntry LAYOUT_RULES[] = {
    {&OP_RESHAPE, reshape_rule},     {&OP_REGROUP, reshape_rule}, {&OP_BROADCAST, broadcast_rule},
    {&OP_TRANSPOSE, transpose_rule}, {&OP_TILE, tile_rule},       {&OP_CONCAT, concat_rule},
    {&OP_SPLIT, split_rule},         {&OP_PAD, pad_rule},         {0},
};
