#include "ops/array/bitcast.h"

static Status infer_bitcast(const Call *call) {
  const DType from = call->inputs[0].dtype, to = *(const DType *)call->params;
  if (!dtype_is_number(from)) return fail_dtype(from);
  if (!dtype_is_number(to)) return fail_dtype(to);
  const int64_t from_size = dtype_size(from), to_size = dtype_size(to);
  Shape shape = call->inputs[0].shape;
  if (from_size > to_size) TRY(shape_append(&shape, from_size / to_size));
  if (from_size < to_size &&
      (shape.rank == 0 || !size_compatible(shape.dims[--shape.rank], to_size / from_size))) {
    return fail(ERROR_SHAPE, "To make %s of %s, the last axis must have size %d. The shape is %s.",
                dtype_name(to), dtype_name(from), (int)(to_size / from_size),
                shape_text(&call->inputs[0].shape).text);
  }
  call->outputs[0] = tensor_description(to, &shape);
  return OK;
}

// A view might not be aligned for the wider dtype.
static Status run_bitcast(const Call *call) {
  memcpy(call->outputs[0].bytes, call->inputs[0].bytes, tensor_byte_size(&call->inputs[0]));
  return OK;
}

static int32_t keeps_numbers(const Call *call, int32_t input, int32_t axis) {
  (void)input;
  return axis < call->outputs[0].shape.rank ? axis : NO_AXIS;
}

static const Op OP_BITCAST = {
    .name = "bitcast", .infer = infer_bitcast, .run = run_bitcast, .keeps_axis = keeps_numbers};

Value op_bitcast(Builder *b, Value x, DType dtype) {
  if (value_dtype(x) == dtype) return x;
  return emit(b, &(NodeSpec){.op = &OP_BITCAST, PARAMS(dtype), INPUTS(x)});
}
