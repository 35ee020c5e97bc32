#include "ops/state/timestamp.h"

#include "base/clock.h"

static Status run_timestamp(const Call *call) {
  call->outputs[0].f64[0] = clock_unix_seconds();
  return OK;
}

static Status infer_timestamp(const Call *call) {
  call->outputs[0] = tensor_description(DTYPE_FLOAT64, &SCALAR_SHAPE);
  return OK;
}

static const Op OP_TIMESTAMP = {
    .name = "timestamp", .infer = infer_timestamp, .run = run_timestamp, .varies = true};

Value op_timestamp(Builder *b) {
  return emit(b, &(NodeSpec){.op = &OP_TIMESTAMP});
}
