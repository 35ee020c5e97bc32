#include "ops/encode.h"

#include "base/threads.h"
#include "ops/basic.h"

static Status infer_bucketize(const Call *call) {
  const Shape *x = &call->inputs[0].shape, *boundaries = &call->inputs[1].shape;
  const bool is_by_row =
      boundaries->rank == 2 && x->rank == 2 && size_compatible(x->dims[0], boundaries->dims[0]);
  if (!is_by_row) TRY(require_rank(&call->inputs[1], 1, "The boundaries"));
  call->outputs[0] = tensor_description(DTYPE_INT64, x);
  return OK;
}

static void find_buckets(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Call *call = context;
  const Tensor *x = &call->inputs[0], *boundaries = &call->inputs[1];
  const int64_t count = boundaries->shape.dims[boundaries->shape.rank - 1];
  for (int64_t i = begin; i < end; i++) {
    const int64_t row = boundaries->shape.rank == 2 ? i / x->shape.dims[1] : 0;
    int64_t low = 0, high = count;
    while (low < high) {
      const int64_t middle = low + (high - low) / 2;
      if (x->f64[i] < boundaries->f64[row * count + middle]) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    call->outputs[0].i64[i] = low;
  }
}

static Status run_bucketize(const Call *call) {
  return parallel_for(tensor_count(&call->inputs[0]), 32, find_buckets, call);
}

static const Op OP_BUCKETIZE = {
    .name = "bucketize", .infer = infer_bucketize, .run = run_bucketize};

Value op_bucketize(Builder *b, Value x, Value boundaries) {
  x = op_cast(b, x, DTYPE_FLOAT64);
  boundaries = op_cast(b, boundaries, DTYPE_FLOAT64);
  return emit(b, &(NodeSpec){.op = &OP_BUCKETIZE, INPUTS(x, boundaries)});
}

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

static const Op OP_BITCAST = {.name = "bitcast", .infer = infer_bitcast, .run = run_bitcast};

Value op_bitcast(Builder *b, Value x, DType dtype) {
  if (value_dtype(x) == dtype) return x;
  return emit(b, &(NodeSpec){.op = &OP_BITCAST, PARAMS(dtype), INPUTS(x)});
}
