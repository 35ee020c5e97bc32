#include "runtime/rewrite/images.h"

int32_t added_axes(const Shape *wide, const Shape *narrow) {
  const int32_t added = wide->rank - narrow->rank;
  if (added < 0 || narrow->rank < 3) return OTHER_SHAPE;
  for (int32_t i = 0; i < wide->rank; i++) {
    const int64_t wanted = i == 0 ? narrow->dims[0] : i <= added ? 1 : narrow->dims[i - added];
    if (wide->dims[i] != wanted) return OTHER_SHAPE;
  }
  return added;
}

bool read_convolution(Value value, ConvolutionNode *node) {
  if (!made_by(value, &OP_CONVOLVE) || tensor_count(value_type(operand(value, 0))) == 0)
    return false;
  const ConvolutionParams *params = value.node->params;
  *node = (ConvolutionNode){value, operand(value, 0), described_convolution(value),
                            epilogue_of_node(value, &params->epilogue)};
  return true;
}

bool read_own_convolution(const Rewriter *r, Value user, Value value, ConvolutionNode *node) {
  while (can_absorb(r, user, value) && is_reshape(value)) value = operand(value, 0);
  return can_absorb(r, user, value) && read_convolution(value, node);
}

Value emit_convolution_node(Builder *b, const ConvolutionNode *node) {
  const ConvolutionParams params = {window_of(&node->sizes.geometry), node->epilogue.params};
  Value inputs[2 + MOST_EPILOGUE_OPERANDS] = {node->x, operand(node->value, 1)};
  return emit_variant(b, node->value, &params, inputs,
                      2 + list_epilogue_operands(&node->epilogue, inputs + 2));
}
