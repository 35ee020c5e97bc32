#include "ops/core/identity.h"

static Status run_identity(const Call *call) {
  call->outputs[0] = tensor_move(&call->inputs[0]);
  return OK;
}

const Op OP_STOP_GRADIENT = {.name = "stop_gradient",
                             .infer = infer_like_inputs,
                             .run = run_identity,
                             .allocates = true,
                             .any_rank = true};

Value op_stop_gradient(Builder *b, Value x) {
  if (!dtype_is_float(value_dtype(x)) && !dtype_is_complex(value_dtype(x))) return x;
  return emit(b, &(NodeSpec){.op = &OP_STOP_GRADIENT, INPUTS(x)});
}

const Op OP_OPAQUE = {.name = "opaque",
                      .infer = infer_like_inputs,
                      .run = run_identity,
                      .allocates = true,
                      .any_rank = true,
                      .varies = true};

Value op_opaque(Builder *b, Value x) {
  return emit(b, &(NodeSpec){.op = &OP_OPAQUE, INPUTS(x)});
}

static Status infer_require(const Call *call) {
  const DType dtype = call->inputs[1].dtype;
  return dtype == DTYPE_BOOL ? infer_like_inputs(call) : fail_dtype(dtype);
}

static bool is_all_true(const Tensor *condition) {
  const size_t count = (size_t)tensor_count(condition);
  return count == 0 || memchr(condition->u8, false, count) == NULL;
}

static Status run_require(const Call *call) {
  if (is_all_true(&call->inputs[1])) return run_identity(call);
  return fail(ERROR_ARGUMENT, "%s", *(const char *const *)call->params);
}

const Op OP_REQUIRE = {.name = "require",
                       .infer = infer_require,
                       .run = run_require,
                       .allocates = true,
                       .any_rank = true};

Value op_require(Builder *b, Value x, Value condition, const char *message) {
  const Tensor *known = value_constant(condition);
  if (known != NULL && known->dtype == DTYPE_BOOL && is_all_true(known)) return x;
  return emit(b, &(NodeSpec){.op = &OP_REQUIRE, PARAMS(message), INPUTS(x, condition)});
}
