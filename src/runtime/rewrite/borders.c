// A window's own padding does the work of a border of zeros before it, and of a crop after it.
#include "ops/array/pad.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/nn/pooling.h"
#include "runtime/rewrite/images.h"
#include "runtime/rewrite/rules.h"
#include "tensor/cast.h"

static bool keeps_batch_and_channels(Value value) {
  const Value x = operand(value, 0);
  return value_size(x, 0) == value_size(value, 0) && value_size(x, -1) == value_size(value, -1);
}

bool take_off_border(Builder *b, Value *x, Geometry *geometry) {
  const Value padded = before_reshapes(*x);
  float filler;
  if (!made_by(padded, &OP_PAD) || *(const PadMode *)padded.node->params != PAD_CONSTANT ||
      !is_number(operand(padded, 2), &filler) || filler != 0 || !keeps_batch_and_channels(padded) ||
      tensor_count(value_type(operand(padded, 0))) == 0) {
    return false;
  }
  Shape shape = *value_shape(*x);
  const int32_t added = added_axes(&shape, value_shape(padded));
  if (added == OTHER_SHAPE) return false;
  const Tensor *widths = value_constant(operand(padded, 1));
  for (int32_t i = added; i < geometry->rank; i++) {
    const int32_t own = i - added + 1;
    geometry->axes[i].before += tensor_integer(widths, (int64_t)2 * own);
    shape.dims[i + 1] = geometry->axes[i].input = value_size(operand(padded, 0), own);
  }
  *x = op_reshape_to(b, operand(padded, 0), &shape);
  return true;
}

static Value absorb_padding(Builder *b, ConvolutionNode *node) {
  bool has_changed = false;
  while (take_off_border(b, &node->x, &node->sizes.geometry)) has_changed = true;
  return has_changed ? emit_convolution_node(b, node) : node->value;
}

// A maximum passes over padding, which is right where nothing is less than the zeros.
static Value absorb_padding_in_maximum(Builder *b, Value value) {
  PoolParams params = *(const PoolParams *)value.node->params;
  Value x = operand(value, 0);
  Geometry geometry = geometry_of(&params.window, value_shape(x), value_shape(value));
  if (params.kind != POOL_MAX || !take_off_border(b, &x, &geometry)) return value;
  const Value source = before_reshapes(x);
  if (!is_unary(source, UNARY_RELU) && !is_unary(source, UNARY_RELU6)) return value;
  params.window = window_of(&geometry);
  return emit_variant(b, value, &params, &x, 1);
}

static Value absorb_crop(Rewriter *r, Value value) {
  const Slice slice = node_slice(value.node);
  ConvolutionNode node;
  if (!read_own_convolution(r, value, operand(value, 0), &node)) return value;
  const int32_t added = added_axes(value_shape(node.value), value_shape(operand(value, 0)));
  bool is_crop = added != OTHER_SHAPE && slice.params.count == value_rank(value) &&
                 keeps_batch_and_channels(value);
  for (int32_t i = 0; is_crop && i < slice.params.count; i++) {
    is_crop = slice.params.entries[i].kind == SLICE_EXTENT;
  }
  if (!is_crop) return value;
  for (int32_t i = added; i < node.sizes.geometry.rank; i++) {
    AxisGeometry *axis = &node.sizes.geometry.axes[i];
    axis->before -= tensor_integer(value_constant(slice.begin), i - added + 1) * axis->stride;
    axis->output = value_size(value, i - added + 1);
  }
  return op_reshape_like(r->builder, emit_convolution_node(r->builder, &node), value);
}

Value absorb_borders(Rewriter *r, Value value) {
  ConvolutionNode node;
  if (read_convolution(value, &node)) return absorb_padding(r->builder, &node);
  if (made_by(value, &OP_POOL)) return absorb_padding_in_maximum(r->builder, value);
  return made_by(value, &OP_SLICE) ? absorb_crop(r, value) : value;
}
