// Reductions, running totals, isotonic regression and ranges.
#include "lowering/attributes.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/isotonic.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "tensorflow/translators.h"

static Value reduce_as_asked(Translation *t, ReduceKind kind, Value x) {
  const Integers listed = integers_input(t, 1);
  AxisSet axes = 0;
  for (int64_t i = 0; i < listed.count; i++) {
    axes |= AXIS_BIT(resolve_axis(t, listed.items[i], value_rank(x)));
  }
  return op_reduce(t->builder, kind, x, axes, attr_bool(t, "keep_dims", false));
}

static void translate_reduction(Translation *t) {
  add_output(t, reduce_as_asked(t, (ReduceKind)t->variant, t->inputs[0]));
}

static void translate_euclidean_norm(Translation *t) {
  Builder *b = t->builder;
  const Value x = op_widen(b, t->inputs[0]);
  Value sum = reduce_as_asked(t, REDUCE_SUM, op_multiply(b, x, op_conjugate(b, x)));
  if (dtype_is_integer(value_dtype(sum))) sum = op_cast(b, sum, DTYPE_FLOAT64);
  add_output(t, op_cast(b, op_sqrt(b, sum), value_dtype(t->inputs[0])));
}

static void translate_arg_extreme(Translation *t) {
  Builder *b = t->builder;
  const int32_t axis = resolve_axis(t, integer_input(t, 1), value_rank(t->inputs[0]));
  const Value indices = op_reduce(b, (ReduceKind)t->variant, t->inputs[0], AXIS_BIT(axis), false);
  add_output(t, op_cast(b, indices, attr_dtype(t, "output_type", DTYPE_INT64)));
}

static void translate_scan(Translation *t) {
  const ScanParams params = {.kind = (ScanKind)t->variant,
                             .axis = resolve_axis(t, integer_input(t, 1), value_rank(t->inputs[0])),
                             .is_exclusive = attr_bool(t, "exclusive", false),
                             .is_reversed = attr_bool(t, "reverse", false)};
  add_output(t, op_scan(t->builder, t->inputs[0], params));
}

// Old graphs give vectors of one element.
static Value scalar_input(Translation *t, int32_t input) {
  const Value x = t->inputs[input];
  const bool is_boxed = value_rank(x) == 1 && value_size(x, 0) == 1;
  return is_boxed ? op_reduce_all(t->builder, REDUCE_SUM, x) : x;
}

static void translate_range(Translation *t) {
  const Value start = scalar_input(t, 0), limit = scalar_input(t, 1);
  add_output(t, op_range(t->builder, start, limit, scalar_input(t, 2)));
}

static void translate_lin_space(Translation *t) {
  Builder *b = t->builder;
  const Value start = t->inputs[0], stop = t->inputs[1];
  const DType dtype = value_dtype(start);
  builder_check(b, require_rank(value_type(start), 0, "The start"));
  builder_check(b, require_rank(value_type(stop), 0, "The end"));
  const Value count =
      op_require(b, t->inputs[2], op_binary_number(b, BINARY_GREATER, t->inputs[2], 0),
                 "The number of points must be positive.");
  const Value gaps =
      op_binary_number(b, BINARY_MAXIMUM, op_binary_number(b, BINARY_SUBTRACT, count, 1), 1);
  const Value step = op_divide(b, op_subtract(b, stop, start), op_cast(b, gaps, dtype));
  const Value indices = op_iota(b, count);
  const Value points = op_add(b, start, op_multiply(b, step, op_cast(b, indices, dtype)));
  add_output(t, op_select(b, op_equal(b, indices, gaps), stop, points));
}

// A scalar counts as a row of one.
static void translate_isotonic_regression(Translation *t) {
  Builder *b = t->builder;
  const Value x = op_cast(b, t->inputs[0], attr_dtype(t, "output_dtype", DTYPE_FLOAT32));
  const bool is_scalar = value_rank(x) == 0;
  const IsotonicFit fit = op_isotonic(b, is_scalar ? op_expand(b, x, 0) : x);
  add_output(t, is_scalar ? x : fit.fitted);
  add_output(t, is_scalar ? op_squeeze(b, fit.segments, 0) : fit.segments);
}

static const Translator TRANSLATORS[] = {
    {"Sum", translate_reduction, 2, .variant = REDUCE_SUM},
    {"Mean", translate_reduction, 2, .variant = REDUCE_MEAN},
    {"Prod", translate_reduction, 2, .variant = REDUCE_PRODUCT},
    {"Max", translate_reduction, 2, .variant = REDUCE_MAXIMUM},
    {"Min", translate_reduction, 2, .variant = REDUCE_MINIMUM},
    {"All", translate_reduction, 2, .variant = REDUCE_ALL},
    {"Any", translate_reduction, 2, .variant = REDUCE_ANY},
    {"EuclideanNorm", translate_euclidean_norm, .least_inputs = 2},
    {"ArgMax", translate_arg_extreme, 2, REDUCE_ARG_MAXIMUM, .outputs = "output:output_type=int64"},
    {"ArgMin", translate_arg_extreme, 2, REDUCE_ARG_MINIMUM, .outputs = "output:output_type=int64"},
    {"Cumsum", translate_scan, 2, .variant = SCAN_SUM},
    {"Cumprod", translate_scan, 2, .variant = SCAN_PRODUCT},
    {"CumulativeLogsumexp", translate_scan, 2, .variant = SCAN_LOG_SUM_EXP},
    {"IsotonicRegression", translate_isotonic_regression, 1,
     .outputs = "output:output_dtype=float32 segments:int32"},
    {"Range", translate_range, 3, .flags = TRANSLATES_ANY_RANK},
    {"LinSpace", translate_lin_space, .least_inputs = 3},
};

DEFINE_FAMILY(reductions, TRANSLATORS);
