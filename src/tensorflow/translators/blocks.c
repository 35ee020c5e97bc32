// Moving blocks of pixels between the spatial axes and the batch or the channels.
#include <float.h>

#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "tensorflow/translators.h"

static int64_t require_step(Translation *t, int64_t step) {
  if (step >= 1 && step <= INT32_MAX) return step;
  builder_fail(t->builder, ERROR_ARGUMENT, "Block sizes, strides and rates must be positive.");
  return 1;
}

static int64_t block_size(Translation *t) {
  attr_require(t, "block_size");
  return require_step(t, attr_int(t, "block_size", 1));
}

// The block's size on each spatial axis. The older ops have a square, and no input for it.
static Shape block_shape(Translation *t) {
  Shape block = SHAPE(1, 1);
  if (t->input_count == 2) {
    block.dims[0] = block.dims[1] = block_size(t);
  } else {
    const Integers sizes = integers_input(t, 1);
    block.rank = 0;
    for (int64_t i = 0; i < sizes.count; i++) {
      builder_check(t->builder, shape_append(&block, require_step(t, sizes.items[i])));
    }
  }
  if (block.rank >= value_rank(t->inputs[0])) {
    builder_fail(t->builder, ERROR_SHAPE, "The block has too many axes for shape %s.",
                 shape_text(value_shape(t->inputs[0])).text);
  }
  return block;
}

// The last input's widths are those of the spatial axes. This adds zeros for the others.
static Value all_widths(Translation *t, int32_t spatial_rank) {
  Builder *b = t->builder;
  const Value widths = op_ensure_shape(b, t->inputs[t->input_count - 1], &SHAPE(spatial_rank, 2));
  const int64_t before[] = {1, 0}, after[] = {value_rank(t->inputs[0]) - 1 - spatial_rank, 0};
  return op_pad(b, widths, op_pad_widths(b, before, after, 2), PAD_CONSTANT,
                op_zero(b, value_dtype(widths)));
}

// From (batch, outer 1, inner 1, outer 2, inner 2, ..., rest) to (inners, batch, outers, rest).
static Permutation inners_first(int32_t rank, int32_t spatial_rank) {
  Permutation permutation = {.rank = rank};
  for (int32_t i = 0; i < rank; i++) {
    const int32_t outer = i == spatial_rank ? 0 : 2 * (i - spatial_rank) - 1;
    permutation.axes[i] = i < spatial_rank ? 2 * i + 2 : i <= 2 * spatial_rank ? outer : i;
  }
  return permutation;
}

static void translate_space_to_batch(Translation *t) {
  Builder *b = t->builder;
  const Shape block = block_shape(t);
  Value x = op_pad(b, t->inputs[0], all_widths(t, block.rank), PAD_CONSTANT,
                   op_zero(b, value_dtype(t->inputs[0])));
  for (int32_t i = block.rank; i > 0; i--) {
    x = op_regroup(b, x, i, i + 1, &SHAPE(UNKNOWN, block.dims[i - 1]));
  }
  const Permutation permutation = inners_first(value_rank(x), block.rank);
  add_output(t, op_merge_axes(b, op_transpose(b, x, &permutation), 0, block.rank + 1));
}

static void translate_batch_to_space(Translation *t) {
  Builder *b = t->builder;
  const Shape block = block_shape(t);
  Shape batches = block;
  builder_check(b, shape_append(&batches, UNKNOWN));
  Value x = op_regroup(b, t->inputs[0], 0, 1, &batches);
  if (!builder_ok(b)) return;
  const Permutation forward = inners_first(value_rank(x), block.rank);
  const Permutation backward = permutation_inverse(&forward);
  x = op_transpose(b, x, &backward);
  for (int32_t i = 1; i <= block.rank; i++) x = op_merge_axes(b, x, i, i + 2);
  add_output(t, op_unpad(b, x, all_widths(t, block.rank), PAD_CONSTANT));
}

static const Permutation SWAP_BLOCK_AXES = {6, {0, 1, 3, 2, 4, 5}};

static Value space_to_depth(Builder *b, Value x, int64_t size) {
  x = op_regroup(b, op_regroup(b, x, 2, 3, &SHAPE(UNKNOWN, size)), 1, 2, &SHAPE(UNKNOWN, size));
  return op_merge_axes(b, op_transpose(b, x, &SWAP_BLOCK_AXES), 3, 6);
}

static Value depth_to_space(Builder *b, Value x, int64_t size) {
  x = op_transpose(b, op_regroup(b, x, 3, 4, &SHAPE(size, size, UNKNOWN)), &SWAP_BLOCK_AXES);
  return op_merge_axes(b, op_merge_axes(b, x, 3, 5), 1, 3);
}

enum { TO_DEPTH, TO_SPACE };

static void translate_depth(Translation *t) {
  Builder *b = t->builder;
  const int32_t channels = attr_choice(t, "data_format", "NHWC NCHW", 0) == 0 ? 3 : 1;
  builder_check(b, require_rank(value_type(t->inputs[0]), 4, "The input"));
  const Value x = op_move_axis(b, t->inputs[0], channels, 3);
  const Value y = (t->variant == TO_DEPTH ? space_to_depth : depth_to_space)(b, x, block_size(t));
  add_output(t, op_move_axis(b, y, 3, channels));
}

// The entry for a spatial axis in a list that also has 1s for the batch and the channels.
static int64_t spatial_step(Translation *t, const char *name, int32_t axis) {
  const Integers steps = attr_ints(t, name);
  if (steps.count == t->variant + 2 && steps.items[0] == 1 && steps.items[steps.count - 1] == 1) {
    return require_step(t, steps.items[axis]);
  }
  builder_fail(t->builder, ERROR_ARGUMENT, "`%s` must be %d numbers, the first and last of them 1.",
               name, t->variant + 2);
  return 1;
}

// A matrix of the indices that each patch covers on an axis. Padding is out of range.
static Value patch_indices(Translation *t, int32_t axis, int64_t taps) {
  Builder *b = t->builder;
  const int64_t stride = spatial_step(t, "strides", axis);
  const int64_t rate = t->variant == 2 ? spatial_step(t, "rates", axis) : 1;
  const bool pads = attr_require(t, "padding") && attr_choice(t, "padding", "VALID SAME", 0) == 1;
  const Value size = op_size_of(b, t->inputs[0], axis), zero = op_zero(b, DTYPE_INT64);
  const Value step = op_integer(b, DTYPE_INT64, stride);
  const Value reach = op_integer(b, DTYPE_INT64, (taps - 1) * rate + 1);
  const Value room = op_subtract(b, size, pads ? op_integer(b, DTYPE_INT64, 1) : reach);
  // The division truncates, so a window that overhangs by less than two strides gives no patches.
  const Value end = op_multiply(b, op_divide(b, op_add(b, room, step), step), step);
  Value padding = op_subtract(b, op_add(b, op_subtract(b, end, step), reach), size);
  // Only in a volume do patches that leave cells over start further in.
  if (t->variant == 2) padding = op_maximum(b, padding, zero);
  const Value starts = op_subtract(b, op_range(b, zero, end, step),
                                   pads ? op_binary_number(b, BINARY_DIVIDE, padding, 2) : zero);
  return op_add(b, op_expand(b, starts, 1),
                op_range(b, zero, reach, op_integer(b, DTYPE_INT64, rate)));
}

// The variant is the number of spatial axes.
static void translate_patches(Translation *t) {
  Builder *b = t->builder;
  const int32_t rank = t->variant;
  Value x = t->inputs[0];
  builder_check(b, require_rank(value_type(x), rank + 2, "The input"));
  for (int32_t i = rank; i > 0; i--) {
    const Value indices = patch_indices(t, i, spatial_step(t, "ksizes", i));
    x = op_gather(b, x, indices, (Indexing){.axis = i, .is_lenient = true});
  }
  for (int32_t i = 2; i <= rank; i++) x = op_move_axis(b, x, 2 * i - 1, i);
  add_output(t, op_merge_axes(b, x, rank + 1, 2 * rank + 2));
}

static Value lowest_finite(Builder *b, DType dtype) {
  switch (dtype) {
  case DTYPE_FLOAT16: return op_scalar(b, dtype, -0x1.ffcp15);
  case DTYPE_BFLOAT16: return op_scalar(b, dtype, -0x1.fep127);
  case DTYPE_FLOAT32: return op_scalar(b, dtype, -FLT_MAX);
  case DTYPE_FLOAT64: return op_scalar(b, dtype, -DBL_MAX);
  default: return op_reduction_identity(b, REDUCE_MAXIMUM, dtype);
  }
}

// The largest sum of a cell and its tap. Padding and NaN take no part.
static void translate_dilation(Translation *t) {
  Builder *b = t->builder;
  Value x = t->inputs[0];
  const Value filter = t->inputs[1];
  builder_check(b, require_rank(value_type(x), 4, "The input"));
  builder_check(b, require_rank(value_type(filter), 3, "The filter"));
  const Value sizes = JOIN_SIZES(b, op_shape_constant(b, &SHAPE(1)), op_sizes_of(b, x, 1, 3),
                                 op_shape_constant(b, &SHAPE(1)));
  Value is_inside = op_broadcast_to(b, op_integer(b, DTYPE_BOOL, true), sizes);
  for (int32_t i = 2; i > 0 && builder_ok(b); i--) {
    if (value_size(filter, i - 1) == UNKNOWN) builder_lack(b, "The filter's shape");
    const Value indices = patch_indices(t, i, require_step(t, value_size(filter, i - 1)));
    x = op_gather(b, x, indices, (Indexing){.axis = i, .is_lenient = true});
    is_inside = op_gather(b, is_inside, indices, (Indexing){.axis = i, .is_lenient = true});
  }
  // The axes are now the batch, rows, their taps, columns, their taps, and channels.
  const Value sums = op_add(b, x, op_expand(b, filter, 1)),
              lowest = lowest_finite(b, value_dtype(x));
  const Value counted =
      op_select(b, op_and(b, is_inside, op_greater(b, sums, lowest)), sums, lowest);
  add_output(t, op_reduce(b, REDUCE_MAXIMUM, counted, AXIS_BIT(2) | AXIS_BIT(4), false));
}

static const Translator TRANSLATORS[] = {
    {"SpaceToBatch", translate_space_to_batch, .least_inputs = 2},
    {"SpaceToBatchND", translate_space_to_batch, .least_inputs = 3},
    {"BatchToSpace", translate_batch_to_space, .least_inputs = 2},
    {"BatchToSpaceND", translate_batch_to_space, .least_inputs = 3},
    {"SpaceToDepth", translate_depth, 1, .variant = TO_DEPTH},
    {"DepthToSpace", translate_depth, 1, .variant = TO_SPACE},
    {"ExtractImagePatches", translate_patches, 1, .variant = 2},
    {"Dilation2D", translate_dilation, 2, .variant = 2},
    {"ExtractVolumePatches", translate_patches, 1, .variant = 3},
};

DEFINE_FAMILY(blocks, TRANSLATORS);
