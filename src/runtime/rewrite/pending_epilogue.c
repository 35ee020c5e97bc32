#include "runtime/rewrite/pending_epilogue.h"

#include <math.h>

#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"

PendingEpilogue epilogue_of_node(Value value, const EpilogueParams *params) {
  PendingEpilogue pending = {.params = *params, .columns = value_size(value, -1)};
  int32_t next = value.node->input_count - epilogue_operand_count(params);
  if (params->has_scale) pending.scale = operand(value, next++);
  if (params->has_bias) pending.bias = operand(value, next++);
  if (params->has_residual) pending.residual = operand(value, next);
  return pending;
}

int32_t list_epilogue_operands(const PendingEpilogue *pending, Value *operands) {
  int32_t count = 0;
  if (pending->params.has_scale) operands[count++] = pending->scale;
  if (pending->params.has_bias) operands[count++] = pending->bias;
  if (pending->params.has_residual) operands[count++] = pending->residual;
  return count;
}

static bool add_clamp(EpilogueParams *epilogue, float lowest, float highest) {
  if (epilogue->clamps_before_residual) return false; // The bounds are taken.
  if (epilogue->clamps) {
    lowest = fmaxf(lowest, epilogue->lowest);
    highest = fminf(highest, epilogue->highest);
  }
  epilogue->clamps = true;
  epilogue->lowest = lowest;
  epilogue->highest = highest;
  return lowest <= highest;
}

static bool add_activation(EpilogueParams *epilogue, VectorUnary activation) {
  epilogue->activates = true;
  epilogue->activation = activation;
  return true;
}

static bool absorb_unary(EpilogueParams *epilogue, UnaryKind kind) {
  switch (kind) {
  case UNARY_RELU: return add_clamp(epilogue, 0, INFINITY);
  case UNARY_RELU6: return add_clamp(epilogue, 0, 6);
  case UNARY_TANH: return add_activation(epilogue, VECTOR_TANH);
  case UNARY_SIGMOID: return add_activation(epilogue, VECTOR_SIGMOID);
  case UNARY_SWISH: return add_activation(epilogue, VECTOR_SWISH);
  case UNARY_HARD_SWISH: return add_activation(epilogue, VECTOR_HARD_SWISH);
  case UNARY_GELU: return add_activation(epilogue, VECTOR_GELU);
  default: return false;
  }
}

// Whether it has one number for all, or repeats within each row.
static bool is_per_column(const PendingEpilogue *pending, Value user, Value other) {
  const int64_t count = tensor_count(value_type(other));
  return pending->columns % count == 0 && spans_last_axes(value_shape(other), value_shape(user));
}

static Value column_vector(Builder *b, const PendingEpilogue *pending, Value other) {
  const int64_t count = tensor_count(value_type(other));
  const Value flat = op_reshape_to(b, other, &SHAPE(count));
  if (count == pending->columns) return flat;
  const Value sizes = op_shape_constant(b, &SHAPE(pending->columns / count, count));
  return op_reshape_to(b, op_broadcast_to(b, flat, sizes), &SHAPE(pending->columns));
}

static void add_bias(Builder *b, PendingEpilogue *pending, Value bias) {
  pending->bias = pending->params.has_bias ? op_add(b, pending->bias, bias) : bias;
  pending->params.has_bias = true;
}

static void add_scale(Builder *b, PendingEpilogue *pending, Value scale) {
  pending->scale = pending->params.has_scale ? op_multiply(b, pending->scale, scale) : scale;
  if (pending->params.has_bias) pending->bias = op_multiply(b, pending->bias, scale);
  pending->params.has_scale = true;
}

static bool absorb_binary(Rewriter *r, PendingEpilogue *pending, Value user, int32_t side) {
  Builder *b = r->builder;
  EpilogueParams *epilogue = &pending->params;
  const BinaryKind kind = *(const BinaryKind *)user.node->params;
  const Value other = operand(user, 1 - side);
  float number;
  const bool is_constant = is_number(other, &number);
  if (is_constant && kind == BINARY_MAXIMUM) return add_clamp(epilogue, number, INFINITY);
  if (is_constant && kind == BINARY_MINIMUM) return add_clamp(epilogue, -INFINITY, number);
  const bool is_whole = tensor_count(value_type(other)) == tensor_count(value_type(user));
  if (kind == BINARY_ADD && is_whole && !is_folded(r, other) && !epilogue->has_residual) {
    pending->residual = other;
    epilogue->clamps_before_residual = epilogue->clamps;
    epilogue->clamps = false;
    return epilogue->has_residual = true;
  }
  if (epilogue->clamps || epilogue->clamps_before_residual) return false;
  if (!is_per_column(pending, user, other)) return false;
  if (kind == BINARY_ADD) {
    add_bias(b, pending, column_vector(b, pending, other));
  } else if (kind == BINARY_SUBTRACT && side == 0) {
    add_bias(b, pending, column_vector(b, pending, op_negate(b, other)));
  } else if (kind == BINARY_MULTIPLY && !epilogue->has_residual) {
    add_scale(b, pending, column_vector(b, pending, other));
  } else if (kind == BINARY_DIVIDE && side == 0 && !epilogue->has_residual && is_constant &&
             isnormal(number)) {
    add_scale(b, pending, column_vector(b, pending, op_reciprocal(b, other)));
  } else {
    return false;
  }
  return true;
}

bool extend_epilogue(Rewriter *r, PendingEpilogue *pending, Value user, int32_t side) {
  if (pending->params.activates) return false;
  if (made_by(user, &OP_BINARY)) return absorb_binary(r, pending, user, side);
  return made_by(user, &OP_UNARY) &&
         absorb_unary(&pending->params, *(const UnaryKind *)user.node->params);
}
