// Fuses a depthwise convolution with its neighbours, as in the blocks of MobileNet and
// EfficientNet, so that the wide values between them never leave the cache.
#include "ops/nn/separable.h"
#include "runtime/rewrite/images.h"
#include "runtime/rewrite/rules.h"

enum {
  CACHE_FLOATS = 64 << 10,
  MOST_WEIGHTS = 32 << 10, // Each line reads them again.
  LEAST_LINE_PIXELS = 2 * STRIP_ROWS,
  LEAST_LINES = 8, // Threads share whole lines.
};

// Whether a convolution should go line by line, so that a value that is too large for the cache
// stays in it.
static bool gains_by_lines(const Convolution *c, Value between) {
  const int64_t line_floats = value_size(between, -2) * value_size(between, -1);
  return c->groups == 1 && tensor_count(value_type(between)) >= CACHE_FLOATS &&
         line_floats <= CACHE_FLOATS && tensor_count(c->kernel) <= MOST_WEIGHTS &&
         c->geometry.line_length >= LEAST_LINE_PIXELS && c->geometry.lines >= LEAST_LINES;
}

// The stages that give `x`, if they may be followed by `user`. A lone convolution is one stage.
static bool read_stages(const Rewriter *r, Value user, Value x, SeparableParams *params) {
  ConvolutionNode node;
  if (made_by(x, &OP_SEPARABLE)) {
    *params = *(const SeparableParams *)x.node->params;
  } else if (read_convolution(x, &node)) {
    *params = (SeparableParams){{*(const ConvolutionParams *)x.node->params}, 1, false};
    params->expands = !suits_lines(&node.sizes);
    if (params->expands && (!gains_by_lines(&node.sizes, x) || suits_winograd(&node.sizes))) {
      return false;
    }
  } else {
    return false;
  }
  return can_absorb(r, user, x) && !params->stages[params->stage_count - 1].epilogue.has_residual;
}

Value fuse_separable(Rewriter *r, Value value) {
  ConvolutionNode node;
  SeparableParams params;
  if (!read_convolution(value, &node) || !read_stages(r, value, node.x, &params)) return value;
  const int32_t after_depthwise = params.stage_count - params.expands;
  const bool follows = after_depthwise == 0 ? suits_lines(&node.sizes)
                                            : after_depthwise == 1 && is_pointwise(&node.sizes) &&
                                                  gains_by_lines(&node.sizes, node.x);
  if (!follows) return value;
  params.stages[params.stage_count++] = *(const ConvolutionParams *)value.node->params;
  Value inputs[1 + MOST_STAGES * (1 + MOST_EPILOGUE_OPERANDS)];
  int32_t count = 0;
  for (int32_t i = 0; i < node.x.node->input_count; i++) inputs[count++] = operand(node.x, i);
  for (int32_t i = 1; i < value.node->input_count; i++) inputs[count++] = operand(value, i);
  return emit(
      r->builder,
      &(NodeSpec){.op = &OP_SEPARABLE, PARAMS(params), .inputs = inputs, .input_count = count});
}
