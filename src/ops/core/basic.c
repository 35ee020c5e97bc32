#include "ops/core/basic.h"

#include "ops/independence/axis_rules.h"
#include "tensor/cast.h"

// The plan gives these two their tensors.
const Op OP_CONSTANT = {.name = "constant"};
const Op OP_PARAMETER = {.name = "parameter"};

Value op_parameter(Builder *b, const Tensor *description) {
  Graph *graph = b->graph;
  const Value value = emit(b, &(NodeSpec){.op = &OP_PARAMETER, .outputs = description});
  if (builder_ok(b)) {
    builder_check(b, VECTOR_PUSH(&graph->module->arena, &graph->parameters, value.node));
  }
  return value;
}

Value op_constant(Builder *b, const Tensor *tensor) {
  if (builder_ok(b)) builder_check(b, module_keep_tensor(b->graph->module, tensor));
  const Value value = emit(b, &(NodeSpec){.op = &OP_CONSTANT, .outputs = tensor});
  if (builder_ok(b)) {
    value.node->outputs[0] = *tensor;
    tensor->buffer->lasting = true;
  }
  return value;
}

static Value converted_constant(Builder *b, DType from, const void *elements, const Shape *shape,
                                DType dtype) {
  Tensor tensor = {0};
  if (builder_check(b, cast_is_possible(from, dtype) ? tensor_create(dtype, shape, &tensor)
                                                     : fail_dtype(dtype))) {
    cast_elements(from, elements, dtype, tensor.bytes, tensor_count(&tensor));
  }
  const Value value = op_constant(b, &tensor);
  tensor_release(&tensor);
  return value;
}

Value op_scalar(Builder *b, DType dtype, double number) {
  return converted_constant(b, DTYPE_FLOAT64, &number, &SCALAR_SHAPE, dtype);
}

Value op_integer(Builder *b, DType dtype, int64_t number) {
  return converted_constant(b, DTYPE_INT64, &number, &SCALAR_SHAPE, dtype);
}

Value op_integers(Builder *b, DType dtype, const int64_t *numbers, int64_t count) {
  return converted_constant(b, DTYPE_INT64, numbers, &SHAPE(count), dtype);
}

static Status run_failure(const Call *call) {
  return status_copy(call->params);
}

const Op OP_FAILURE = {.name = "failure", .run = run_failure, .allocates = true, .varies = true};

Value op_failure(Builder *b, Status error, const Tensor *description) {
  const Tensor nothing = {.shape = UNKNOWN_SHAPE};
  const Value value = emit(b, &(NodeSpec){.op = &OP_FAILURE,
                                          PARAMS(*error),
                                          .outputs = description != NULL ? description : &nothing});
  status_free(error);
  return value;
}

const Error *failure_error(const Node *node) {
  return node->params;
}

bool value_is_failure(Value value) {
  return value.node->op == &OP_FAILURE && value_dtype(value) == DTYPE_UNKNOWN;
}

static Status infer_cast(const Call *call) {
  const DType from = call->inputs[0].dtype, to = *(const DType *)call->params;
  if (!cast_is_possible(from, to)) {
    return fail(ERROR_DTYPE, "Can't cast %s to %s.", dtype_name(from), dtype_name(to));
  }
  call->outputs[0] = tensor_description(to, &call->inputs[0].shape);
  return OK;
}

static Status run_cast(const Call *call) {
  const Tensor *x = &call->inputs[0], *y = &call->outputs[0];
  cast_elements(x->dtype, x->bytes, y->dtype, y->bytes, tensor_count(x));
  return OK;
}

const Op OP_CAST = {.name = "cast",
                    .infer = infer_cast,
                    .run = run_cast,
                    .any_rank = true,
                    .keeps_axis = keeps_broadcast_axes};

Value op_cast(Builder *b, Value x, DType dtype) {
  if (value_dtype(x) == dtype) return x;
  return emit(b, &(NodeSpec){.op = &OP_CAST, PARAMS(dtype), INPUTS(x)});
}

Value op_widen(Builder *b, Value x) {
  const DType dtype = value_dtype(x);
  if (dtype == DTYPE_UINT32) return op_cast(b, x, DTYPE_INT64);
  if (dtype_is_integer(dtype) && dtype_size(dtype) <= 4) return op_cast(b, x, DTYPE_INT32);
  return dtype_is_float(dtype) && dtype_size(dtype) < 4 ? op_cast(b, x, DTYPE_FLOAT32) : x;
}
