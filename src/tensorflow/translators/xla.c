// The few ops that only XLA runs, and that models for serving have all the same.
#include "lowering/attributes.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "tensorflow/translators.h"

// An input with a number for each axis of input 0.
static Value per_axis_input(Translation *t, int32_t input) {
  const Shape shape = SHAPE(value_rank(t->inputs[0]));
  return op_cast(t->builder, op_ensure_shape(t->builder, t->inputs[input], &shape), DTYPE_INT64);
}

// A block that would stick out of input 0 is moved until it fits.
static Slice fitted_block(Translation *t, Value begin, Value sizes) {
  Builder *b = t->builder;
  const Value last = op_subtract(b, op_shape_of(b, t->inputs[0]), sizes);
  return block_slice(b, op_clamp(b, begin, op_zero(b, DTYPE_INT64), last), sizes);
}

static void translate_slice(Translation *t) {
  const Slice block = fitted_block(t, per_axis_input(t, 1), per_axis_input(t, 2));
  add_output(t, op_slice(t->builder, t->inputs[0], &block));
}

static void translate_update_slice(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[0], update = t->inputs[1];
  builder_check(b, require_rank(value_type(update), value_rank(x), "The update"));
  const Slice block = fitted_block(t, per_axis_input(t, 2), op_shape_of(b, update));
  add_output(t, op_slice_update(b, x, &block, update));
}

// It is approximate only on a TPU. Elsewhere it is exact, whatever the recall that is asked for.
static void translate_approximate_top_k(Translation *t) {
  Builder *b = t->builder;
  if (!attr_bool(t, "aggregate_to_topk", true)) {
    builder_fail(b, ERROR_UNSUPPORTED, "Attribute `aggregate_to_topk` must be true.");
  }
  attr_require(t, "k");
  const int32_t axis =
      resolve_axis(t, attr_int(t, "reduction_dimension", -1), value_rank(t->inputs[0]));
  const bool takes_largest = attr_bool(t, "is_max_k", true);
  const Value x = op_swap_axes(b, t->inputs[0], axis, -1);
  const Selection top = op_top_k(b, takes_largest ? x : op_negate(b, x),
                                 op_integer(b, DTYPE_INT64, attr_int(t, "k", 0)));
  add_output(t, op_swap_axes(b, takes_largest ? top.values : op_negate(b, top.values), axis, -1));
  add_output(t, op_cast(b, op_swap_axes(b, top.indices, axis, -1), DTYPE_INT32));
}

static const Translator TRANSLATORS[] = {
    {"XlaDynamicSlice", translate_slice, .least_inputs = 3},
    {"XlaDynamicUpdateSlice", translate_update_slice, .least_inputs = 3},
    {"ApproxTopK", translate_approximate_top_k, 1, .outputs = "values indices:int32",
     .hints = "recall_target reduction_input_size_override"},
};

DEFINE_FAMILY(xla, TRANSLATORS);
