// Copies that a matmul or a convolution can do without: transposes and borders of zeros.
#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/math/matmul.h"
#include "ops/nn/convolution.h"
#include "runtime/rewrite/rules.h"
#include "tensor/cast.h"

static bool swaps_last_axes(Value value) {
  if (!made_by(value, &OP_TRANSPOSE)) return false;
  const Permutation *permutation = value.node->params;
  for (int32_t i = 0; i < permutation->rank - 2; i++) {
    if (permutation->axes[i] != i) return false;
  }
  return true;
}

static Value absorb_transposes(Builder *b, Value value) {
  MatmulParams params = *(const MatmulParams *)value.node->params;
  bool *transposes[] = {&params.transposes_left, &params.transposes_right};
  Value inputs[] = {operand(value, 0), operand(value, 1)};
  if (!swaps_last_axes(inputs[0]) && !swaps_last_axes(inputs[1])) return value;
  for (size_t i = 0; i < COUNT_OF(inputs); i++) {
    if (!swaps_last_axes(inputs[i])) continue;
    inputs[i] = operand(inputs[i], 0);
    *transposes[i] = !*transposes[i];
  }
  return emit_variant(b, value, &params, inputs, 2);
}

static Value absorb_padding(Builder *b, Value value) {
  const Value padded = operand(value, 0);
  float filler;
  if (!made_by(padded, &OP_PAD) || *(const PadMode *)padded.node->params != PAD_CONSTANT ||
      !is_number(operand(padded, 2), &filler) || filler != 0) {
    return value;
  }
  const Value x = operand(padded, 0);
  if (value_size(x, 0) != value_size(padded, 0) || value_size(x, -1) != value_size(padded, -1)) {
    return value;
  }
  const Tensor *widths = value_constant(operand(padded, 1));
  ConvolutionParams params = *(const ConvolutionParams *)value.node->params;
  for (int64_t i = 0; i < params.window.rank; i++) {
    WindowAxis *axis = &params.window.axes[i];
    if (axis->padding != PADDING_EXPLICIT) return value;
    axis->before += tensor_integer(widths, 2 * i + 2);
    axis->after += tensor_integer(widths, 2 * i + 3);
  }
  return emit_variant(b, value, &params, (Value[]){x, operand(value, 1)}, 2);
}

Value absorb_operands(Rewriter *r, Value value) {
  if (made_by(value, &OP_MATMUL)) return absorb_transposes(r->builder, value);
  return made_by(value, &OP_CONVOLVE) ? absorb_padding(r->builder, value) : value;
}
