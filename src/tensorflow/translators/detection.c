// Choosing among the boxes that an object detector proposes, and drawing them.
#include <math.h>

#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/control/control.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/image/drawing.h"
#include "ops/image/suppression.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "tensorflow/translators.h"

// Each version adds an input.
static Value input_or(Translation *t, int32_t input, double fallback) {
  return input < t->input_count ? t->inputs[input] : op_scalar(t->builder, DTYPE_FLOAT32, fallback);
}

// Adds `filler` at the end of a vector, up to that size.
static Value pad_to(Builder *b, Value x, Value size, double filler) {
  const Slice start = block_slice(b, op_shape_constant(b, &SHAPE(0)), op_shape_of(b, x));
  return op_slice_update(b, op_broadcast_to(b, op_scalar(b, value_dtype(x), filler), size), &start,
                         x);
}

enum { INDICES_ONLY, FROM_OVERLAPS, WITH_COUNT, WITH_SCORES };

static void translate_suppression(Translation *t) {
  Builder *b = t->builder;
  const Value most = t->inputs[2];
  const Selection selected = op_suppress(
      b, &(Suppression){t->inputs[0], t->inputs[1], most,
                        input_or(t, 3, attr_float(t, "iou_threshold", 0.5)),
                        input_or(t, 4, -INFINITY), input_or(t, 5, 0), t->variant == FROM_OVERLAPS});
  const bool pads = attr_bool(t, "pad_to_max_output_size", false);
  const Value indices = op_cast(b, selected.indices, DTYPE_INT32);
  const Value scores = op_cast(b, selected.values, value_dtype(t->inputs[1]));
  add_output(t, pads ? pad_to(b, indices, most, 0) : indices);
  if (t->variant == WITH_SCORES) add_output(t, pads ? pad_to(b, scores, most, 0) : scores);
  if (t->variant >= WITH_COUNT) add_output(t, op_cast(b, op_size_of(b, indices, 0), DTYPE_INT32));
}

// A loop over the classes of all images. Its boxes and scores have a row for each of those.
enum { ROW, FOUND_INDICES, FOUND_SCORES, CARRIED_COUNT };

static void has_rows_left(Builder *b, const Value *carried, Value *results, const void *context) {
  results[0] = op_less(b, carried[ROW], op_size_of(b, ((const Suppression *)context)->scores, 0));
}

static void suppress_row(Builder *b, const Value *carried, Value *results, const void *context) {
  Suppression one = *(const Suppression *)context;
  const Value row = carried[ROW];
  const Value sharers = op_divide(b, op_size_of(b, one.scores, 0), op_size_of(b, one.boxes, 0));
  one.boxes = op_gather(b, one.boxes, op_divide(b, row, sharers), (Indexing){0});
  one.scores = op_gather(b, one.scores, row, (Indexing){0});
  const Selection found = op_suppress(b, &one);
  results[ROW] = op_binary_number(b, BINARY_ADD, row, 1);
  results[FOUND_INDICES] =
      op_scatter(b, carried[FOUND_INDICES], row, pad_to(b, found.indices, one.most, 0),
                 (Indexing){0}, SCATTER_UPDATE);
  results[FOUND_SCORES] =
      op_scatter(b, carried[FOUND_SCORES], row, pad_to(b, found.values, one.most, -INFINITY),
                 (Indexing){0}, SCATTER_UPDATE);
}

// For each image, `most` results of each class in turn. Those that were not found score -Inf.
static Selection suppress_each_class(Translation *t, Value boxes, Value scores, Value most) {
  Builder *b = t->builder;
  const Suppression rows = {op_merge_axes(b, op_swap_axes(b, boxes, 1, 2), 0, 2),
                            op_merge_axes(b, op_swap_axes(b, scores, 1, 2), 0, 2),
                            most,
                            t->inputs[4],
                            t->inputs[5],
                            op_zero(b, DTYPE_FLOAT32),
                            false};
  const Value sizes = JOIN_SIZES(b, op_size_of(b, rows.scores, 0), most);
  const Value initial[] = {op_zero(b, DTYPE_INT64), op_zeros(b, DTYPE_INT64, sizes),
                           op_zeros(b, DTYPE_FLOAT32, sizes)};
  Value found[CARRIED_COUNT];
  op_loop(b, (Body){has_rows_left, &rows}, (Body){suppress_row, &rows}, initial, found,
          CARRIED_COUNT);
  const Value by_image =
      JOIN_SIZES(b, op_size_of(b, scores, 0), op_multiply(b, op_size_of(b, scores, 2), most));
  return (Selection){op_reshape(b, found[FOUND_SCORES], by_image),
                     op_reshape(b, found[FOUND_INDICES], by_image)};
}

// The `count` best of each row, which first gets as many more that were not found.
static Selection best_found(Builder *b, Value scores, Value count) {
  const Value absent = op_broadcast_to(b, op_scalar(b, DTYPE_FLOAT32, -INFINITY),
                                       JOIN_SIZES(b, op_size_of(b, scores, 0), count));
  return op_top_k(b, op_concat(b, (const Value[]){scores, absent}, 2, 1), count);
}

static void translate_combined_suppression(Translation *t) {
  Builder *b = t->builder;
  const Value boxes = op_ensure_shape(b, t->inputs[0], &SHAPE(UNKNOWN, UNKNOWN, UNKNOWN, 4));
  const Value scores = op_ensure_shape(b, t->inputs[1], &SHAPE(UNKNOWN, UNKNOWN, UNKNOWN));
  const Value most = op_cast(b, t->inputs[2], DTYPE_INT64), zero = op_zero(b, DTYPE_FLOAT32);
  Value count = op_cast(b, t->inputs[3], DTYPE_INT64);
  if (attr_bool(t, "pad_per_class", false)) {
    count = op_minimum(b, count, op_multiply(b, most, op_size_of(b, scores, 2)));
  }
  const Selection found = suppress_each_class(t, boxes, scores, most),
                  best = best_found(b, found.values, count);
  const Value is_found = op_binary_number(b, BINARY_GREATER, best.values, -INFINITY);
  const Value classes = op_divide(b, best.indices, most);
  const Value coordinates[] = {
      op_gather(b, found.indices, best.indices,
                (Indexing){.axis = 1, .batch_rank = 1, .is_lenient = true}),
      op_binary(b, BINARY_MODULO, classes, op_size_of(b, boxes, 2))};
  Value chosen =
      op_gather(b, boxes, op_stack(b, coordinates, 2, -1),
                (Indexing){.axis = 1, .batch_rank = 1, .has_tuples = true, .is_lenient = true});
  if (attr_bool(t, "clip_boxes", true)) chosen = op_clamp_numbers(b, chosen, 0, 1);
  add_output(t, op_select(b, op_expand(b, is_found, -1), chosen, zero));
  add_output(t, op_select(b, is_found, best.values, zero));
  add_output(t, op_select(b, is_found, op_cast(b, classes, DTYPE_FLOAT32), zero));
  add_output(t, op_reduce_axis(b, REDUCE_SUM, op_cast(b, is_found, DTYPE_INT32), 1, false));
}

static void translate_draw_boxes(Translation *t) {
  Builder *b = t->builder;
  const Value colors = t->input_count > 2
                           ? t->inputs[2]
                           : op_zeros(b, DTYPE_FLOAT32, op_shape_constant(b, &SHAPE(0, 4)));
  add_output(t, op_stop_gradient(b, op_draw_boxes(b, t->inputs[0], t->inputs[1], colors)));
}

#define SELECTED "selected_indices:int32"

static const Translator TRANSLATORS[] = {
    {"NonMaxSuppression", translate_suppression, 3, INDICES_ONLY, .outputs = SELECTED},
    {"NonMaxSuppressionV2", translate_suppression, 4, INDICES_ONLY, .outputs = SELECTED},
    {"NonMaxSuppressionV3", translate_suppression, 5, INDICES_ONLY, .outputs = SELECTED},
    {"NonMaxSuppressionV4", translate_suppression, 5, WITH_COUNT,
     .outputs = SELECTED " valid_outputs:int32"},
    {"NonMaxSuppressionV5", translate_suppression, 6, WITH_SCORES,
     .outputs = SELECTED " selected_scores valid_outputs:int32"},
    {"NonMaxSuppressionWithOverlaps", translate_suppression, 5, FROM_OVERLAPS, .outputs = SELECTED},
    {"CombinedNonMaxSuppression", translate_combined_suppression, 6,
     .outputs = "nmsed_boxes nmsed_scores nmsed_classes valid_detections:int32"},
    {"DrawBoundingBoxes", translate_draw_boxes, .least_inputs = 2},
    {"DrawBoundingBoxesV2", translate_draw_boxes, .least_inputs = 3},
};

DEFINE_FAMILY(detection, TRANSLATORS);
