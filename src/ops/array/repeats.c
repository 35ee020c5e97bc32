#include "ops/array/repeats.h"

#include <float.h>
#include <math.h>

#include "base/host.h"
#include "ops/independence/row_rules.h"
#include "tensor/cast.h"

static Status infer_repeats(const Call *call) {
  const Tensor *counts = &call->inputs[0];
  if (counts->dtype != DTYPE_FLOAT32 && counts->dtype != DTYPE_FLOAT64) {
    return fail_dtype(counts->dtype);
  }
  TRY(require_rank(counts, 2, "The counts"));
  call->outputs[0] = tensor_description(DTYPE_INT64, &SHAPE(counts->shape.dims[0], UNKNOWN));
  call->outputs[1] = tensor_description(DTYPE_BOOL, &call->outputs[0].shape);
  return OK;
}

// Gives the row's length, and writes its indices unless they are NULL. The margin absorbs rounding,
// so that 1/3 + 1/3 + 1/3 does not count as more than 1.
static int64_t repeat_row(const Tensor *counts, int64_t row, int64_t *indices) {
  const int64_t width = counts->shape.dims[1];
  const double margin = 1 - (counts->dtype == DTYPE_FLOAT32 ? FLT_EPSILON : DBL_EPSILON);
  double total = 0;
  int64_t length = 0;
  for (int64_t t = 0; t < width; t++) {
    total += tensor_number(counts, row * width + t);
    const double wanted = ceil(total * margin);
    if (!(wanted > (double)length)) continue;
    const int64_t end = (int64_t)fmin(wanted, (double)MAX_TENSOR_BYTES);
    for (int64_t i = length; indices != NULL && i < end; i++) indices[i] = t;
    length = end;
  }
  return length;
}

static Status run_repeats(const Call *call) {
  const Tensor *counts = &call->inputs[0];
  const int64_t rows = counts->shape.dims[0];
  int64_t longest = 0;
  for (int64_t row = 0; row < rows && counts->shape.dims[1] > 0; row++) {
    const int64_t length = repeat_row(counts, row, NULL);
    if (length > longest) longest = length;
  }
  Tensor *indices = &call->outputs[0], *are_used = &call->outputs[1];
  TRY(tensor_zeros(DTYPE_INT64, &SHAPE(rows, longest), indices));
  TRY(tensor_zeros(DTYPE_BOOL, &indices->shape, are_used));
  for (int64_t row = 0; row < rows && longest > 0; row++) {
    const int64_t length = repeat_row(counts, row, indices->i64 + row * longest);
    memset(are_used->u8 + row * longest, true, (size_t)length);
    TRY(host_check_interrupt(counts->shape.dims[1] + length));
  }
  return OK;
}

static const Op OP_REPEATS = {.name = "repeats",
                              .infer = infer_repeats,
                              .run = run_repeats,
                              .allocates = true,
                              .derive_rows = rows_of_repeats};

Repeats op_repeats(Builder *b, Value counts) {
  Value results[2];
  emit_many(b, &(NodeSpec){.op = &OP_REPEATS, INPUTS(counts)}, results, 2);
  return (Repeats){results[0], results[1]};
}
