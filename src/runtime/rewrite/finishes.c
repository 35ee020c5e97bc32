// Moves the elementwise work that follows a product, a convolution or a normalization into it. A
// batch normalization becomes a scale and a bias, whose arithmetic the plan does only once.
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
    Finish normalize;
  } params;
  Finish *finish;
  Value scale, bias, residual;
  int64_t columns;
} Host;

// Looks through reshapes that keep the last axis.
static bool find_host(const Rewriter *r, Value user, Value value, Host *host) {
  if (!shape_equal(value_shape(value), value_shape(user))) return false;
  while (can_absorb(r, user, value) && is_reshape(value)) value = operand(value, 0);
  host->value = value;
  host->columns = value_size(value, -1);
  host->finish = made_by(value, &OP_MATMUL)      ? &host->params.matmul.finish
                 : made_by(value, &OP_CONVOLVE)  ? &host->params.convolution.finish
                 : made_by(value, &OP_NORMALIZE) ? &host->params.normalize
                                                 : NULL;
  if (host->finish == NULL || !can_absorb(r, user, value)) return false;
  memcpy(&host->params, value.node->params, value.node->params_size);
  int32_t next = 2;
  if (host->finish->has_scale) host->scale = operand(value, next++);
  if (host->finish->has_bias) host->bias = operand(value, next++);
  if (host->finish->has_residual) host->residual = operand(value, next);
  return !host->finish->activates;
}

static Value emit_host(Builder *b, const Host *host, Value user) {
  Value inputs[5] = {operand(host->value, 0), operand(host->value, 1)};
  int32_t count = 2;
  if (host->finish->has_scale) inputs[count++] = host->scale;
  if (host->finish->has_bias) inputs[count++] = host->bias;
  if (host->finish->has_residual) inputs[count++] = host->residual;
  return op_reshape_like(b, emit_variant(b, host->value, &host->params, inputs, count), user);
}

static bool add_clamp(Finish *finish, float lowest, float highest) {
  if (finish->clamps) {
    lowest = fmaxf(lowest, finish->lowest);
    highest = fminf(highest, finish->highest);
  }
  finish->clamps = true;
  finish->lowest = lowest;
  finish->highest = highest;
  return lowest <= highest;
}

static bool add_activation(Finish *finish, VectorUnary activation) {
  finish->activates = true;
  finish->activation = activation;
  return true;
}

static bool absorb_unary(Finish *finish, UnaryKind kind) {
  switch (kind) {
  case UNARY_RELU: return add_clamp(finish, 0, INFINITY);
  case UNARY_RELU6: return add_clamp(finish, 0, 6);
  case UNARY_TANH: return add_activation(finish, VECTOR_TANH);
  case UNARY_SIGMOID: return add_activation(finish, VECTOR_SIGMOID);
  case UNARY_SWISH: return add_activation(finish, VECTOR_SWISH);
  case UNARY_GELU: return add_activation(finish, VECTOR_GELU);
  default: return false;
  }
}

// Whether it has one number for each column, or one for all.
static bool is_per_column(const Host *host, Value user, Value other) {
  const int64_t count = tensor_count(value_type(other));
  return count == 1 || (count == host->columns && value_size(other, -1) == count &&
                        value_size(user, -1) == count);
}

static Value column_vector(Builder *b, const Host *host, Value other) {
  const Value flat = op_reshape_to(b, other, &SHAPE(UNKNOWN));
  return op_broadcast_to(b, flat, op_shape_constant(b, &SHAPE(host->columns)));
}

static void add_bias(Builder *b, Host *host, Value bias) {
  host->bias = host->finish->has_bias ? op_add(b, host->bias, bias) : bias;
  host->finish->has_bias = true;
}

static void add_scale(Builder *b, Host *host, Value scale) {
  host->scale = host->finish->has_scale ? op_multiply(b, host->scale, scale) : scale;
  if (host->finish->has_bias) host->bias = op_multiply(b, host->bias, scale);
  host->finish->has_scale = true;
}

// `side` is that of the host's value.
static bool absorb_binary(Rewriter *r, Host *host, Value user, int32_t side) {
  Builder *b = r->builder;
  Finish *finish = host->finish;
  const BinaryKind kind = *(const BinaryKind *)user.node->params;
  const Value other = operand(user, 1 - side);
  float number;
  const bool is_constant = is_number(other, &number);
  if (is_constant && kind == BINARY_MAXIMUM) return add_clamp(finish, number, INFINITY);
  if (is_constant && kind == BINARY_MINIMUM) return add_clamp(finish, -INFINITY, number);
  if (finish->clamps) return false;
  const bool is_whole = tensor_count(value_type(other)) == tensor_count(value_type(user));
  if (kind == BINARY_ADD && is_whole && !is_steady(r, other) && !finish->has_residual) {
    host->residual = other;
    return finish->has_residual = true;
  }
  if (!is_per_column(host, user, other)) return false;
  if (kind == BINARY_ADD) {
    add_bias(b, host, column_vector(b, host, other));
  } else if (kind == BINARY_SUBTRACT && side == 0) {
    add_bias(b, host, column_vector(b, host, op_negate(b, other)));
  } else if (kind == BINARY_MULTIPLY && !finish->has_residual) {
    add_scale(b, host, column_vector(b, host, other));
  } else if (kind == BINARY_DIVIDE && side == 0 && !finish->has_residual && is_constant &&
             isnormal(number)) {
    add_scale(b, host, column_vector(b, host, op_reciprocal(b, other)));
  } else {
    return false;
  }
  return true;
}

Value absorb_finish(Rewriter *r, Value value) {
  const bool takes_one = made_by(value, &OP_UNARY);
  if (!takes_one && !made_by(value, &OP_BINARY)) return value;
  for (int32_t side = value.node->input_count - 1; side >= 0; side--) {
    Host host;
    if (find_host(r, value, operand(value, side), &host) &&
        (takes_one ? absorb_unary(host.finish, *(const UnaryKind *)value.node->params)
                   : absorb_binary(r, &host, value, side))) {
      return emit_host(r->builder, &host, value);
    }
  }
  return value;
}
