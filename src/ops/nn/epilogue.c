#include "ops/nn/epilogue.h"

enum { FIRST_OPERAND = 2 };

Status epilogue_check(const EpilogueParams *params, const Call *call) {
  const Shape *result = &call->outputs[0].shape;
  for (int32_t i = FIRST_OPERAND; i < call->input_count; i++) {
    const bool is_residual = params->has_residual && i == call->input_count - 1;
    const int64_t wanted = is_residual ? shape_count(result) : result->dims[result->rank - 1];
    if (!size_compatible(tensor_count(&call->inputs[i]), wanted)) {
      return fail(ERROR_SHAPE, "An operand of shape %s does not fit a result of shape %s.",
                  shape_text(&call->inputs[i].shape).text, shape_text(result).text);
    }
  }
  return OK;
}

int32_t keeps_residual_batch(const Call *call, int32_t input, int32_t axis) {
  const bool is_residual = input >= FIRST_OPERAND &&
                           tensor_count(&call->inputs[input]) == tensor_count(&call->outputs[0]);
  return is_residual && axis == 0 ? 0 : NO_AXIS;
}

Epilogue epilogue_from_params(const EpilogueParams *params, const Call *call) {
  return epilogue_from_operands(params, &call->inputs[FIRST_OPERAND]);
}

Epilogue epilogue_from_operands(const EpilogueParams *params, const Tensor *operands) {
  Epilogue epilogue = {.clamps_before_residual = params->clamps_before_residual,
                       .clamps = params->clamps,
                       .lowest = params->lowest,
                       .highest = params->highest};
  if (params->has_scale) epilogue.scale = (operands++)->f32;
  if (params->has_bias) epilogue.bias = (operands++)->f32;
  if (params->has_residual) epilogue.residual = operands->f32;
  if (params->activates) epilogue.activation = kernels()->unary[params->activation];
  return epilogue;
}

int32_t epilogue_operand_count(const EpilogueParams *params) {
  return params->has_scale + params->has_bias + params->has_residual;
}
