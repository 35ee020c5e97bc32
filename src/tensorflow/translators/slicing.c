// Slicing, joining, splitting, reversing and padding.
#include "tensorflow/translators/slicing.h"

#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "tensor/cast.h"
#include "tensorflow/translators.h"

static void translate_slice(Translation *t) {
  Builder *b = t->builder;
  const Value begin = op_ensure_shape(b, t->inputs[1], &SHAPE(value_rank(t->inputs[0])));
  add_output(t, op_slice_block(b, t->inputs[0], begin, t->inputs[2]));
}

static bool has_bit(Translation *t, const char *mask, int32_t bit) {
  return ((uint64_t)attr_int(t, mask, 0) >> bit & 1) != 0;
}

// Where masks clash, the earlier in this order wins.
static SliceKind entry_kind(Translation *t, int32_t entry) {
  if (has_bit(t, "ellipsis_mask", entry)) return SLICE_ELLIPSIS;
  if (has_bit(t, "new_axis_mask", entry)) return SLICE_NEW_AXIS;
  return has_bit(t, "shrink_axis_mask", entry) ? SLICE_INDEX : SLICE_RANGE;
}

Slice strided_slice_operands(Translation *t) {
  Slice slice = {.begin = t->inputs[1], .end = t->inputs[2], .step = t->inputs[3]};
  int64_t count = UNKNOWN;
  for (int32_t i = 3; i >= 1 && count == UNKNOWN; i--) count = value_size(t->inputs[i], 0);
  builder_check(t->builder, require_rank(value_type(slice.step), 1, "The bounds of a slice"));
  if (count == UNKNOWN) builder_lack(t->builder, "The number of a slice's bounds");
  if (count > MAX_SLICE_ENTRIES) {
    builder_fail(t->builder, ERROR_LIMIT, "A slice has more than %d bounds.", MAX_SLICE_ENTRIES);
  }
  slice.params.count = builder_ok(t->builder) ? (int32_t)count : 0;
  for (int32_t i = 0; i < slice.params.count; i++) {
    slice.params.entries[i] =
        (SliceEntry){entry_kind(t, i), has_bit(t, "begin_mask", i), has_bit(t, "end_mask", i)};
  }
  return slice;
}

static void translate_strided_slice(Translation *t) {
  const Slice slice = strided_slice_operands(t);
  add_output(t, op_slice(t->builder, t->inputs[0], &slice));
}

static void translate_strided_slice_grad(Translation *t) {
  const Slice slice = strided_slice_operands(t);
  const Value zeros = op_zeros(t->builder, value_dtype(t->inputs[4]), t->inputs[0]);
  add_output(t, op_slice_update(t->builder, zeros, &slice, t->inputs[4]));
}

static void translate_strided_slice_update(Translation *t) {
  const Slice slice = strided_slice_operands(t);
  add_output(t, op_slice_update(t->builder, t->inputs[0], &slice, t->inputs[4]));
}

enum { AXIS_FIRST, AXIS_LAST };

static void translate_concat(Translation *t) {
  const int32_t count = t->input_count - 1;
  const Value *parts = t->inputs + (t->variant == AXIS_FIRST);
  const int64_t axis = integer_input(t, t->variant == AXIS_FIRST ? 0 : count);
  add_output(t, op_concat(t->builder, parts, count, resolve_axis(t, axis, value_rank(parts[0]))));
}

static void translate_parallel_concat(Translation *t) {
  add_output(t, op_concat(t->builder, t->inputs, t->input_count, 0));
}

static void translate_concat_offset(Translation *t) {
  Builder *b = t->builder;
  const Value first = t->inputs[1], rank = op_size_of(b, first, 0);
  const Value axis = op_binary(b, BINARY_MODULO, op_cast(b, t->inputs[0], DTYPE_INT64), rank);
  const Value mask = op_cast(b, op_equal(b, op_iota(b, rank), axis), value_dtype(first));
  Value offset = op_zeros_like(b, first);
  for (int32_t i = 1; i < t->input_count; i++) {
    add_output(t, offset);
    offset = op_add(b, offset, op_multiply(b, mask, t->inputs[i]));
  }
}

static void translate_pack(Translation *t) {
  const int32_t axis = resolve_axis(t, attr_int(t, "axis", 0), value_rank(t->inputs[0]) + 1);
  add_output(t, op_stack(t->builder, t->inputs, t->input_count, axis));
}

static void translate_unpack(Translation *t) {
  const Value x = t->inputs[0];
  const int32_t axis = resolve_axis(t, attr_int(t, "axis", 0), value_rank(x));
  if (value_size(x, axis) == UNKNOWN) attr_require(t, "num");
  const int64_t count = attr_int(t, "num", value_size(x, axis));
  Value *parts = add_outputs(t, count);
  if (parts != NULL) op_unstack(t->builder, x, axis, parts, (int32_t)count);
}

static void translate_split(Translation *t) {
  const int32_t axis = resolve_axis(t, integer_input(t, 0), value_rank(t->inputs[1]));
  const int64_t count = attr_require(t, "num_split") ? attr_int(t, "num_split", 0) : 0;
  Value *parts = add_outputs(t, count);
  if (parts != NULL) op_split(t->builder, t->inputs[1], axis, parts, (int32_t)count);
}

static void translate_split_v(Translation *t) {
  const int32_t axis = resolve_axis(t, integer_input(t, 2), value_rank(t->inputs[0]));
  const int64_t count = attr_require(t, "num_split") ? attr_int(t, "num_split", 0) : 0;
  Value *parts = add_outputs(t, count);
  if (parts == NULL) return;
  op_split_sizes(t->builder, t->inputs[0], axis, t->inputs[1], parts, (int32_t)count);
}

static void translate_reverse(Translation *t) {
  Builder *b = t->builder;
  Value x = t->inputs[0];
  const Tensor *flags = constant_input(t, 1);
  if (flags != NULL && flags->dtype != DTYPE_BOOL) builder_check(b, fail_dtype(flags->dtype));
  op_ensure_shape(b, t->inputs[1], &SHAPE(value_rank(x)));
  for (int32_t i = 0; builder_ok(b) && i < value_rank(x); i++) {
    if (flags->u8[i] != 0) x = op_reverse(b, x, i);
  }
  add_output(t, x);
}

static void translate_reverse_v2(Translation *t) {
  Value x = t->inputs[0];
  const Integers axes = integers_input(t, 1);
  AxisSet done = 0;
  for (int64_t i = 0; builder_ok(t->builder) && i < axes.count; i++) {
    const int32_t axis = resolve_axis(t, axes.items[i], value_rank(x));
    if (done & AXIS_BIT(axis)) builder_fail(t->builder, ERROR_ARGUMENT, "An axis is named twice.");
    done |= AXIS_BIT(axis);
    x = op_reverse(t->builder, x, axis);
  }
  add_output(t, x);
}

static void translate_reverse_sequence(Translation *t) {
  Builder *b = t->builder;
  const int32_t rank = value_rank(t->inputs[0]);
  const int32_t batch = resolve_axis(t, attr_int(t, "batch_dim", 0), rank);
  const int32_t own =
      attr_require(t, "seq_dim") ? resolve_axis(t, attr_int(t, "seq_dim", 0), rank) : 0;
  if (own == batch) builder_fail(b, ERROR_ARGUMENT, "`seq_dim` and `batch_dim` must differ.");
  builder_check(b, require_rank(value_type(t->inputs[1]), 1, "The lengths"));
  const Value x = op_move_axis(b, t->inputs[0], batch, 0);
  const int32_t axis = own + (own < batch);
  const Value steps = op_iota(b, op_size_of(b, x, axis));
  const Value lengths = op_expand(b, op_cast(b, t->inputs[1], DTYPE_INT64), 1);
  const Value mirrored = op_subtract(b, op_binary_number(b, BINARY_SUBTRACT, lengths, 1), steps);
  const Value sources = op_require(b, op_select(b, op_less(b, steps, lengths), mirrored, steps),
                                   op_binary_number(b, BINARY_GREATER_EQUAL, lengths, 0),
                                   "A sequence's length must not be negative.");
  const Value y = op_gather(b, x, sources, (Indexing){.axis = axis, .batch_rank = 1});
  add_output(t, op_move_axis(b, op_ensure_shape(b, y, value_shape(x)), 0, batch));
}

static void translate_roll(Translation *t) {
  Builder *b = t->builder;
  Value x = t->inputs[0];
  const Integers axes = integers_input(t, 2);
  const Value shifts = op_reshape_to(b, op_cast(b, t->inputs[1], DTYPE_INT64), &SHAPE(axes.count));
  for (int64_t i = 0; builder_ok(b) && i < axes.count; i++) {
    const int32_t axis = resolve_axis(t, axes.items[i], value_rank(x));
    const Value size = op_size_of(b, x, axis);
    const Value sources =
        op_binary(b, BINARY_MODULO, op_subtract(b, op_iota(b, size), op_pick(b, shifts, 0, i)),
                  op_binary_number(b, BINARY_MAXIMUM, size, 1));
    x = op_gather(b, x, sources, (Indexing){.axis = axis});
  }
  add_output(t, x);
}

static void translate_pad(Translation *t) {
  Builder *b = t->builder;
  const Value filler = t->input_count > 2 ? t->inputs[2] : op_zero(b, value_dtype(t->inputs[0]));
  add_output(t, op_pad(b, t->inputs[0], t->inputs[1], PAD_CONSTANT, filler));
}

PadMode mirror_mode(Translation *t) {
  attr_require(t, "mode");
  return attr_choice(t, "mode", "REFLECT SYMMETRIC", 0) == 0 ? PAD_REFLECT : PAD_SYMMETRIC;
}

static void translate_mirror_pad(Translation *t) {
  const Value unused = op_zero(t->builder, value_dtype(t->inputs[0]));
  add_output(t, op_pad(t->builder, t->inputs[0], t->inputs[1], mirror_mode(t), unused));
}

static void translate_mirror_pad_grad(Translation *t) {
  add_output(t, op_unpad(t->builder, t->inputs[0], t->inputs[1], mirror_mode(t)));
}

#define MASKS .hints = STRIDED_SLICE_HINTS

static const Translator TRANSLATORS[] = {
    {"Slice", translate_slice, .least_inputs = 3},
    {"StridedSlice", translate_strided_slice, 4, MASKS},
    {"StridedSliceGrad", translate_strided_slice_grad, 5, .outputs = "output:@4", MASKS},
    {"TensorStridedSliceUpdate", translate_strided_slice_update, 5, MASKS},
    {"Concat", translate_concat, 2, AXIS_FIRST, .is_variadic = true, .outputs = "output:@1"},
    {"ConcatV2", translate_concat, 2, AXIS_LAST, .is_variadic = true},
    {"ParallelConcat", translate_parallel_concat, 1, .is_variadic = true, .hints = "shape"},
    {"ConcatOffset", translate_concat_offset, 2, .is_variadic = true, .outputs = "offset:@1*N"},
    {"Pack", translate_pack, 1, .is_variadic = true},
    {"Unpack", translate_unpack, 1, .outputs = "output:@0*num"},
    {"Split", translate_split, 2, .outputs = "output:@1*num_split"},
    {"SplitV", translate_split_v, 3, .outputs = "output:@0*num_split"},
    {"Reverse", translate_reverse, .least_inputs = 2},
    {"ReverseV2", translate_reverse_v2, .least_inputs = 2},
    {"ReverseSequence", translate_reverse_sequence, .least_inputs = 2},
    {"Roll", translate_roll, .least_inputs = 3},
    {"Pad", translate_pad, .least_inputs = 2},
    {"PadV2", translate_pad, .least_inputs = 3},
    {"MirrorPad", translate_mirror_pad, .least_inputs = 2},
    {"MirrorPadGrad", translate_mirror_pad_grad, .least_inputs = 2},
};

DEFINE_FAMILY(slicing, TRANSLATORS);
