// Batch normalization and local response normalization, and their gradients.
#include "ops/nn/normalization.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "tensorflow/translators.h"
#include "tensorflow/translators/layers.h"

typedef enum { FIVE_OUTPUTS, SIX_OUTPUTS } BatchNormForm;

// The tensor that is normalized, widened, and the axes that its statistics are taken over.
typedef struct {
  Value x;
  bool channels_first;
  AxisSet axes;
} BatchNormInput;

static BatchNormInput read_input(Translation *t, Value x) {
  const bool channels_first = has_channels_first(t);
  const int32_t axis = resolve_axis(t, channels_first ? 1 : -1, value_rank(x));
  return (BatchNormInput){op_widen(t->builder, x), channels_first, ~AXIS_BIT(axis)};
}

static Value per_channel(Builder *b, const BatchNormInput *batch, Value vector) {
  return along_channels(b, op_widen(b, vector), batch->x, batch->channels_first);
}

static Value standardized(Builder *b, const BatchNormInput *batch, Moments moments, double epsilon,
                          Value scale, Value offset) {
  moments.mean = per_channel(b, batch, moments.mean);
  moments.variance = per_channel(b, batch, moments.variance);
  scale = per_channel(b, batch, scale);
  return op_standardize(b, batch->x, moments, epsilon, scale, per_channel(b, batch, offset));
}

// The number of elements in each channel.
static Value sample_size(Builder *b, const BatchNormInput *batch) {
  Value size = op_integer(b, DTYPE_INT64, 1);
  for (int32_t axis = 0; axis < value_rank(batch->x); axis++) {
    if (batch->axes & AXIS_BIT(axis)) size = op_multiply(b, size, op_size_of(b, batch->x, axis));
  }
  return op_cast(b, size, value_dtype(batch->x));
}

static Value moving_average(Builder *b, Value old, Value latest, double weight) {
  if (weight == 1) return latest; // The old one may then be empty.
  const Value kept = op_binary_number(b, BINARY_MULTIPLY, old, 1 - weight);
  return op_add(b, kept, op_binary_number(b, BINARY_MULTIPLY, latest, weight));
}

static Moments updated_moments(Translation *t, const BatchNormInput *batch, Moments seen) {
  Builder *b = t->builder;
  const double weight = attr_float(t, "exponential_avg_factor", 1);
  const Value size = sample_size(b, batch);
  const Value freedom =
      op_binary_number(b, BINARY_MAXIMUM, op_binary_number(b, BINARY_SUBTRACT, size, 1), 1);
  const Value unbiased = op_multiply(b, seen.variance, op_divide(b, size, freedom));
  return (Moments){moving_average(b, t->inputs[3], seen.mean, weight),
                   moving_average(b, t->inputs[4], unbiased, weight)};
}

static void translate_batch_norm(Translation *t) {
  Builder *b = t->builder;
  const BatchNormInput batch = read_input(t, t->inputs[0]);
  const bool is_training = attr_bool(t, "is_training", true);
  const Moments used = is_training ? op_moments(b, batch.x, batch.axes, false)
                                   : (Moments){t->inputs[3], t->inputs[4]};
  const Moments updated = is_training ? updated_moments(t, &batch, used) : used;
  const Value y =
      standardized(b, &batch, used, attr_float(t, "epsilon", 1e-4), t->inputs[1], t->inputs[2]);
  add_output(t, op_cast(b, y, value_dtype(t->inputs[0])));
  add_output(t, updated.mean);
  add_output(t, updated.variance);
  add_output(t, used.mean);
  add_output(t, used.variance);
  if (t->variant == SIX_OUTPUTS) add_output(t, op_zero(b, value_dtype(t->inputs[1])));
}

// The gradients of a normalization whose moments are held fixed.
typedef struct {
  Value dy, normalized, spread, factor;
  Value scale, offset;
} FixedGradients;

static FixedGradients fixed_gradients(Builder *b, const BatchNormInput *batch, Value dy,
                                      Moments moments, double epsilon, Value scale) {
  FixedGradients g = {.dy = op_widen(b, dy)};
  g.spread = op_rsqrt(b, op_binary_number(b, BINARY_ADD, op_widen(b, moments.variance), epsilon));
  g.factor = op_multiply(b, g.spread, op_widen(b, scale));
  const Value centered = op_subtract(b, batch->x, per_channel(b, batch, moments.mean));
  g.normalized = op_multiply(b, centered, per_channel(b, batch, g.spread));
  g.scale = op_reduce(b, REDUCE_SUM, op_multiply(b, g.dy, g.normalized), batch->axes, false);
  g.offset = op_reduce(b, REDUCE_SUM, g.dy, batch->axes, false);
  return g;
}

static void translate_batch_norm_gradient(Translation *t) {
  Builder *b = t->builder;
  const BatchNormInput batch = read_input(t, t->inputs[1]);
  const FixedGradients g =
      fixed_gradients(b, &batch, t->inputs[0], (Moments){t->inputs[3], t->inputs[4]},
                      attr_float(t, "epsilon", 1e-4), t->inputs[2]);
  Value dx = g.dy;
  if (attr_bool(t, "is_training", true)) {
    const Value size = sample_size(b, &batch);
    dx = op_subtract(b, dx, per_channel(b, &batch, op_divide(b, g.offset, size)));
    const Value slope = per_channel(b, &batch, op_divide(b, g.scale, size));
    dx = op_subtract(b, dx, op_multiply(b, g.normalized, slope));
  }
  dx = op_multiply(b, dx, per_channel(b, &batch, g.factor));
  add_output(t, op_cast(b, dx, value_dtype(t->inputs[0])));
  add_output(t, g.scale);
  add_output(t, g.offset);
  const Value empty = op_zeros(b, value_dtype(g.scale), op_shape_constant(b, &SHAPE(0)));
  add_output(t, empty);
  add_output(t, empty);
}

static Value global_scale(Translation *t, Value gamma) {
  if (attr_bool(t, "scale_after_normalization", false)) return gamma;
  return op_broadcast_like(t->builder, op_scalar(t->builder, value_dtype(gamma), 1), t->inputs[1]);
}

static void translate_global_norm(Translation *t) {
  const BatchNormInput batch = read_input(t, t->inputs[0]);
  const Value y = standardized(t->builder, &batch, (Moments){t->inputs[1], t->inputs[2]},
                               attr_float(t, "variance_epsilon", 0), global_scale(t, t->inputs[4]),
                               t->inputs[3]);
  add_output(t, op_cast(t->builder, y, value_dtype(t->inputs[0])));
}

static void translate_global_norm_gradient(Translation *t) {
  Builder *b = t->builder;
  const BatchNormInput batch = read_input(t, t->inputs[0]);
  const FixedGradients g =
      fixed_gradients(b, &batch, t->inputs[4], (Moments){t->inputs[1], t->inputs[2]},
                      attr_float(t, "variance_epsilon", 0), global_scale(t, t->inputs[3]));
  const Value slope =
      op_binary_number(b, BINARY_MULTIPLY, op_multiply(b, g.factor, g.spread), -0.5);
  Value results[5];
  results[0] = op_multiply(b, g.dy, g.factor);
  results[1] = op_negate(b, op_multiply(b, g.offset, g.factor));
  results[2] = op_multiply(b, g.scale, slope);
  results[3] = g.offset;
  results[4] =
      attr_bool(t, "scale_after_normalization", false) ? g.scale : op_zeros_like(b, g.scale);
  for (size_t i = 0; i < COUNT_OF(results); i++) {
    add_output(t, op_cast(b, results[i], value_dtype(t->inputs[0])));
  }
}

static void translate_local_response(Translation *t) {
  Builder *b = t->builder;
  const LocalResponse response = {attr_int(t, "depth_radius", 5), attr_float(t, "bias", 1),
                                  attr_float(t, "alpha", 1), attr_float(t, "beta", 0.5)};
  Value wide[3];
  for (int32_t i = 0; i < t->input_count; i++) wide[i] = op_widen(b, t->inputs[i]);
  const Value result = t->input_count == 1
                           ? op_local_response(b, wide[0], &response)
                           : op_local_response_gradient(b, wide[0], wide[1], wide[2], &response);
  add_output(t, op_cast(b, result, value_dtype(t->inputs[0])));
}

#define STATISTICS "y batch_mean:@1 batch_variance:@1 reserve_space_1:@1 reserve_space_2:@1"
#define BATCH_NORM(form) translate_batch_norm, 5, form, .hints = "exponential_avg_factor"
#define GRADIENTS "x_backprop scale_backprop:@2 offset_backprop:@2 "

static const Translator TRANSLATORS[] = {
    {"FusedBatchNorm", BATCH_NORM(FIVE_OUTPUTS), .outputs = STATISTICS},
    {"FusedBatchNormV2", BATCH_NORM(FIVE_OUTPUTS), .outputs = STATISTICS},
    {"FusedBatchNormV3", BATCH_NORM(SIX_OUTPUTS), .outputs = STATISTICS " reserve_space_3:@1"},
    {"FusedBatchNormGrad", translate_batch_norm_gradient, 5,
     .outputs = GRADIENTS "reserve_space_3:@2 reserve_space_4:@2"},
    {"FusedBatchNormGradV2", translate_batch_norm_gradient, 5,
     .outputs = GRADIENTS "reserve_space_3:@2 reserve_space_4:@2"},
    {"FusedBatchNormGradV3", translate_batch_norm_gradient, 6,
     .outputs = GRADIENTS "reserve_space_4:@2 reserve_space_5:@2"},
    {"BatchNormWithGlobalNormalization", translate_global_norm, .least_inputs = 5},
    {"BatchNormWithGlobalNormalizationGrad", translate_global_norm_gradient, 5,
     .outputs = "dx dm dv db dg"},
    {"LRN", translate_local_response, .least_inputs = 1},
    {"LRNGrad", translate_local_response, .least_inputs = 3},
};

DEFINE_FAMILY(normalization, TRANSLATORS);
