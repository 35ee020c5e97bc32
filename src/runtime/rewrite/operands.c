// Copies that a matmul can do without: transposes.
#include "ops/array/layout.h"
#include "ops/math/matmul.h"
#include "runtime/rewrite/rules.h"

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

Value absorb_operands(Rewriter *r, Value value) {
  return made_by(value, &OP_MATMUL) ? absorb_transposes(r->builder, value) : value;
}
