// Gradients of matmuls, convolution, pooling, resizing, softmax and the CTC loss.
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/image/resize.h"
#include "ops/image/warp.h"
#include "ops/math/elementwise.h"
#include "ops/math/matmul.h"
#include "ops/math/reduce.h"
#include "ops/nn/convolution.h"
#include "ops/nn/pooling.h"
#include "ops/nn/softmax.h"
#include "ops/sequence/ctc_loss.h"
#include "training/rule.h"

static void matmul_rule(const Backward *r) {
  Builder *b = r->builder;
  const MatmulParams *params = r->node->params;
  const bool flips_left = params->transposes_left, flips_right = params->transposes_right;
  const Value right = op_conjugate(b, r->inputs[1]);
  Value left = op_conjugate(b, r->inputs[0]), g = r->gradients[0];
  GIVE_SUMMED(r, 0,
              flips_left ? op_matmul(b, right, g, flips_right, true)
                         : op_matmul(b, g, right, false, !flips_right));
  if (!wants(r, 1)) return;
  // One long matmul then does the sum over the batch.
  if (value_rank(right) == 2 && !flips_left) {
    left = op_merge_axes(b, left, 0, value_rank(left) - 1);
    g = op_merge_axes(b, g, 0, value_rank(g) - 1);
  }
  GIVE_SUMMED(r, 1,
              flips_right ? op_matmul(b, g, left, true, flips_left)
                          : op_matmul(b, left, g, !flips_left, false));
}

static const Window *convolution_window(const Backward *r) {
  return &((const ConvolutionParams *)r->node->params)->window;
}

static void convolve_rule(const Backward *r) {
  Builder *b = r->builder;
  const Window *window = convolution_window(r);
  const Value x = r->inputs[0], kernel = r->inputs[1], g = r->gradients[0];
  GIVE(r, 1, op_convolve_kernel_gradient(b, x, g, op_shape_of(b, kernel), window));
  GIVE(r, 0, op_convolve_input_gradient(b, g, kernel, op_shape_of(b, x), window));
}

static void input_gradient_rule(const Backward *r) {
  Builder *b = r->builder;
  const Window *window = convolution_window(r);
  const Value y = r->inputs[0], kernel = r->inputs[1], g = r->gradients[0];
  GIVE(r, 0, op_convolve(b, g, kernel, window));
  GIVE(r, 1, op_convolve_kernel_gradient(b, g, y, op_shape_of(b, kernel), window));
}

static void kernel_gradient_rule(const Backward *r) {
  Builder *b = r->builder;
  const Window *window = convolution_window(r);
  const Value x = r->inputs[0], y = r->inputs[1], g = r->gradients[0];
  GIVE(r, 0, op_convolve_input_gradient(b, y, g, op_shape_of(b, x), window));
  GIVE(r, 1, op_convolve(b, x, g, window));
}

static void pool_rule(const Backward *r) {
  Builder *b = r->builder;
  const PoolParams *params = r->node->params;
  const Value x = r->inputs[0], g = r->gradients[0];
  GIVE(r, 0,
       params->kind == POOL_MAX
           ? op_pool_scatter(b, x, g, false, &params->window)
           : op_pool_spread(b, g, op_shape_of(b, x), params->kind, &params->window));
}

static void pool_spread_rule(const Backward *r) {
  const PoolParams *params = r->node->params;
  GIVE(r, 0, op_pool(r->builder, r->gradients[0], params->kind, &params->window));
}

static void pool_gather_rule(const Backward *r) {
  const PoolParams *params = r->node->params;
  GIVE(r, 1, op_pool_scatter(r->builder, r->inputs[0], r->gradients[0], false, &params->window));
}

static void pool_scatter_rule(const Backward *r) {
  const PoolParams *params = r->node->params;
  GIVE(r, 1, op_pool_gather(r->builder, r->inputs[0], r->gradients[0], &params->window));
}

static void resize_rule(const Backward *r) {
  Builder *b = r->builder;
  ResizeParams params = *(const ResizeParams *)r->node->params;
  params.is_transposed = !params.is_transposed;
  GIVE(r, 0, op_resize(b, r->gradients[0], op_sizes_of(b, r->inputs[0], 1, 3), params));
}

// As in TensorFlow, this is not the derivative: the gradient is warped by the inverse transform.
static void warp_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value gradient = r->gradients[0], size = op_sizes_of(b, r->inputs[0], 1, 3);
  WarpParams back = *(const WarpParams *)r->node->params;
  back.is_inverse = !back.is_inverse;
  GIVE(r, 0, op_warp(b, gradient, r->inputs[1], size, op_zero(b, value_dtype(gradient)), back));
}

static void softmax_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value y = output_of(r, 0), g = r->gradients[0];
  const int32_t axis = *(const int32_t *)r->node->params;
  const Value mean = op_reduce_axis(b, REDUCE_SUM, op_multiply(b, g, y), axis, true);
  GIVE(r, 0, op_multiply(b, op_subtract(b, g, mean), y));
}

static void log_softmax_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value g = r->gradients[0];
  const Value total = op_reduce_axis(b, REDUCE_SUM, g, *(const int32_t *)r->node->params, true);
  GIVE(r, 0, op_subtract(b, g, op_multiply(b, op_exp(b, output_of(r, 0)), total)));
}

// The op's second output is the gradient, which has none of its own.
static void ctc_loss_rule(const Backward *r) {
  Builder *b = r->builder;
  if (r->gradients[1].node != NULL) {
    refuse_gradient(r);
    return;
  }
  GIVE(r, 0, op_multiply(b, output_of(r, 1), op_expand(b, r->gradients[0], 1)));
}

const GradientRuleEntry NETWORK_RULES[] = {
    {&OP_MATMUL, matmul_rule},
    {&OP_CONVOLVE, convolve_rule},
    {&OP_CONVOLVE_INPUT_GRADIENT, input_gradient_rule},
    {&OP_CONVOLVE_KERNEL_GRADIENT, kernel_gradient_rule},
    {&OP_POOL, pool_rule},
    {&OP_POOL_SPREAD, pool_spread_rule},
    {&OP_POOL_GATHER, pool_gather_rule},
    {&OP_POOL_SCATTER, pool_scatter_rule},
    {&OP_RESIZE, resize_rule},
    {&OP_WARP, warp_rule},
    {&OP_SOFTMAX, softmax_rule},
    {&OP_LOG_SOFTMAX, log_softmax_rule},
    {&OP_CTC_LOSS, ctc_loss_rule},
    {0},
};
