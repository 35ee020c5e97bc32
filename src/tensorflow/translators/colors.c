// Color spaces and adjustments. Channels are the last axis, and hue runs from 0 to 1.
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "tensorflow/translators.h"

enum { RED, GREEN, BLUE, CHANNEL_COUNT };
enum { HUE, SATURATION, BRIGHTNESS };

static void split_channels(Builder *b, Value x, Value channels[CHANNEL_COUNT]) {
  op_split_sizes(b, op_widen(b, x), -1, op_shape_constant(b, &SHAPE(1, 1, 1)), channels,
                 CHANNEL_COUNT);
}

static Value zero_unless_positive(Builder *b, Value test, Value x) {
  return op_select(b, op_binary_number(b, BINARY_GREATER, test, 0), x, op_zero(b, value_dtype(x)));
}

// The hue, in sixths of the circle, if this channel is the brightest.
static Value hue_near(Builder *b, const Value rgb[CHANNEL_COUNT], int32_t channel, Value range) {
  const Value lean =
      op_subtract(b, rgb[(channel + 1) % CHANNEL_COUNT], rgb[(channel + 2) % CHANNEL_COUNT]);
  return op_binary_number(b, BINARY_ADD, op_divide(b, lean, range), 2.0 * channel);
}

static void to_hsv(Builder *b, Value x, Value hsv[CHANNEL_COUNT]) {
  Value rgb[CHANNEL_COUNT];
  split_channels(b, x, rgb);
  const Value most = op_maximum(b, rgb[RED], op_maximum(b, rgb[GREEN], rgb[BLUE]));
  const Value range =
      op_subtract(b, most, op_minimum(b, rgb[RED], op_minimum(b, rgb[GREEN], rgb[BLUE])));
  Value hue = hue_near(b, rgb, BLUE, range);
  for (int32_t i = GREEN; i >= RED; i--) {
    hue = op_select(b, op_equal(b, rgb[i], most), hue_near(b, rgb, i, range), hue);
  }
  hue = op_binary_number(b, BINARY_MODULO, op_binary_number(b, BINARY_DIVIDE, hue, 6), 1);
  hsv[HUE] = zero_unless_positive(b, range, hue);
  hsv[SATURATION] = zero_unless_positive(b, most, op_divide(b, range, most));
  hsv[BRIGHTNESS] = most;
}

// How far each channel is below the brightest, as a share of the range between them.
static Value shortfalls(Builder *b, Value hue) {
  const DType dtype = value_dtype(hue);
  const Value centres = op_integers(b, dtype, (const int64_t[]){3, 2, 4}, CHANNEL_COUNT);
  const Value signs = op_integers(b, dtype, (const int64_t[]){-1, 1, 1}, CHANNEL_COUNT);
  const Value offsets = op_integers(b, dtype, (const int64_t[]){2, -1, -1}, CHANNEL_COUNT);
  const Value distances =
      op_abs(b, op_subtract(b, op_binary_number(b, BINARY_MULTIPLY, hue, 6), centres));
  return op_clamp_numbers(b, op_add(b, op_multiply(b, distances, signs), offsets), 0, 1);
}

static void add_rgb(Translation *t, Value hue, Value range, Value most) {
  Builder *b = t->builder;
  const Value rgb = op_subtract(b, most, op_multiply(b, range, shortfalls(b, hue)));
  add_output(t, op_cast(b, rgb, value_dtype(t->inputs[0])));
}

static void add_rgb_of_hsv(Translation *t, const Value hsv[CHANNEL_COUNT]) {
  add_rgb(t, hsv[HUE], op_multiply(t->builder, hsv[SATURATION], hsv[BRIGHTNESS]), hsv[BRIGHTNESS]);
}

static void translate_rgb_to_hsv(Translation *t) {
  Builder *b = t->builder;
  Value hsv[CHANNEL_COUNT];
  to_hsv(b, t->inputs[0], hsv);
  add_output(t, op_cast(b, op_concat(b, hsv, CHANNEL_COUNT, -1), value_dtype(t->inputs[0])));
}

static void translate_hsv_to_rgb(Translation *t) {
  Value hsv[CHANNEL_COUNT];
  split_channels(t->builder, t->inputs[0], hsv);
  add_rgb_of_hsv(t, hsv);
}

// It keeps the range of the channels, even where they are negative and have no saturation.
static void translate_adjust_hue(Translation *t) {
  Builder *b = t->builder;
  Value hsv[CHANNEL_COUNT];
  to_hsv(b, t->inputs[0], hsv);
  const Value least = op_reduce_axis(b, REDUCE_MINIMUM, op_widen(b, t->inputs[0]), -1, true);
  const Value hue = op_binary_number(b, BINARY_MODULO, op_add(b, hsv[HUE], t->inputs[1]), 1);
  add_rgb(t, hue, op_subtract(b, hsv[BRIGHTNESS], least), hsv[BRIGHTNESS]);
}

static void translate_adjust_saturation(Translation *t) {
  Builder *b = t->builder;
  Value hsv[CHANNEL_COUNT];
  to_hsv(b, t->inputs[0], hsv);
  hsv[SATURATION] = op_clamp_numbers(b, op_multiply(b, hsv[SATURATION], t->inputs[1]), 0, 1);
  add_rgb_of_hsv(t, hsv);
}

// The first version also clamps, and gives float32.
static void translate_adjust_contrast(Translation *t) {
  Builder *b = t->builder;
  const Value x = op_cast(b, t->inputs[0], DTYPE_FLOAT32);
  const int32_t height = resolve_axis(t, -3, value_rank(x));
  const Value mean = op_reduce(b, REDUCE_MEAN, x, AXES_BETWEEN(height, height + 2), true);
  const Value y = op_add(b, op_multiply(b, op_subtract(b, x, mean), t->inputs[1]), mean);
  add_output(t, t->input_count > 2 ? op_clamp(b, y, t->inputs[2], t->inputs[3])
                                   : op_cast(b, y, value_dtype(t->inputs[0])));
}

static const Translator TRANSLATORS[] = {
    {"RGBToHSV", translate_rgb_to_hsv, .least_inputs = 1},
    {"HSVToRGB", translate_hsv_to_rgb, .least_inputs = 1},
    {"AdjustHue", translate_adjust_hue, .least_inputs = 2},
    {"AdjustSaturation", translate_adjust_saturation, .least_inputs = 2},
    {"AdjustContrast", translate_adjust_contrast, 4, .outputs = "output:float32"},
    {"AdjustContrastv2", translate_adjust_contrast, .least_inputs = 2},
};

DEFINE_FAMILY(colors, TRANSLATORS);
