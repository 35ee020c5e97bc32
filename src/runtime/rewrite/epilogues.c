// Epilogue fusion: moves the elementwise work that follows a matmul, a convolution or a
// normalization into it. A batch normalization becomes a scale and a bias, whose arithmetic the
// plan does only once.
#include <math.h>

#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/matmul.h"
#include "ops/nn/convolution.h"
#include "ops/nn/normalize_rows.h"
#include "runtime/rewrite/rules.h"

// A node that can take more work, with its params and operands as they will be.
typedef struct {
  Value value;
  union {
    MatmulParams matmul;
    ConvolutionParams convolution;
    EpilogueParams normalize;
  } params;
  EpilogueParams *epilogue;
  Value scale, bias, residual;
  int64_t columns;
} Producer;

// Looks through reshapes that keep the last axis.
static bool find_producer(const Rewriter *r, Value user, Value value, Producer *producer) {
  if (!shape_equal(value_shape(value), value_shape(user))) return false;
  while (can_absorb(r, user, value) && is_reshape(value)) value = operand(value, 0);
  producer->value = value;
  producer->columns = value_size(value, -1);
  producer->epilogue = made_by(value, &OP_MATMUL)      ? &producer->params.matmul.epilogue
                       : made_by(value, &OP_CONVOLVE)  ? &producer->params.convolution.epilogue
                       : made_by(value, &OP_NORMALIZE) ? &producer->params.normalize
                                                       : NULL;
  if (producer->epilogue == NULL || !can_absorb(r, user, value)) return false;
  memcpy(&producer->params, value.node->params, value.node->params_size);
  int32_t next = 2;
  if (producer->epilogue->has_scale) producer->scale = operand(value, next++);
  if (producer->epilogue->has_bias) producer->bias = operand(value, next++);
  if (producer->epilogue->has_residual) producer->residual = operand(value, next);
  return !producer->epilogue->activates;
}

static Value emit_producer(Builder *b, const Producer *producer, Value user) {
  Value inputs[5] = {operand(producer->value, 0), operand(producer->value, 1)};
  int32_t count = 2;
  if (producer->epilogue->has_scale) inputs[count++] = producer->scale;
  if (producer->epilogue->has_bias) inputs[count++] = producer->bias;
  if (producer->epilogue->has_residual) inputs[count++] = producer->residual;
  return op_reshape_like(b, emit_variant(b, producer->value, &producer->params, inputs, count),
                         user);
}

static bool add_clamp(EpilogueParams *epilogue, float lowest, float highest) {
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
  case UNARY_GELU: return add_activation(epilogue, VECTOR_GELU);
  default: return false;
  }
}

// Whether it has one number for each column, or one for all.
static bool is_per_column(const Producer *producer, Value user, Value other) {
  const int64_t count = tensor_count(value_type(other));
  return count == 1 || (count == producer->columns && value_size(other, -1) == count &&
                        value_size(user, -1) == count);
}

static Value column_vector(Builder *b, const Producer *producer, Value other) {
  const Value flat = op_reshape_to(b, other, &SHAPE(UNKNOWN));
  return op_broadcast_to(b, flat, op_shape_constant(b, &SHAPE(producer->columns)));
}

static void add_bias(Builder *b, Producer *producer, Value bias) {
  producer->bias = producer->epilogue->has_bias ? op_add(b, producer->bias, bias) : bias;
  producer->epilogue->has_bias = true;
}

static void add_scale(Builder *b, Producer *producer, Value scale) {
  producer->scale = producer->epilogue->has_scale ? op_multiply(b, producer->scale, scale) : scale;
  if (producer->epilogue->has_bias) producer->bias = op_multiply(b, producer->bias, scale);
  producer->epilogue->has_scale = true;
}

// `side` says which of the user's two operands the producer gives.
static bool absorb_binary(Rewriter *r, Producer *producer, Value user, int32_t side) {
  Builder *b = r->builder;
  EpilogueParams *epilogue = producer->epilogue;
  const BinaryKind kind = *(const BinaryKind *)user.node->params;
  const Value other = operand(user, 1 - side);
  float number;
  const bool is_constant = is_number(other, &number);
  if (is_constant && kind == BINARY_MAXIMUM) return add_clamp(epilogue, number, INFINITY);
  if (is_constant && kind == BINARY_MINIMUM) return add_clamp(epilogue, -INFINITY, number);
  if (epilogue->clamps) return false;
  const bool is_whole = tensor_count(value_type(other)) == tensor_count(value_type(user));
  if (kind == BINARY_ADD && is_whole && !is_folded(r, other) && !epilogue->has_residual) {
    producer->residual = other;
    return epilogue->has_residual = true;
  }
  if (!is_per_column(producer, user, other)) return false;
  if (kind == BINARY_ADD) {
    add_bias(b, producer, column_vector(b, producer, other));
  } else if (kind == BINARY_SUBTRACT && side == 0) {
    add_bias(b, producer, column_vector(b, producer, op_negate(b, other)));
  } else if (kind == BINARY_MULTIPLY && !epilogue->has_residual) {
    add_scale(b, producer, column_vector(b, producer, other));
  } else if (kind == BINARY_DIVIDE && side == 0 && !epilogue->has_residual && is_constant &&
             isnormal(number)) {
    add_scale(b, producer, column_vector(b, producer, op_reciprocal(b, other)));
  } else {
    return false;
  }
  return true;
}

Value fuse_epilogue(Rewriter *r, Value value) {
  const bool takes_one = made_by(value, &OP_UNARY);
  if (!takes_one && !made_by(value, &OP_BINARY)) return value;
  for (int32_t side = value.node->input_count - 1; side >= 0; side--) {
    Producer producer;
    if (find_producer(r, value, operand(value, side), &producer) &&
        (takes_one ? absorb_unary(producer.epilogue, *(const UnaryKind *)value.node->params)
                   : absorb_binary(r, &producer, value, side))) {
      return emit_producer(r->builder, &producer, value);
    }
  }
  return value;
}
