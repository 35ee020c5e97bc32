#include "ops/nn/separable.h"

#include "ops/independence/axis_rules.h"
#include "ops/nn/convolve.h"

typedef struct {
  const Tensor *operands[MOST_STAGES];
  Tensor values[MOST_STAGES + 1]; // The input, and then a description of each stage's output.
} Stages;

static Status describe_stages(const Call *call, Stages *stages) {
  const SeparableParams *params = call->params;
  const Tensor *operands = &call->inputs[1];
  stages->values[0] = call->inputs[0];
  for (int32_t i = 0; i < params->stage_count; i++) {
    Shape shape;
    TRY(convolution_shape(&params->stages[i], &stages->values[i].shape, &operands->shape, &shape));
    stages->values[i + 1] = tensor_description(DTYPE_FLOAT32, &shape);
    stages->operands[i] = operands;
    operands += 1 + epilogue_operand_count(&params->stages[i].epilogue);
  }
  return OK;
}

static Status infer_separable(const Call *call) {
  Stages stages;
  TRY(describe_stages(call, &stages));
  call->outputs[0] = stages.values[((const SeparableParams *)call->params)->stage_count];
  return OK;
}

static Status run_separable(const Call *call) {
  const SeparableParams *params = call->params;
  Stages stages;
  TRY(describe_stages(call, &stages));
  stages.values[params->stage_count] = call->outputs[0];
  Convolution c[MOST_STAGES];
  for (int32_t i = 0; i < params->stage_count; i++) {
    c[i] = forward_convolution(&params->stages[i], &stages.values[i], stages.operands[i],
                               &stages.values[i + 1], call->scratch);
  }
  const int32_t middle = params->expands;
  return convolve_by_lines(params->expands ? &c[0] : NULL, &c[middle],
                           middle + 1 < params->stage_count ? &c[middle + 1] : NULL);
}

static int32_t keeps_batch(const Call *call, int32_t input, int32_t axis) {
  const SeparableParams *params = call->params;
  const bool is_residual = input == call->input_count - 1 &&
                           params->stages[params->stage_count - 1].epilogue.has_residual;
  return input == 0 || is_residual ? keeps_first_axes(call, input, axis) : NO_AXIS;
}

const Op OP_SEPARABLE = {.name = "convolve_separable",
                         .infer = infer_separable,
                         .run = run_separable,
                         .keeps_axis = keeps_batch};
