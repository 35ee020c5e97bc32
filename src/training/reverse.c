#include "training/reverse.h"

#include "ops/array/layout.h"
#include "ops/core/basic.h"
#include "training/sweep.h"

Gradient *gradients_create(Builder *b, const Varied *varied) {
  Gradient *sums = BUILDER_NEW(b, Gradient, varied->value_count + varied->variable_count);
  if (!builder_ok(b)) return NULL;
  for (int32_t i = 0; i < varied->value_count; i++) sums[i].of = varied->values[i];
  for (int32_t i = 0; i < varied->variable_count; i++) {
    sums[varied->value_count + i].variable = varied->variables[i];
  }
  return sums;
}

void differentiate(Builder *b, const Value *outputs, const Value *seeds, int32_t output_count,
                   const Varied *varied, Gradient *sums) {
  Sweep sweep;
  if (!sweep_begin(b, b->graph, relevance_find(b, varied, outputs, output_count), &sweep)) return;
  for (int32_t i = 0; i < varied->value_count; i++) {
    sweep_collect(&sweep, varied->values[i], &sums[i]);
  }
  for (int32_t i = 0; i < varied->variable_count; i++) {
    sweep.variable_sums[i] = &sums[varied->value_count + i];
  }
  for (int32_t i = 0; i < output_count; i++) sweep_seed(&sweep, outputs[i], seeds[i]);
  sweep_run(&sweep);
}

void differentiate_sum(Builder *b, Value output, const Varied *varied, Gradient *sums) {
  output = builder_capture(b, output);
  if (!value_is_differentiable(output) || value_dtype(output) == DTYPE_LIST) {
    builder_fail(b, ERROR_DTYPE, "Can't take the gradient of a value of dtype %s.",
                 dtype_name(value_dtype(output)));
  }
  const Value ones = op_broadcast_like(b, op_scalar(b, value_dtype(output), 1), output);
  differentiate(b, &output, &ones, 1, varied, sums);
}
