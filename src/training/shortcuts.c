#include "training/shortcuts.h"

#include <math.h>

#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/nn/normalization_gradients.h"
#include "runtime/rewrite/formulas.h"
#include "runtime/rewrite/images.h"

static void give(const Backward *r, Value to, Value term) {
  Gradient *sum = to.node != NULL ? sweep_sum(r->sweep, to) : NULL;
  if (sum != NULL) gradient_add(r->builder, sum, term);
}

static bool through_border(const Backward *r) {
  Builder *b = r->builder;
  ConvolutionNode node;
  if (!read_convolution(output_of(r, 0), &node) ||
      !take_off_border(b, &node.x, &node.sizes.geometry)) {
    return false;
  }
  const Window window = window_of(&node.sizes.geometry);
  const Value image = operand(before_reshapes(r->inputs[0]), 0);
  const Value kernel = r->inputs[1], g = r->gradients[0];
  GIVE(r, 1, op_convolve_kernel_gradient(b, node.x, g, op_shape_of(b, kernel), &window));
  const Value term = op_convolve_input_gradient(b, g, kernel, op_shape_of(b, node.x), &window);
  give(r, image, op_reshape_like(b, term, image));
  return true;
}

static bool through_activation(const Backward *r) {
  const Value y = output_of(r, 0);
  Activation f;
  if (!find_activation(y, &f)) return false;
  const Value slope = op_times(r->builder, unary_slope(r->builder, f.kind, f.x, y), f.factor);
  give(r, f.x, op_multiply(r->builder, r->gradients[0], slope));
  return true;
}

// Normalization ----------------------------------------------------------------------------------

// It also takes an offset that is added afterwards.
static bool find_whole_normalization(Value y, Normalization *n) {
  if (find_normalization(y, n)) return true;
  if (!is_binary(y, BINARY_ADD) || !find_normalization(operand(y, 0), n)) return false;
  const bool had_offset = n->offset.node != NULL;
  n->offset = operand(y, 1);
  return !had_offset;
}

// Makes a scale or an offset one number for each column, if it is that or a constant. In the second
// case, `*given` loses its node.
static bool as_row(Builder *b, Value *given, float usual, Value x, AxisSet columns, Value *row) {
  float number = usual;
  if (given->node != NULL && !is_number(*given, &number)) {
    *row = *given;
    return spanned_axes(*given, value_rank(x)) == columns;
  }
  *given = (Value){0};
  *row = op_broadcast_to(b, op_scalar(b, DTYPE_FLOAT32, number),
                         op_shape_constant(b, &SHAPE(trailing_length(x, columns))));
  return true;
}

static bool through_normalization(const Backward *r) {
  Builder *b = r->builder;
  Value y = output_of(r, 0);
  NormalizationParams params = {.highest = is_unary(y, UNARY_RELU6) ? 6 : INFINITY};
  params.clamps = is_unary(y, UNARY_RELU) || is_unary(y, UNARY_RELU6);
  if (params.clamps) y = operand(y, 0);
  Normalization n;
  if (!find_whole_normalization(y, &n) || !shape_equal(value_shape(y), value_shape(n.x))) {
    return false;
  }
  params.epsilon = n.epsilon;
  const bool is_by_row = trailing_length(n.x, n.axes) > 0;
  const AxisSet columns = is_by_row ? n.axes : spanned_axes(n.x, value_rank(n.x)) & ~n.axes;
  NormalizationOperands operands = {.x = n.x};
  if ((is_by_row && params.clamps) || trailing_length(n.x, columns) == 0 ||
      !as_row(b, &n.scale, 1, n.x, columns, &operands.scale) ||
      !as_row(b, &n.offset, 0, n.x, columns, &operands.offset)) {
    return false;
  }
  const NormalizationOperands gradients =
      is_by_row ? op_layer_norm_gradient(b, r->gradients[0], operands, n.epsilon)
                : op_batch_norm_gradient(b, r->gradients[0], operands, n.moments, params);
  give(r, n.x, gradients.x);
  give(r, n.scale, gradients.scale);
  give(r, n.offset, gradients.offset);
  return true;
}

// A value that is varied might lie inside a formula, unless it is an input of the graph.
static bool varies_only_inputs(const Varied *varied) {
  for (int32_t i = 0; i < varied->value_count; i++) {
    if (varied->values[i].node->op != &OP_PARAMETER) return false;
  }
  return true;
}

bool take_shortcut(const Backward *r) {
  return made_by(output_of(r, 0), r->node->op) &&
         shape_equal(value_shape(r->gradients[0]), value_shape(output_of(r, 0))) &&
         varies_only_inputs(relevance_varied(r->sweep->relevance)) &&
         (through_border(r) || through_activation(r) || through_normalization(r));
}
