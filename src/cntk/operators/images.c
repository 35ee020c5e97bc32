// CNTK's channels come before the spatial axes, and the core's after them.
#include "cntk/operands.h"
#include "cntk/operators/families.h"
#include "cntk/placement.h"
#include "cntk/windows.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/image/regions.h"
#include "ops/math/elementwise.h"
#include "ops/nn/convolution.h"
#include "ops/nn/pooling.h"

// The axes of `x` that stand for the images of a batch.
static int32_t leading_rank(const Operand *x, const Window *window) {
  return value_rank(x->data) - window->rank - (sample_rank(x) > window->rank);
}

// As (images, spatial..., channels). A window over the whole sample sees one channel.
static Value to_images(Builder *b, const Operand *x, const Window *window) {
  const int32_t leading = leading_rank(x, window);
  const Value y = sample_rank(x) > window->rank ? op_move_axis(b, x->data, leading, -1)
                                                : op_expand(b, x->data, -1);
  return leading == 1 ? y : op_merge_axes(b, y, 0, leading);
}

static Value from_images(Builder *b, Value images, const Operand *x, const Window *window) {
  const int32_t leading = leading_rank(x, window);
  if (leading != 1) {
    const Value image_sizes = op_sizes_of(b, images, 1, value_rank(images));
    images = op_reshape(b, images, JOIN_SIZES(b, op_sizes_of(b, x->data, 0, leading), image_sizes));
  }
  return sample_rank(x) > window->rank ? op_move_axis(b, images, -1, leading)
                                       : op_squeeze(b, images, -1);
}

// From (filters, channels, window...) to (window..., channels, filters).
static Value core_kernel(Application *a, const Window *window) {
  const Operand kernel = widen_operand(a->b, &a->operands[0], NO_AXES, window->rank + 2);
  if (sample_rank(&kernel) != window->rank + 2 || sample_rank(&a->operands[0]) <= window->rank) {
    return builder_fail(a->b, ERROR_SHAPE, "A kernel of shape %s does not fit samples of rank %d.",
                        shape_text(value_shape(a->operands[0].data)).text, window->rank + 1);
  }
  Permutation order = {.rank = window->rank + 2};
  for (int32_t i = 0; i < window->rank; i++) order.axes[i] = i + 2;
  order.axes[window->rank] = 1;
  return op_transpose(a->b, kernel.data, &order);
}

// The least size that gives one output. A double cannot overflow, whatever the file holds.
static double shortest_input(const WindowAxis *axis) {
  if (axis->padding != PADDING_EXPLICIT) return 1;
  const double extent = ((double)axis->size - 1) * (double)axis->dilation + 1;
  return extent - (double)axis->before - (double)axis->after;
}

static Value transposed_size(Application *a, Value images, const Window *window, int32_t axis) {
  Builder *b = a->b;
  const Integers stated = attr_ints(a->t, "outputShape");
  const int32_t stored_axis = window->rank - 1 - axis;
  if (stored_axis < stated.count && stated.items[stored_axis] > 0) {
    return op_integer(b, DTYPE_INT64, stated.items[stored_axis]);
  }
  const WindowAxis *along = &window->axes[axis];
  const Value later = op_binary_number(b, BINARY_SUBTRACT, op_size_of(b, images, axis + 1), 1);
  const Value span = op_multiply(b, later, op_integer(b, DTYPE_INT64, along->stride));
  return op_binary_number(b, BINARY_ADD, span, shortest_input(along));
}

static Value convolve_transposed(Application *a, Value images, Value kernel, const Window *window) {
  Builder *b = a->b;
  Value sizes[MAX_RANK];
  for (int32_t i = 0; i < window->rank; i++) sizes[i] = transposed_size(a, images, window, i);
  const Value groups = op_integer(b, DTYPE_INT64, attr_int(a->t, "groups", 1));
  sizes[window->rank] = op_multiply(b, op_size_of(b, kernel, -2), groups);
  return op_convolve_input_gradient(b, images, kernel, op_join_sizes(b, sizes, window->rank + 1),
                                    window);
}

Value apply_convolution(Application *a) {
  Builder *b = a->b;
  const Operand *x = &a->operands[1];
  const Window window = convolution_window(a, sample_rank(x) - 1);
  if (!require_axes(b, &a->operands[0], NO_AXES)) return harmless_value();
  const Value kernel = core_kernel(a, &window), images = to_images(b, x, &window);
  if (attr_bool(a->t, "transpose", false)) {
    const Value y = from_images(b, convolve_transposed(a, images, kernel, &window), x, &window);
    return a->output == PLACEMENT_OUTPUT ? place_before_window(a, 1, &window, y) : y;
  }
  if (a->output == PLACEMENT_OUTPUT) return place_after_window(a, 1, &window);
  // The core would take a kernel that slides along the channels for one that has groups.
  const int64_t groups = attr_int(a->t, "groups", 1);
  if (groups < 1 ||
      !size_compatible(size_multiply(value_size(kernel, -2), groups), value_size(images, -1))) {
    return builder_fail(b, ERROR_SHAPE, "A kernel of shape %s does not span the channels of %s.",
                        shape_text(value_shape(a->operands[0].data)).text,
                        shape_text(value_shape(x->data)).text);
  }
  return from_images(b, op_convolve(b, images, kernel, &window), x, &window);
}

// Time is the last spatial axis in stored order, and so the window's first.
Value apply_convolution_lengths(Application *a) {
  Builder *b = a->b;
  const Operand *x = &a->operands[1];
  const WindowAxis time = convolution_window(a, sample_rank(x)).axes[0];
  if (!require_axes(b, x, BATCH_AND_TIME)) return harmless_value();
  const Value room =
      op_binary_number(b, BINARY_SUBTRACT, sequence_lengths(b, x->steps), shortest_input(&time));
  const Value later = op_binary_number(b, BINARY_FLOOR_DIVIDE, room, (double)time.stride);
  return op_expand(b, op_binary_number(b, BINARY_ADD, later, 1), 1);
}

Value apply_pooling(Application *a) {
  const Operand *x = &a->operands[0];
  const Window window = pooling_window(a, x, "poolingWindowShape");
  const int64_t type = attr_size(a, "poolingType");
  if (type > 1) builder_fail(a->b, ERROR_UNSUPPORTED, "Its pooling type is not known.");
  if (a->output == PLACEMENT_OUTPUT) return place_after_window(a, 0, &window);
  if (!builder_ok(a->b) || window.rank == 0) return x->data;
  const PoolKind mean = attr_bool(a->t, "includePad", false) ? POOL_MEAN_WITH_PADDING : POOL_MEAN;
  const Value pooled =
      op_pool(a->b, to_images(a->b, x, &window), type == 0 ? POOL_MAX : mean, &window);
  return from_images(a->b, pooled, x, &window);
}

Value apply_unpooling(Application *a) {
  Builder *b = a->b;
  const Operand *pooled = &a->operands[0], *original = &a->operands[1];
  if (a->output == PLACEMENT_OUTPUT) return a->placements[1];
  const Window window = pooling_window(a, original, "unpoolingWindowShape");
  if (!require_axes(b, pooled, original->axes)) return harmless_value();
  const Value images = op_stop_gradient(b, to_images(b, original, &window));
  return from_images(b, op_pool_scatter(b, images, to_images(b, pooled, &window), true, &window),
                     original, &window);
}

Value apply_roi_pooling(Application *a) {
  Builder *b = a->b;
  const Operand *x = &a->operands[0], *regions = &a->operands[1];
  const Integers bins = attr_ints(a->t, "roiOutputShape");
  if (bins.count != 2 || sample_rank(x) != 3) {
    return builder_fail(b, ERROR_SHAPE, "It needs images with channels, and bins on two axes.");
  }
  if (attr_int(a->t, "poolingType", 0) != 0) {
    return builder_fail(b, ERROR_UNSUPPORTED, "Regions can only be pooled by their maximum.");
  }
  attr_require(a->t, "spatialScale");
  const RegionBins params = {bins.items[1], bins.items[0], attr_float(a->t, "spatialScale", 1)};
  const int32_t leading = (int32_t)x->axes;
  if (!require_axes(b, regions, x->axes)) return harmless_value();
  const Operand clean = {zero_gaps(b, regions), regions->steps, regions->axes};
  const Value corners =
      op_regroup(b, flat_samples(b, &clean), leading, leading + 1, &SHAPE(UNKNOWN, 4));
  const Value pooled = op_pool_regions(b, op_merge_axes(b, x->data, 0, leading),
                                       op_merge_axes(b, corners, 0, leading), params);
  const Value sizes =
      JOIN_SIZES(b, op_sizes_of(b, x->data, 0, leading), op_sizes_of(b, pooled, 1, 5));
  return op_reshape(b, pooled, sizes);
}
