#include "ops/array/shapes.h"
#include "cntk/operands.h"
#include "cntk/operators/families.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/array/search.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"

// Turns the attribute `name`, a boundary between stored axes, into one between the data's axes.
static int32_t reshape_bound(Application *a, const char *name, int64_t fallback) {
  const Operand *x = &a->operands[0];
  const int32_t rank = sample_rank(x);
  int64_t bound = attr_int(a->t, name, fallback);
  if (bound == AXIS_PAST_STATIC) bound = rank;
  if (bound < 0) bound += rank;
  if (bound >= 0 && bound <= rank) return value_rank(x->data) - (int32_t)bound;
  builder_fail(a->b, ERROR_SHAPE, "Attribute `%s` lies outside a sample of rank %d.", name, rank);
  return 0;
}

Value apply_reshape(Application *a) {
  attr_require(a->t, "newShape");
  const Integers stored = attr_ints(a->t, "newShape");
  Shape sizes = SCALAR_SHAPE;
  for (int64_t i = stored.count - 1; i >= 0; i--) {
    builder_check(a->b, shape_append(&sizes, stored.items[i]));
  }
  const int32_t begin = reshape_bound(a, "endAxis", AXIS_PAST_STATIC);
  const int32_t end = reshape_bound(a, "beginAxis", 0);
  if (begin > end) return builder_fail(a->b, ERROR_SHAPE, "`beginAxis` lies past `endAxis`.");
  return op_regroup(a->b, a->operands[0].data, begin, end, &sizes);
}

Value apply_squeeze(Application *a) {
  const Operand *x = &a->operands[0];
  const Integers listed = attr_one_or_many(a, "axis");
  AxisSet dropped = 0;
  for (int64_t i = 0; i < listed.count; i++) dropped |= AXIS_BIT(data_axis(a, x, listed.items[i]));
  Value y = x->data;
  for (int32_t axis = value_rank(x->data) - 1; axis >= (int32_t)x->axes; axis--) {
    const bool drops = listed.count > 0 ? dropped & AXIS_BIT(axis) : value_size(x->data, axis) == 1;
    if (drops) y = op_squeeze(a->b, y, axis);
  }
  return y;
}

// The rank that a sample needs to have that axis.
static int32_t rank_with_axis(int32_t rank, int64_t stored_axis) {
  if (stored_axis == AXIS_PAST_STATIC) return rank + 1;
  return stored_axis >= rank && stored_axis < MAX_RANK ? (int32_t)stored_axis + 1 : rank;
}

static Value swap_axes(Application *a) {
  if (!attr_require(a->t, "axis1") || !attr_require(a->t, "axis2")) return harmless_value();
  const int32_t rank = sample_rank(&a->operands[0]);
  int64_t axes[] = {attr_int(a->t, "axis1", 0), attr_int(a->t, "axis2", 0)};
  for (size_t i = 0; i < COUNT_OF(axes); i++) {
    if (axes[i] < 0) axes[i] = resolve_axis(a->t, axes[i], rank);
  }
  const int32_t needed = rank_with_axis(rank_with_axis(rank, axes[0]), axes[1]);
  const Operand x = widen_operand(a->b, &a->operands[0], a->axes, needed);
  return op_swap_axes(a->b, x.data, data_axis(a, &x, axes[0]), data_axis(a, &x, axes[1]));
}

Value apply_transpose(Application *a) {
  if (node_find_attr(a->t->node, "axisVec") == NULL) return swap_axes(a);
  const Operand *x = &a->operands[0];
  const Integers order = attr_ints(a->t, "axisVec");
  if (order.count != sample_rank(x)) {
    return builder_fail(a->b, ERROR_SHAPE, "`axisVec` must list each of the sample's axes.");
  }
  Permutation permutation = {.rank = value_rank(x->data), .axes = {0, 1}};
  for (int32_t i = 0; i < order.count; i++) {
    permutation.axes[permutation.rank - 1 - i] = data_axis(a, x, order.items[i]);
  }
  return op_transpose(a->b, x->data, &permutation);
}

Value apply_slice(Application *a) {
  const Integers axes = attr_one_or_many(a, "axis"), strides = attr_one_or_many(a, "sliceStrides");
  const Integers begins = attr_one_or_many(a, "beginIndex"), ends = attr_one_or_many(a, "endIndex");
  if (axes.count == 0 || begins.count != axes.count || ends.count != axes.count ||
      (strides.count != 0 && strides.count != axes.count)) {
    return builder_fail(a->b, ERROR_FORMAT, "It needs a begin and an end for each of its axes.");
  }
  Value y = a->operands[0].data;
  for (int64_t i = 0; i < axes.count && builder_ok(a->b); i++) {
    const int32_t axis = data_axis(a, &a->operands[0], axes.items[i]);
    const int64_t stride = strides.count > 0 ? strides.items[i] : 1;
    const int64_t end = ends.items[i] == 0 ? INT64_MAX : ends.items[i];
    y = op_slice_axis(a->b, y, axis, begins.items[i], end, stride < 0 ? 1 : stride);
    if (stride < 0) y = op_slice_axis(a->b, y, axis, INT64_MAX, INT64_MIN, stride);
  }
  return y;
}

static Shape shape_with_size(Value x, int32_t axis, int64_t size) {
  Shape shape = *value_shape(x);
  shape.dims[axis] = size;
  return shape;
}

// Stretches the parts' other axes to one size.
static void broadcast_parts(Builder *b, Value *parts, int32_t count, int32_t axis) {
  const Value one = op_integer(b, DTYPE_INT64, 1);
  Shape common = shape_with_size(parts[0], axis, 1);
  Value sizes = op_shape_of(b, parts[0]);
  for (int32_t i = 1; i < count && builder_ok(b); i++) {
    const Shape so_far = common, own = shape_with_size(parts[i], axis, 1);
    builder_check(b, shape_broadcast(&so_far, &own, &common));
    sizes = op_select(b, op_equal(b, sizes, one), op_shape_of(b, parts[i]), sizes);
  }
  int64_t is_joined[MAX_RANK] = {0};
  is_joined[axis] = 1;
  const Value keeps_own = op_integers(b, DTYPE_BOOL, is_joined, common.rank);
  for (int32_t i = 0; i < count && builder_ok(b); i++) {
    common.dims[axis] = value_size(parts[i], axis);
    if (shape_equal(&common, value_shape(parts[i]))) continue;
    const Value target = op_select(b, keeps_own, op_shape_of(b, parts[i]), sizes);
    parts[i] = op_ensure_shape(b, op_broadcast_to(b, parts[i], target), &common);
  }
}

Value apply_splice(Application *a) {
  Builder *b = a->b;
  int32_t rank = 0;
  for (int32_t i = 0; i < a->count; i++) {
    if (sample_rank(&a->operands[i]) > rank) rank = sample_rank(&a->operands[i]);
  }
  attr_require(a->t, "axis");
  int64_t stored_axis = attr_int(a->t, "axis", 0);
  if (stored_axis == AXIS_PAST_STATIC) stored_axis = rank;
  Value *parts = BUILDER_NEW(b, Value, a->count);
  int32_t axis = 0;
  for (int32_t i = 0; i < a->count && builder_ok(b); i++) {
    const Operand part =
        widen_operand(b, &a->operands[i], a->axes, rank_with_axis(rank, stored_axis));
    axis = data_axis(a, &part, stored_axis);
    parts[i] = part.data;
  }
  if (!builder_ok(b)) return harmless_value();
  broadcast_parts(b, parts, a->count, axis);
  return op_concat(b, parts, a->count, axis);
}

Value apply_pad(Application *a) {
  const Operand *x = &a->operands[0];
  const Integers head = attr_ints(a->t, "paddingHead"), foot = attr_ints(a->t, "paddingFoot");
  const int64_t mode = attr_size(a, "paddingMode");
  if (head.count != sample_rank(x) || foot.count != head.count || mode > PAD_SYMMETRIC) {
    return builder_fail(a->b, ERROR_FORMAT, "It needs a known mode, and widths for each axis.");
  }
  const int32_t rank = value_rank(x->data);
  int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
  for (int32_t i = 0; i < head.count; i++) {
    before[rank - 1 - i] = head.items[i];
    after[rank - 1 - i] = foot.items[i];
  }
  const double filler = attr_float(a->t, "paddingConstantValue", 0);
  return op_pad(a->b, x->data, op_pad_widths(a->b, before, after, rank), (PadMode)mode,
                op_scalar(a->b, value_dtype(x->data), filler));
}

Value apply_one_hot(Application *a) {
  Builder *b = a->b;
  const Operand *x = &a->operands[0];
  const DType dtype = value_dtype(x->data);
  attr_require(a->t, "onehotAxis");
  const int32_t axis = resolve_axis(a->t, attr_int(a->t, "onehotAxis", 0), sample_rank(x) + 1);
  return op_one_hot(b, op_cast(b, x->data, DTYPE_INT64),
                    op_integer(b, DTYPE_INT64, attr_size(a, "numClass")), op_scalar(b, dtype, 1),
                    op_scalar(b, dtype, 0), value_rank(x->data) - axis);
}

Value apply_gather(Application *a) {
  Builder *b = a->b;
  const Operand *table = &a->operands[1];
  Operand indices = a->operands[0];
  indices.data = op_cast(b, zero_gaps(b, &indices), DTYPE_INT64);
  const int32_t shared = (int32_t)(table->axes < indices.axes ? table->axes : indices.axes);
  if (shared > 0 && table->axes > indices.axes) require_axes(b, &indices, table->axes);
  return op_gather(b, table->data, indices.data,
                   (Indexing){.axis = (int32_t)table->axes, .batch_rank = shared});
}

Value apply_top_k(Application *a) {
  const Operand x = widen_operand(a->b, &a->operands[0], a->axes, 1);
  const Selection top =
      op_top_k(a->b, x.data, op_integer(a->b, DTYPE_INT64, attr_size(a, "numItems")));
  return a->output == 0 ? top.values : top.indices;
}
