// Poolings and their gradients.
#include "ops/nn/pooling.h"
#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "tensorflow/translators.h"
#include "tensorflow/translators/layers.h"

// The window is in attributes, or in two more inputs after the op's `operands`.
static Layout pooling_layout(Translation *t, Value image, int32_t operands) {
  const bool is_fed = t->input_count > operands;
  if (!is_fed && attr_require(t, "ksize")) attr_require(t, "strides");
  const Integers sizes = is_fed ? integers_input(t, operands) : attr_ints(t, "ksize");
  const Integers strides = is_fed ? integers_input(t, operands + 1) : attr_ints(t, "strides");
  return read_layout(t, value_rank(image), &sizes, strides);
}

static void translate_pool(Translation *t) {
  Builder *b = t->builder;
  const Layout layout = pooling_layout(t, t->inputs[0], 1);
  const Value x = enter_layout(b, &layout, t->inputs[0]);
  add_output(t, leave_layout(b, &layout, op_pool(b, x, (PoolKind)t->variant, &layout.window)));
}

static void translate_max_of_numbers(Translation *t) {
  Builder *b = t->builder;
  const Layout layout = pooling_layout(t, t->inputs[0], 1);
  const Value x = enter_layout(b, &layout, t->inputs[0]);
  add_output(t, leave_layout(b, &layout, op_pool_numbers(b, x, &layout.window)));
}

static void translate_mean_gradient(Translation *t) {
  Builder *b = t->builder;
  const Layout layout = pooling_layout(t, t->inputs[1], 2);
  const Value sizes = enter_layout_sizes(b, &layout, t->inputs[0]);
  const Value gradient = enter_layout(b, &layout, t->inputs[1]);
  add_output(
      t, leave_layout(b, &layout, op_pool_spread(b, gradient, sizes, POOL_MEAN, &layout.window)));
}

typedef enum { FIRST_GRADIENT, SECOND_GRADIENT } GradientOrder;

static void translate_max_gradient(Translation *t) {
  Builder *b = t->builder;
  const Layout layout = pooling_layout(t, t->inputs[0], 3);
  const Value x = enter_layout(b, &layout, t->inputs[0]);
  const Value gradient = enter_layout(b, &layout, t->inputs[2]);
  const Value result = t->variant == FIRST_GRADIENT
                           ? op_pool_scatter(b, x, gradient, false, &layout.window)
                           : op_pool_gather(b, x, gradient, &layout.window);
  add_output(t, leave_layout(b, &layout, result));
}

// The elements that an argmax counts through: all of them, or a row for each example.
static Value indexed_elements(Translation *t, Value x) {
  return op_merge_axes(t->builder, x, attr_bool(t, "include_batch_in_index", false) ? 0 : 1, 4);
}

static void translate_pool_with_argmax(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[0];
  const Layout layout = pooling_layout(t, x, 1);
  const Value count = op_size_of(b, indexed_elements(t, x), -1);
  const Value indices = op_binary(b, BINARY_MODULO, op_pool_argmax(b, x, &layout.window), count);
  add_output(t, op_pool(b, x, POOL_MAX, &layout.window));
  add_output(t, op_cast(b, indices, attr_dtype(t, "Targmax", DTYPE_INT64)));
}

static void translate_gradient_with_argmax(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[0], indices = t->inputs[2],
              gradient = indexed_elements(t, t->inputs[1]);
  const int32_t batch_rank = value_rank(gradient) - 1;
  const Indexing indexing = {.axis = batch_rank, .batch_rank = batch_rank};
  if (t->variant == SECOND_GRADIENT) {
    add_output(t, op_gather(b, gradient, indices, indexing));
    return;
  }
  const Value zeros = op_zeros_like(b, indexed_elements(t, x));
  add_output(
      t, op_reshape_like(b, op_scatter(b, zeros, indices, t->inputs[1], indexing, SCATTER_ADD), x));
}

#define MAX_GRADIENT(inputs, order) translate_max_gradient, inputs, .variant = order
#define WITH_ARGMAX(order)                                                                         \
  translate_gradient_with_argmax, 3, order, .hints = "ksize strides padding"

static const Translator TRANSLATORS[] = {
    {"MaxPool", translate_max_of_numbers, .least_inputs = 1},
    {"MaxPoolV2", translate_max_of_numbers, .least_inputs = 3},
    {"MaxPool3D", translate_pool, 1, .variant = POOL_MAX},
    {"AvgPool", translate_pool, 1, .variant = POOL_MEAN},
    {"AvgPool3D", translate_pool, 1, .variant = POOL_MEAN},
    {"AvgPoolGrad", translate_mean_gradient, 2, .outputs = "output:@1"},
    {"AvgPool3DGrad", translate_mean_gradient, 2, .outputs = "output:@1"},
    {"MaxPoolGrad", MAX_GRADIENT(3, FIRST_GRADIENT)},
    {"MaxPoolGradV2", MAX_GRADIENT(5, FIRST_GRADIENT)},
    {"MaxPool3DGrad", MAX_GRADIENT(3, FIRST_GRADIENT)},
    {"MaxPoolGradGrad", MAX_GRADIENT(3, SECOND_GRADIENT)},
    {"MaxPoolGradGradV2", MAX_GRADIENT(5, SECOND_GRADIENT)},
    {"MaxPool3DGradGrad", MAX_GRADIENT(3, SECOND_GRADIENT)},
    {"MaxPoolWithArgmax", translate_pool_with_argmax, 1, .outputs = "output argmax:Targmax=int64"},
    {"MaxPoolGradWithArgmax", WITH_ARGMAX(FIRST_GRADIENT)},
    {"MaxPoolGradGradWithArgmax", WITH_ARGMAX(SECOND_GRADIENT)},
};

DEFINE_FAMILY(pooling, TRANSLATORS);
