#include "ops/core/custom_gradient.h"

static Status run_first_inputs(const Call *call) {
  for (int32_t i = 0; i < call->output_count; i++) call->outputs[i] = tensor_move(&call->inputs[i]);
  return OK;
}

const Op OP_CUSTOM_GRADIENT = {.name = "custom_gradient",
                               .infer = infer_like_inputs,
                               .run = run_first_inputs,
                               .allocates = true,
                               .takes_objects = true,
                               .any_rank = true};

void op_custom_gradient(Builder *b, Body backward, const Value *inputs, int32_t input_count,
                        Value *results, int32_t result_count) {
  const NodeSpec spec = {
      .op = &OP_CUSTOM_GRADIENT, PARAMS(backward), .inputs = inputs, .input_count = input_count};
  emit_many(b, &spec, results, result_count);
}
