#include "ops/nn/softmax.h"

#include <math.h>

#include "base/threads.h"
#include "kernels/kernels.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"

enum { WORK_PER_ELEMENT = 4 };

// A row is `length` elements that lie `step` apart.
typedef struct {
  const Tensor *x, *y;
  int64_t length, step;
  bool takes_logarithm;
} SoftmaxRun;

static double element(const Tensor *x, int64_t at) {
  return x->dtype == DTYPE_FLOAT32 ? x->f32[at] : x->f64[at];
}

static void strided_row(const SoftmaxRun *rows, int64_t first) {
  const int64_t end = first + rows->length * rows->step;
  double largest = -INFINITY, sum = 0;
  for (int64_t i = first; i < end; i += rows->step) largest = fmax(largest, element(rows->x, i));
  for (int64_t i = first; i < end; i += rows->step) sum += exp(element(rows->x, i) - largest);
  const double log_sum = log(sum);
  for (int64_t i = first; i < end; i += rows->step) {
    const double shifted = element(rows->x, i) - largest;
    const double result = rows->takes_logarithm ? shifted - log_sum : exp(shifted) / sum;
    if (rows->y->dtype == DTYPE_FLOAT32) {
      rows->y->f32[i] = (float)result;
    } else {
      rows->y->f64[i] = result;
    }
  }
}

// It needs `x` after it has written `y`.
static void log_softmax_row(const float *x, float *y, int64_t length) {
  const Kernels *table = kernels();
  const float largest = table->largest(x, length);
  table->binary[VECTOR_SUBTRACT](x, 1, &largest, 0, y, length);
  table->unary[VECTOR_EXP](y, y, length);
  const float log_sum = logf(table->sum(y, length));
  table->binary[VECTOR_SUBTRACT](x, 1, &largest, 0, y, length);
  table->binary[VECTOR_SUBTRACT](y, 1, &log_sum, 0, y, length);
}

static void run_rows(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const SoftmaxRun *rows = context;
  for (int64_t row = begin; row < end; row++) {
    const int64_t first = row * rows->length;
    if (rows->x->dtype != DTYPE_FLOAT32 || rows->step != 1) {
      strided_row(rows, row / rows->step * rows->length * rows->step + row % rows->step);
    } else if (rows->takes_logarithm) {
      log_softmax_row(rows->x->f32 + first, rows->y->f32 + first, rows->length);
    } else {
      kernels()->softmax(rows->x->f32 + first, rows->y->f32 + first, rows->length);
    }
  }
}

static Status infer_softmax(const Call *call) {
  const Tensor *x = &call->inputs[0];
  if (x->dtype != DTYPE_FLOAT32 && x->dtype != DTYPE_FLOAT64) return fail_dtype(x->dtype);
  call->outputs[0] = tensor_describe(x);
  return OK;
}

static Status run_along_axis(const Call *call, bool takes_logarithm) {
  const Tensor *x = &call->inputs[0];
  const int32_t axis = *(const int32_t *)call->params;
  const SoftmaxRun rows = {x, &call->outputs[0], x->shape.dims[axis],
                           shape_span(&x->shape, axis + 1, x->shape.rank), takes_logarithm};
  return parallel_for(tensor_count(x) / rows.length, rows.length * WORK_PER_ELEMENT, run_rows,
                      &rows);
}

static Status run_softmax(const Call *call) {
  return run_along_axis(call, false);
}

static Status run_log_softmax(const Call *call) {
  return run_along_axis(call, true);
}

const Op OP_SOFTMAX = {.name = "softmax",
                       .infer = infer_softmax,
                       .run = run_softmax,
                       .in_place = INPUT_BIT(0),
                       .keeps_axis = keeps_other_axes};
const Op OP_LOG_SOFTMAX = {.name = "log_softmax",
                           .infer = infer_softmax,
                           .run = run_log_softmax,
                           .keeps_axis = keeps_other_axes};

static Value emit_along_axis(Builder *b, const Op *op, Value x, int32_t axis) {
  if (value_rank(x) == UNKNOWN) return builder_lack(b, "The rank of an operand");
  builder_check(b, axis_resolve(axis, value_rank(x), &axis));
  const Value y = emit(b, &(NodeSpec){.op = op, PARAMS(axis), INPUTS(op_widen(b, x))});
  return op_cast(b, y, value_dtype(x));
}

Value op_softmax(Builder *b, Value x, int32_t axis) {
  return emit_along_axis(b, &OP_SOFTMAX, x, axis);
}

Value op_log_softmax(Builder *b, Value x, int32_t axis) {
  return emit_along_axis(b, &OP_LOG_SOFTMAX, x, axis);
}
