// TensorFlow spells a dilated convolution as a plain one between two transposes. The first deals
// the pixels of each block out to as many examples, and the second gathers them again.
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "runtime/rewrite/images.h"
#include "runtime/rewrite/rules.h"

// Whether one goes from (batch, outer 1, inner 1, outer 2, inner 2, ..., channels) to (inners,
// batch, outers, channels), and the other goes back.
static bool deals_and_gathers(const Permutation *there, const Permutation *back) {
  const int32_t axes = there->rank / 2 - 1;
  bool matches = axes > 0 && there->rank % 2 == 0 && back->rank == there->rank;
  for (int32_t i = 0; matches && i < there->rank; i++) {
    const int32_t outer = i == axes ? 0 : 2 * (i - axes) - 1;
    const int32_t source = i < axes ? 2 * i + 2 : i <= 2 * axes ? outer : i;
    matches = there->axes[i] == source && back->axes[source] == i;
  }
  return matches;
}

// The dealt shape as a batch of images.
static Shape as_images(const Shape *dealt) {
  const int32_t axes = dealt->rank / 2 - 1;
  Shape images = {axes + 2, {shape_span(dealt, 0, axes + 1)}};
  for (int32_t i = 1; i < images.rank; i++) images.dims[i] = dealt->dims[axes + i];
  return images;
}

Value recognize_dilation(Rewriter *r, Value value) {
  ConvolutionNode node;
  if (!made_by(value, &OP_TRANSPOSE) || !read_own_convolution(r, value, operand(value, 0), &node)) {
    return value;
  }
  const Value dealt = before_reshapes(node.x);
  if (!made_by(dealt, &OP_TRANSPOSE) ||
      !deals_and_gathers(dealt.node->params, value.node->params)) {
    return value;
  }
  const Shape *blocks = value_shape(dealt), *results = value_shape(operand(value, 0));
  const Shape inputs = as_images(blocks), outputs = as_images(results);
  const int32_t added = added_axes(value_shape(node.x), &inputs);
  if (added == OTHER_SHAPE || added_axes(value_shape(node.value), &outputs) != added) return value;
  Shape whole = *value_shape(node.x);
  for (int32_t i = added; i < node.sizes.geometry.rank; i++) {
    AxisGeometry *axis = &node.sizes.geometry.axes[i];
    const int64_t block = blocks->dims[i - added];
    if (results->dims[i - added] != block || axis->stride != 1 || axis->dilation != 1 ||
        axis->before != 0 || axis->output + axis->size - 1 != axis->input) {
      return value;
    }
    axis->dilation = block;
    axis->output *= block;
    whole.dims[i + 1] = axis->input *= block;
    whole.dims[0] /= block;
  }
  node.x = op_reshape_to(r->builder, operand(dealt, 0), &whole);
  return op_reshape_like(r->builder, emit_convolution_node(r->builder, &node), value);
}
