#include "ops/nn/normalization_gradients.h"

#include <math.h>

#include "base/threads.h"
#include "ops/nn/packing.h"
#include "ops/nn/partial_sums.h"

enum { IN_GRADIENT, IN_X, IN_SCALE, IN_OFFSET, IN_MEAN, IN_VARIANCE };
enum { OUT_X, OUT_SCALE, OUT_OFFSET, OUTPUT_COUNT };

typedef struct {
  NormalizedRows whole;
  float epsilon;
  const float *line;
} Backpass;

static Backpass backpass_of(const Call *call) {
  const NormalizationParams *params = call->params;
  const int64_t columns = tensor_count(&call->inputs[IN_SCALE]);
  return (Backpass){.whole = {.rows = tensor_count(&call->inputs[IN_X]) / columns,
                              .columns = columns,
                              .x = call->inputs[IN_X].f32,
                              .gradient = call->inputs[IN_GRADIENT].f32,
                              .result = call->outputs[OUT_X].f32,
                              .factor = call->inputs[IN_SCALE].f32,
                              .clamps = params->clamps,
                              .highest = params->highest},
                    .epsilon = params->epsilon};
}

static NormalizedRows some_rows(const Backpass *pass, int64_t first, int64_t count) {
  NormalizedRows part = pass->whole;
  part.rows = count;
  part.x += first * part.columns;
  part.gradient += first * part.columns;
  part.result += first * part.columns;
  return part;
}

static void add_batch_rows(const void *context, int64_t first, int64_t count, float *sums) {
  const NormalizedRows part = some_rows(context, first, count);
  kernels()->batch_norm_sums(&part, sums);
}

static void store_batch_rows(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Backpass *pass = context;
  const NormalizedRows part = some_rows(pass, begin, end - begin);
  kernels()->batch_norm_gradient(&part, pass->line);
}

// The moments pass back the line that best fits the gradient, as a function of x.
static Status run_batch_norm_gradient(const Call *call) {
  Backpass pass = backpass_of(call);
  const int64_t rows = pass.whole.rows, columns = pass.whole.columns;
  float *spread, *sums;
  TRY(scratch_floats(call->scratch, 2 * columns, &spread));
  float *factor = spread + columns;
  for (int64_t i = 0; i < columns; i++) {
    spread[i] = 1 / sqrtf(call->inputs[IN_VARIANCE].f32[i] + pass.epsilon);
    factor[i] = spread[i] * call->inputs[IN_SCALE].f32[i];
  }
  pass.whole.factor = factor;
  pass.whole.mean = call->inputs[IN_MEAN].f32;
  pass.whole.offset = call->inputs[IN_OFFSET].f32;
  TRY(sum_rows(&(RowSums){rows, columns, 2, add_batch_rows, &pass}, call->scratch, &sums));
  for (int64_t i = 0; i < columns; i++) {
    call->outputs[OUT_OFFSET].f32[i] = sums[i];
    call->outputs[OUT_SCALE].f32[i] = sums[columns + i] * spread[i];
    sums[i] /= (float)rows;
    sums[columns + i] = call->outputs[OUT_SCALE].f32[i] * spread[i] / (float)rows;
  }
  pass.line = sums;
  return parallel_for(rows, 3 * columns, store_batch_rows, &pass);
}

static void add_layer_rows(const void *context, int64_t first, int64_t count, float *sums) {
  const Backpass *pass = context;
  const NormalizedRows part = some_rows(pass, first, count);
  kernels()->layer_norm_gradient(&part, pass->epsilon, sums);
}

static Status run_layer_norm_gradient(const Call *call) {
  const Backpass pass = backpass_of(call);
  const int64_t rows = pass.whole.rows, columns = pass.whole.columns;
  float *sums;
  TRY(sum_rows(&(RowSums){rows, columns, 2, add_layer_rows, &pass}, call->scratch, &sums));
  memcpy(call->outputs[OUT_OFFSET].f32, sums, (size_t)columns * sizeof *sums);
  memcpy(call->outputs[OUT_SCALE].f32, sums + columns, (size_t)columns * sizeof *sums);
  return OK;
}

const Op OP_BATCH_NORM_GRADIENT = {.name = "batch_norm_gradient",
                                   .run = run_batch_norm_gradient,
                                   .in_place = INPUT_BIT(IN_GRADIENT)};
const Op OP_LAYER_NORM_GRADIENT = {.name = "layer_norm_gradient",
                                   .run = run_layer_norm_gradient,
                                   .in_place = INPUT_BIT(IN_GRADIENT)};

static NormalizationOperands emit_gradients(Builder *b, NodeSpec spec,
                                            NormalizationOperands operands) {
  const Tensor types[] = {*value_type(operands.x), *value_type(operands.scale),
                          *value_type(operands.offset)};
  Value results[OUTPUT_COUNT];
  spec.outputs = types;
  emit_many(b, &spec, results, OUTPUT_COUNT);
  return (NormalizationOperands){results[OUT_X], results[OUT_SCALE], results[OUT_OFFSET]};
}

NormalizationOperands op_batch_norm_gradient(Builder *b, Value gradient,
                                             NormalizationOperands operands, Moments moments,
                                             NormalizationParams params) {
  const NodeSpec spec = {.op = &OP_BATCH_NORM_GRADIENT,
                         PARAMS(params),
                         INPUTS(gradient, operands.x, operands.scale, operands.offset, moments.mean,
                                moments.variance)};
  return emit_gradients(b, spec, operands);
}

NormalizationOperands op_layer_norm_gradient(Builder *b, Value gradient,
                                             NormalizationOperands operands, float epsilon) {
  const NormalizationParams params = {.epsilon = epsilon};
  const NodeSpec spec = {
      .op = &OP_LAYER_NORM_GRADIENT, PARAMS(params), INPUTS(gradient, operands.x, operands.scale)};
  return emit_gradients(b, spec, operands);
}
