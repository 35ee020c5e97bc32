#include "cntk/operands.h"

#include "ops/array/gather.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"

int32_t sample_rank(const Operand *x) {
  const int32_t rank = value_rank(x->data) - (int32_t)x->axes;
  return rank > 0 ? rank : 0;
}

AxisSet sample_axes(const Operand *x) {
  return AXES_BETWEEN(x->axes, x->axes + sample_rank(x));
}

int32_t data_axis(Application *a, const Operand *x, int64_t stored_axis) {
  if (stored_axis >= AXIS_ALL) {
    builder_fail(a->b, ERROR_UNSUPPORTED, "It works on one static axis only.");
  }
  const int32_t axis = resolve_axis(a->t, stored_axis, sample_rank(x));
  return builder_ok(a->b) ? value_rank(x->data) - 1 - axis : 0;
}

Integers attr_one_or_many(Application *a, const char *name) {
  const char *many = arena_format(a->t->scratch, "%sVec", name);
  if (many == NULL) builder_check(a->b, fail_memory());
  const bool has_one = many == NULL || node_find_attr(a->t->node, name) != NULL;
  return attr_ints(a->t, has_one ? name : many);
}

int64_t attr_size(Application *a, const char *name) {
  const int64_t size = attr_require(a->t, name) ? attr_int(a->t, name, 0) : 0;
  if (size < 0 || size > MAX_TENSOR_BYTES) {
    builder_fail(a->b, ERROR_FORMAT, "Attribute `%s` is out of range.", name);
  }
  return builder_ok(a->b) ? size : 0;
}

bool require_axes(Builder *b, const Operand *x, DynamicAxes axes) {
  static const char *const NAMES[] = {"no dynamic axis", "only a batch axis", "a sequence axis"};
  if (x->axes != axes) {
    builder_fail(b, ERROR_SHAPE, "An operand must have %s, but has %s.", NAMES[axes],
                 NAMES[x->axes]);
  }
  return builder_ok(b);
}

static Value insert_ones(Builder *b, Value x, int32_t index, int32_t count) {
  Shape ones = SCALAR_SHAPE;
  for (int32_t i = 0; i < count && builder_ok(b); i++) builder_check(b, shape_append(&ones, 1));
  return count > 0 ? op_regroup(b, x, index, index, &ones) : x;
}

Operand widen_operand(Builder *b, const Operand *x, DynamicAxes axes, int32_t rank) {
  if (axes < x->axes) axes = x->axes;
  const int32_t added = rank > sample_rank(x) ? rank - sample_rank(x) : 0;
  const int32_t index = (int32_t)x->axes;
  return (Operand){insert_ones(b, x->data, index, (int32_t)axes - index + added), x->steps, axes};
}

Operand align_operands(Application *a, int32_t count, Value *aligned) {
  Operand widest = a->operands[0];
  int32_t rank = 0;
  for (int32_t i = 0; i < count; i++) {
    if (a->operands[i].axes > widest.axes) widest = a->operands[i];
    if (sample_rank(&a->operands[i]) > rank) rank = sample_rank(&a->operands[i]);
  }
  for (int32_t i = 0; i < count; i++) {
    const Operand *x = &a->operands[i];
    aligned[i] = x->axes == NO_AXES ? x->data : widen_operand(a->b, x, widest.axes, rank).data;
  }
  return (Operand){harmless_value(), widest.steps, widest.axes};
}

Value flat_samples(Builder *b, const Operand *x) {
  const Operand wide = widen_operand(b, x, x->axes, 1);
  return op_merge_axes(b, wide.data, (int32_t)x->axes, value_rank(wide.data));
}

Value steps_like(Builder *b, Value steps, Value x) {
  return insert_ones(b, steps, BATCH_AND_TIME, value_rank(x) - BATCH_AND_TIME);
}

Value fill_gaps(Builder *b, const Operand *x, Value filler) {
  if (x->axes != BATCH_AND_TIME) return x->data;
  return op_select(b, steps_like(b, x->steps, x->data), x->data, filler);
}

Value zero_gaps(Builder *b, const Operand *x) {
  return fill_gaps(b, x, op_scalar(b, value_dtype(x->data), 0));
}

Value sequence_lengths(Builder *b, Value steps) {
  return op_reduce_axis(b, REDUCE_SUM, op_cast(b, steps, DTYPE_INT64), 1, false);
}

Value require_same_steps(Builder *b, Value x, Value steps, Value other_steps) {
  if (value_equal(steps, other_steps)) return x;
  const Value agree = op_equal(b, sequence_lengths(b, steps), sequence_lengths(b, other_steps));
  return op_require(b, x, agree, "Sequences that are combined must have the same lengths.");
}

Value initial_state(Builder *b, const Operand *initial, Direction direction, int64_t offset,
                    int32_t rank) {
  const Operand wide = widen_operand(b, initial, BATCH_AND_TIME, rank);
  if (initial->axes != BATCH_AND_TIME || value_size(wide.data, 1) == 1) return wide.data;
  if (offset != 1) {
    return builder_fail(b, ERROR_UNSUPPORTED, "Only a delay of 1 can start from a sequence.");
  }
  // The state carries on from the nearer end of the other sequence.
  if (direction == BACKWARD) return op_slice_axis(b, wide.data, 1, 0, 1, 1);
  const Value last = op_binary_number(b, BINARY_SUBTRACT, sequence_lengths(b, wide.steps), 1);
  return op_gather(b, wide.data, op_expand(b, last, 1), (Indexing){.axis = 1, .batch_rank = 1});
}

Value clipped_log(Builder *b, Value x) {
  const DType dtype = value_dtype(x);
  const Value is_tiny = op_binary_number(b, BINARY_LESS, x, 1e-37);
  const Value log = op_log(b, op_select(b, is_tiny, op_scalar(b, dtype, 1), x));
  return op_select(b, is_tiny, op_scalar(b, dtype, -85.1F), log);
}
