#include "ops/core/user.h"

static const UserFunction *function_of(const Call *call) {
  return *(const UserFunction *const *)call->params;
}

// `what` is "Result" or "The gradient of input".
static Status check_results(const Call *call, const Tensor *declared, const char *what) {
  for (int32_t i = 0; i < call->output_count; i++) {
    const Tensor *result = &call->outputs[i];
    if (!tensor_has_data(result) || result->dtype != declared[i].dtype) {
      return fail(ERROR_UDF, "%s %d of user function `%s` must be an array of %s.", what, i + 1,
                  function_of(call)->name, dtype_name(declared[i].dtype));
    }
    if (!shape_compatible(&result->shape, &declared[i].shape)) {
      return fail(ERROR_UDF, "%s %d of user function `%s` has shape %s, where %s was expected.",
                  what, i + 1, function_of(call)->name, shape_text(&result->shape).text,
                  shape_text(&declared[i].shape).text);
    }
  }
  return OK;
}

static Status infer_forward(const Call *call) {
  for (int32_t i = 0; i < call->output_count; i++) {
    const UserOutput *output = &function_of(call)->outputs[i];
    call->outputs[i] =
        tensor_describe(output->like == NOT_FOUND ? &output->type : &call->inputs[output->like]);
  }
  return OK;
}

static Status run_forward(const Call *call) {
  const Tensor *declared;
  TRY_ALLOC(declared = ARENA_COPY(call->scratch, call->outputs, call->output_count));
  TRY(function_of(call)->forward(function_of(call), call));
  return check_results(call, declared, "Result");
}

static Status run_backward(const Call *call) {
  TRY(function_of(call)->backward(function_of(call), call));
  for (int32_t i = 0; i < call->output_count; i++) {
    if (tensor_has_data(&call->outputs[i])) continue;
    TRY(tensor_zeros(call->inputs[i].dtype, &call->inputs[i].shape, &call->outputs[i]));
  }
  return check_results(call, call->inputs, "The gradient of input");
}

// A user's function need not be pure, so it is never folded.
#define USER_OP .allocates = true, .any_rank = true, .varies = true

const Op OP_USER = {.name = "user", .infer = infer_forward, .run = run_forward, USER_OP};
static const Op OP_USER_BACKWARD = {
    .name = "user_backward", .infer = infer_like_inputs, .run = run_backward, USER_OP};

void op_user(Builder *b, const UserFunction *function, const Value *inputs, Value *results) {
  const NodeSpec spec = {
      .op = &OP_USER, PARAMS(function), .inputs = inputs, .input_count = function->input_count};
  emit_many(b, &spec, results, function->output_count);
}

void op_user_backward(Builder *b, const UserFunction *function, const Value *inputs,
                      const Value *output_gradients, Value *input_gradients) {
  if (function->backward == NULL) {
    builder_fail(b, ERROR_UNSUPPORTED,
                 "User function `%s` has no gradient.\nGive user_function() a `backward`.",
                 function->name);
  }
  const int32_t own = function->input_count, count = own + function->output_count;
  Value *operands = BUILDER_NEW(b, Value, count);
  for (int32_t i = 0; builder_ok(b) && i < count; i++) {
    operands[i] = i < own ? inputs[i] : output_gradients[i - own];
  }
  const NodeSpec spec = {
      .op = &OP_USER_BACKWARD, PARAMS(function), .inputs = operands, .input_count = count};
  emit_many(b, &spec, input_gradients, own);
}
