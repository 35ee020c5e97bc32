// Prologue fusion: the join, normalization, gate and activation that come before a convolution or a
// pooling cross memory once, or only the cache.
#include "ops/array/join.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/nn/pooling.h"
#include "ops/nn/prologue.h"
#include "runtime/rewrite/images.h"
#include "runtime/rewrite/rules.h"

enum {
  MOST_PARTS = 64,
  MOST_STEPS = 8,
  LEAST_CHANNELS = 8, // Of a part. Fewer would leave most of a vector idle.
  MOST_INPUTS = MOST_PARTS + 2 * (1 + MOST_EPILOGUE_OPERANDS),
};

// Joins ------------------------------------------------------------------------------------------

static bool joins_channels(Value value) {
  if (!made_by(value, &OP_CONCAT) || value_rank(value) < 3 ||
      value.node->input_count > MOST_PARTS ||
      *(const int32_t *)value.node->params != value_rank(value) - 1) {
    return false;
  }
  for (int32_t i = 0; i < value.node->input_count; i++) {
    if (value_size(operand(value, i), -1) < LEAST_CHANNELS) return false;
  }
  return true;
}

// A DenseNet adds a part after each layer. Once the layers read the parts, no join is left.
static Value flatten_join(Rewriter *r, Value value) {
  Value parts[MOST_PARTS];
  int32_t count = 0;
  for (int32_t i = 0; i < value.node->input_count; i++) {
    const Value part = operand(value, i);
    const int32_t room = MOST_PARTS - count - (value.node->input_count - 1 - i);
    if (joins_channels(part) && can_absorb(r, value, part) && part.node->input_count <= room) {
      for (int32_t j = 0; j < part.node->input_count; j++) parts[count++] = operand(part, j);
    } else {
      parts[count++] = part;
    }
  }
  return count > value.node->input_count ? op_concat(r->builder, parts, count, -1) : value;
}

// Elementwise steps ------------------------------------------------------------------------------

typedef struct {
  Value start, shift; // The shift may have no node.
  PendingEpilogue epilogue;
  int32_t step_count;
} Pending;

static Pending starting_at(Value start) {
  return (Pending){.start = start, .epilogue.columns = value_size(start, -1)};
}

// As in squeeze-and-excitation, it has a number for each example and channel.
static bool is_gate(Value other, Value user) {
  return value_rank(other) == value_rank(user) && value_size(other, 0) == value_size(user, 0) &&
         value_size(other, -1) == value_size(user, -1) &&
         tensor_count(value_type(other)) == value_size(user, 0) * value_size(user, -1);
}

static bool add_step(Rewriter *r, Pending *p, Value step, int32_t side) {
  EpilogueParams *params = &p->epilogue.params;
  const bool is_first = p->step_count++ == 0;
  if (is_first && is_binary(step, BINARY_MULTIPLY) && is_gate(operand(step, 1 - side), step)) {
    p->epilogue.scale = operand(step, 1 - side);
    return params->has_scale = true;
  }
  if (!extend_epilogue(r, &p->epilogue, step, side) || params->has_residual) return false;
  if (is_first && params->has_bias) {
    p->shift = p->epilogue.bias;
    params->has_bias = false;
  }
  return true;
}

// The longest run of nodes that ends in `value` and can be a prologue.
static Pending gather_steps(Rewriter *r, Value user, Value value, int32_t depth) {
  const bool is_elementwise = made_by(value, &OP_UNARY) || made_by(value, &OP_BINARY);
  if (!is_elementwise || depth == MOST_STEPS || !can_absorb(r, user, value)) {
    return starting_at(value);
  }
  for (int32_t side = 0; side < value.node->input_count; side++) {
    const Value x = operand(value, side);
    if (!shape_equal(value_shape(x), value_shape(value)) || value_dtype(x) != DTYPE_FLOAT32)
      continue;
    Pending alone = starting_at(x);
    if (!add_step(r, &alone, value, side)) break;
    Pending longer = gather_steps(r, user, x, depth + 1);
    return add_step(r, &longer, value, side) ? longer : alone;
  }
  return starting_at(value);
}

// The nodes ---------------------------------------------------------------------------------------

// Gives the number of the prologue's inputs, or 0 if it would save nothing.
static int32_t find_prologue(Rewriter *r, Value user, PrologueParams *params, Value *inputs) {
  const Value x = operand(user, 0);
  if (value_size(x, -1) < LEAST_CHANNELS) return 0;
  const Pending p = gather_steps(r, user, x, 0);
  // Steps must cross memory anyway, so they read a join's parts even if others need the join.
  const bool joins = joins_channels(p.start) && (p.step_count > 0 || can_absorb(r, user, p.start));
  if (!joins && p.step_count == 0) return 0;
  *params = (PrologueParams){joins ? p.start.node->input_count : 1, p.shift.node != NULL,
                             p.epilogue.params};
  int32_t count = 0;
  for (; count < params->part_count; count++)
    inputs[count] = joins ? operand(p.start, count) : p.start;
  if (params->has_shift) inputs[count++] = p.shift;
  return count + list_epilogue_operands(&p.epilogue, inputs + count);
}

static Value prepare_convolution(Rewriter *r, Value value) {
  PreparedConvolutionParams params = {.convolution =
                                          *(const ConvolutionParams *)value.node->params};
  Value inputs[MOST_INPUTS];
  int32_t count = find_prologue(r, value, &params.prologue, inputs);
  if (count == 0) return value;
  for (int32_t i = 1; i < value.node->input_count; i++) inputs[count++] = operand(value, i);
  return emit(r->builder, &(NodeSpec){.op = &OP_CONVOLVE_PREPARED,
                                      PARAMS(params),
                                      .inputs = inputs,
                                      .input_count = count});
}

// For a node that reads its whole input from memory.
static Value prepare_input(Rewriter *r, Value value) {
  Builder *b = r->builder;
  PrologueParams params;
  Value inputs[MOST_INPUTS];
  const int32_t count = find_prologue(r, value, &params, inputs);
  if (count == 0) return value;
  b->origin = operand(value, 0).node;
  inputs[0] = emit(
      b, &(NodeSpec){.op = &OP_PROLOGUE, PARAMS(params), .inputs = inputs, .input_count = count});
  for (int32_t i = 1; i < value.node->input_count; i++) inputs[i] = operand(value, i);
  return emit_variant(b, value, value.node->params, inputs, value.node->input_count);
}

Value fuse_prologue(Rewriter *r, Value value) {
  if (joins_channels(value)) return flatten_join(r, value);
  if (made_by(value, &OP_POOL)) return prepare_input(r, value);
  ConvolutionNode node;
  if (!read_convolution(value, &node)) return value;
  return is_pointwise(&node.sizes) || suits_winograd(&node.sizes) ? prepare_convolution(r, value)
                                                                  : prepare_input(r, value);
}
