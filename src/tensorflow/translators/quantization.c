// Numbers rounded to a few levels, put in buckets, or read as another dtype.
#include <float.h>
#include <math.h>

#include "lowering/attributes.h"
#include "ops/array/bitcast.h"
#include "ops/array/sets.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "tensorflow/translators.h"
#include "tensorflow/translators/rounding.h"

static void translate_bitcast(Translation *t) {
  if (!attr_require(t, "type")) return;
  add_output(t, op_bitcast(t->builder, t->inputs[0], attr_dtype(t, "type", DTYPE_UNKNOWN)));
}

// Integers are compared with the boundaries as float32.
static void translate_bucketize(Translation *t) {
  Builder *b = t->builder;
  const Attr *listed = attr_items(t, "boundaries", ATTR_FLOAT);
  const int64_t count = listed != NULL ? listed->count : 0;
  for (int64_t i = 1; i < count; i++) {
    if (listed->floats[i] >= listed->floats[i - 1]) continue;
    builder_fail(b, ERROR_ARGUMENT, "The boundaries must ascend.");
  }
  Tensor tensor = {0};
  builder_check(
      b, tensor_from(DTYPE_FLOAT64, &SHAPE(count), count > 0 ? listed->floats : NULL, &tensor));
  const Value boundaries = op_cast(b, op_constant(b, &tensor), DTYPE_FLOAT32);
  tensor_release(&tensor);
  Value x = t->inputs[0];
  if (dtype_is_integer(value_dtype(x))) x = op_cast(b, x, DTYPE_FLOAT32);
  const Value values = op_cast(b, op_reshape_to(b, x, &SHAPE(UNKNOWN)), DTYPE_FLOAT64);
  const Value buckets = op_search_sorted(b, op_cast(b, boundaries, DTYPE_FLOAT64), values, true);
  add_output(t, op_cast(b, op_reshape_like(b, buckets, x), DTYPE_INT32));
}

typedef struct {
  Value low, high;
} Interval;

static Value round_half_up(Builder *b, Value x) {
  return op_unary(b, UNARY_FLOOR, op_binary_number(b, BINARY_ADD, x, 0.5));
}

// The value of `rounded`, with the gradient of x, as training with quantization wants.
static Value straight_through(Builder *b, Value rounded, Value x) {
  return op_add(b, op_stop_gradient(b, rounded), op_subtract(b, x, op_stop_gradient(b, x)));
}

static double level_count(Translation *t, int64_t bits, int64_t least, int64_t most) {
  if (bits >= least && bits <= most) return ldexp(1, (int)bits);
  builder_fail(t->builder, ERROR_ARGUMENT, "`num_bits` must be from %d to %d.", (int)least,
               (int)most);
  return 2;
}

// Fake quantization ------------------------------------------------------------------------------

typedef struct {
  Interval range; // Moved a little, so that 0 is a level.
  Value step, levels_per_unit;
} Grid;

static Grid nudged_grid(Translation *t, Interval range) {
  Builder *b = t->builder;
  const double last = level_count(t, attr_int(t, "num_bits", 8), 2, 16) - 1;
  const DType dtype = value_dtype(range.low);
  const Value lowest = op_scalar(b, dtype, attr_bool(t, "narrow_range", false));
  const Value highest = op_scalar(b, dtype, last), steps = op_subtract(b, highest, lowest);
  const Value width = op_subtract(b, range.high, range.low), step = op_divide(b, width, steps);
  const Value ideal_zero = op_subtract(b, lowest, op_divide_or_zero(b, range.low, step));
  const Value zero = round_half_up(b, op_clamp(b, ideal_zero, lowest, highest));
  const Value low = op_multiply(b, op_subtract(b, lowest, zero), step);
  const Value high = op_multiply(b, op_subtract(b, highest, zero), step);
  return (Grid){{straight_through(b, low, range.low), straight_through(b, high, range.high)},
                step,
                op_divide_or_zero(b, steps, width)};
}

// From the two inputs that start at `first`, if the node has them, or else from its attributes.
static Grid grid_of(Translation *t, int32_t first) {
  Builder *b = t->builder;
  if (t->input_count > first) {
    return nudged_grid(t, (Interval){t->inputs[first], t->inputs[first + 1]});
  }
  const double low = attr_float(t, "min", -6), high = attr_float(t, "max", 6);
  if (!(low < high)) builder_fail(b, ERROR_ARGUMENT, "`min` must be below `max`.");
  return nudged_grid(
      t, (Interval){op_scalar(b, DTYPE_FLOAT32, low), op_scalar(b, DTYPE_FLOAT32, high)});
}

enum { MULTIPLIES, DIVIDES };

static void translate_fake_quant(Translation *t) {
  Builder *b = t->builder;
  const Grid grid = grid_of(t, 1);
  const Value x = op_clamp(b, t->inputs[0], grid.range.low, grid.range.high);
  const Value zero =
      round_half_up(b, op_multiply(b, op_negate(b, grid.range.low), grid.levels_per_unit));
  // Only the op with one fed range divides, which can decide the way that a half step goes.
  const Value offset = op_subtract(b, x, grid.range.low);
  const Value level = t->variant == DIVIDES
                          ? op_subtract(b, op_divide_or_zero(b, offset, grid.step), zero)
                          : multiply_add(b, offset, grid.levels_per_unit, op_negate(b, zero));
  const Value rounded = op_multiply(b, round_half_up(b, level), grid.step);
  add_output(t, straight_through(b, rounded, x));
}

static void translate_fake_quant_gradient(Translation *t) {
  Builder *b = t->builder;
  const Interval range = grid_of(t, 2).range;
  const Value gradient = t->inputs[0], x = t->inputs[1];
  // A range of no width has not been measured yet, and holds nothing back.
  const Value has_width = op_not_equal(b, range.low, range.high);
  const Value is_below = op_and(b, op_less(b, x, range.low), has_width);
  const Value is_above = op_and(b, op_greater(b, x, range.high), has_width);
  add_output(t, op_zero_where_zero(b, op_not(b, op_or(b, is_below, is_above)), gradient));
  if (t->input_count == 2) return;
  const AxisSet axes = value_rank(range.low) == 0 ? ALL_AXES : AXES_BETWEEN(0, value_rank(x)) >> 1;
  add_output(t, op_reduce(b, REDUCE_SUM, op_zero_where_zero(b, is_below, gradient), axes, false));
  add_output(t, op_reduce(b, REDUCE_SUM, op_zero_where_zero(b, is_above, gradient), axes, false));
}

// Ranges for a whole tensor, or for each index on its `axis` -------------------------------------

static Interval range_inputs(Translation *t) {
  const int32_t rank = value_rank(t->inputs[0]);
  const int64_t axis = attr_int(t, "axis", -1);
  Shape shape = {.rank = axis == -1 ? 0 : rank - resolve_axis(t, axis, rank)};
  for (int32_t i = 0; i < shape.rank; i++) shape.dims[i] = i == 0 ? UNKNOWN : 1;
  const Value low = op_reshape_to(t->builder, t->inputs[1], &shape);
  return (Interval){low, op_reshape_to(t->builder, t->inputs[2], &shape)};
}

static Interval measured_range(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[0];
  const int64_t axis = attr_int(t, "axis", -1);
  const AxisSet axes = axis == -1 ? ALL_AXES : ~AXIS_BIT(resolve_axis(t, axis, value_rank(x)));
  const Value low = op_reduce(b, REDUCE_MINIMUM, x, axes, true);
  return (Interval){low, op_reduce(b, REDUCE_MAXIMUM, x, axes, true)};
}

// Levels for each unit, if that level is to stand for that bound. One of the other sign cannot.
static Value side_scale(Builder *b, Value level, Value bound) {
  const Value is_usable = op_binary_number(b, BINARY_GREATER, op_multiply(b, level, bound), 0);
  const Value unlimited = op_scalar(b, value_dtype(bound), FLT_MAX);
  return op_select(b, is_usable, op_divide(b, level, bound), unlimited);
}

static void translate_quantize_and_dequantize(Translation *t) {
  Builder *b = t->builder;
  const bool has_bits_input = t->input_count > 3, is_signed = attr_bool(t, "signed_input", true);
  const int64_t bits = has_bits_input ? integer_input(t, 3) : attr_int(t, "num_bits", 8);
  const double count = level_count(t, bits, 1, is_signed ? 61 : 62);
  const bool is_narrow = attr_bool(t, "narrow_range", false);
  const bool is_given = attr_bool(t, "range_given", has_bits_input);
  const Interval range = is_given ? range_inputs(t) : measured_range(t);
  const DType dtype = value_dtype(t->inputs[0]);
  const Value lowest = op_scalar(b, dtype, is_signed ? is_narrow - count / 2 : 0);
  const Value highest = op_scalar(b, dtype, (is_signed ? count / 2 : count) - 1);

  const Value low_scale = side_scale(b, lowest, range.low);
  const Value high_scale = side_scale(b, highest, range.high);
  const Value fits_low = op_less(b, low_scale, high_scale);
  const Value step =
      op_select(b, fits_low, op_divide(b, range.low, lowest), op_divide(b, range.high, highest));
  const Value low = op_select(b, fits_low, range.low, op_multiply(b, lowest, step));
  const Value high = op_select(b, fits_low, op_multiply(b, highest, step), range.high);
  const Value x = is_given ? op_clamp(b, t->inputs[0], low, high) : t->inputs[0];
  const Value level = op_multiply(b, x, op_minimum(b, low_scale, high_scale));
  const bool rounds_up = attr_choice(t, "round_mode", "HALF_TO_EVEN HALF_UP", 0) == 1;
  const Value whole = rounds_up ? round_half_up(b, level) : op_unary(b, UNARY_ROUND, level);
  add_output(t, straight_through(b, op_multiply(b, whole, step), x));
}

typedef enum { MODE_MIN_COMBINED, MODE_MIN_FIRST, MODE_SCALED } QuantizedMode;

static void translate_dequantize(Translation *t) {
  Builder *b = t->builder;
  const DType dtype = value_dtype(t->inputs[0]);
  builder_check(b, require_indices(value_type(t->inputs[0]), "Quantized numbers"));
  const QuantizedMode mode =
      (QuantizedMode)attr_choice(t, "mode", "MIN_COMBINED MIN_FIRST SCALED", 0);
  const double steps = ldexp(1, 8 * (int)dtype_size(dtype)) - 1;
  const double lowest = dtype_is_unsigned(dtype) ? 0 : -(steps + 1) / 2;
  const bool is_narrow = attr_bool(t, "narrow_range", false);
  const Interval range = range_inputs(t);
  Value x = op_cast(b, t->inputs[0], DTYPE_FLOAT32);
  if (mode == MODE_SCALED) {
    Value step = op_binary_number(b, BINARY_DIVIDE, range.high, lowest + steps);
    if (lowest < 0) {
      step = op_maximum(b, step, op_binary_number(b, BINARY_DIVIDE, range.low, lowest + is_narrow));
    }
    x = op_multiply(b, x, step);
  } else {
    const Value step =
        op_binary_number(b, BINARY_DIVIDE, op_subtract(b, range.high, range.low), steps);
    Value low = range.low;
    if (mode == MODE_MIN_FIRST) {
      const Value levels = round_half_up(b, op_divide(b, op_abs(b, low), step));
      const Value snapped =
          op_multiply(b, op_multiply(b, op_unary(b, UNARY_SIGN, low), levels), step);
      low = op_select(b, op_equal(b, low, range.high), low, snapped);
    }
    x = op_add(b, op_multiply(b, op_binary_number(b, BINARY_SUBTRACT, x, lowest), step), low);
  }
  add_output(t, op_cast(b, x, attr_dtype(t, "dtype", DTYPE_FLOAT32)));
}

#define RANGE_GRADIENTS .outputs = "backprops_wrt_input backprop_wrt_min backprop_wrt_max"

static const Translator TRANSLATORS[] = {
    {"Bitcast", translate_bitcast, 1, .outputs = "output:type"},
    {"Bucketize", translate_bucketize, 1, .outputs = "output:int32"},
    {"FakeQuantWithMinMaxArgs", translate_fake_quant, .least_inputs = 1},
    {"FakeQuantWithMinMaxVars", translate_fake_quant, 3, .variant = DIVIDES},
    {"FakeQuantWithMinMaxVarsPerChannel", translate_fake_quant, .least_inputs = 3},
    {"FakeQuantWithMinMaxArgsGradient", translate_fake_quant_gradient, .least_inputs = 2},
    {"FakeQuantWithMinMaxVarsGradient", translate_fake_quant_gradient, 4, RANGE_GRADIENTS},
    {"FakeQuantWithMinMaxVarsPerChannelGradient", translate_fake_quant_gradient, 4,
     RANGE_GRADIENTS},
    {"QuantizeAndDequantizeV2", translate_quantize_and_dequantize, .least_inputs = 3},
    {"QuantizeAndDequantizeV3", translate_quantize_and_dequantize, .least_inputs = 4},
    {"QuantizeAndDequantizeV4", translate_quantize_and_dequantize, .least_inputs = 3},
    {"Dequantize", translate_dequantize, 3, .outputs = "output:dtype=float32"},
};

DEFINE_FAMILY(quantization, TRANSLATORS);
