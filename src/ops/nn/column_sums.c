#include "ops/nn/column_sums.h"

#include "ops/nn/partial_sums.h"

static void add_rows(const void *context, int64_t first, int64_t count, float *sums) {
  const Call *call = context;
  const ColumnTerm term = *(const ColumnTerm *)call->params;
  const int64_t columns = tensor_count(call->outputs), at = first * columns;
  const float *other = call->inputs[1].f32 + (term == TERM_PRODUCT ? at : 0);
  kernels()->add_columns(term, call->inputs[0].f32 + at, other, count, columns, sums);
}

static Status run_column_sums(const Call *call) {
  const int64_t columns = tensor_count(call->outputs);
  const RowSums task = {tensor_count(call->inputs) / columns, columns, 1, add_rows, call};
  float *totals;
  TRY(sum_rows(&task, call->scratch, &totals));
  memcpy(call->outputs->f32, totals, tensor_byte_size(call->outputs));
  return OK;
}

const Op OP_COLUMN_SUMS = {.name = "column_sums", .run = run_column_sums};

Value op_column_sums(Builder *b, ColumnTerm term, Value x, Value other, const Shape *shape) {
  const Tensor type = tensor_description(DTYPE_FLOAT32, shape);
  return emit(b,
              &(NodeSpec){.op = &OP_COLUMN_SUMS, PARAMS(term), INPUTS(x, other), .outputs = &type});
}
