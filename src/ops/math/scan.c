#include "ops/math/scan.h"

#include "base/threads.h"
#include "ops/core/basic.h"
#include "ops/independence/row_rules.h"
#include "ops/math/numbers.h"
#include "ops/math/special.h"

// Running totals ---------------------------------------------------------------------------------

static Status infer_scan(const Call *call) {
  const ScanParams *params = call->params;
  const DType dtype = call->inputs[0].dtype;
  if (dtype != wide_dtype(dtype) || (params->kind == SCAN_LOG_SUM_EXP && dtype != DTYPE_FLOAT64)) {
    return fail_dtype(dtype);
  }
  call->outputs[0] = tensor_describe(&call->inputs[0]);
  return OK;
}

// The indices of the elements along the axis, in the order that they are met.
typedef struct {
  int64_t first, step, count;
} Line;

#define SCAN_LINE(Type, identity, next_total)                                                      \
  const Type *source = (const Type *)call->inputs[0].bytes;                                        \
  Type *target = (Type *)call->outputs[0].bytes, total = identity;                                 \
  for (int64_t i = 0, at = line.first; i < line.count; i++, at += line.step) {                     \
    const Type x = source[at], before = total;                                                     \
    total = next_total;                                                                            \
    target[at] = params->is_exclusive ? before : total;                                            \
  }

static void scan_line(const Call *call, Line line) {
  const ScanParams *params = call->params;
  const bool multiplies = params->kind == SCAN_PRODUCT;
  if (params->kind == SCAN_LOG_SUM_EXP) {
    SCAN_LINE(double, -INFINITY, log_add_exp(total, x))
  } else if (call->inputs[0].dtype == DTYPE_FLOAT64) {
    SCAN_LINE(double, multiplies, multiplies ? total *x : total + x)
  } else if (call->inputs[0].dtype == DTYPE_COMPLEX128) {
    SCAN_LINE(Complex, multiplies, multiplies ? total * x : total + x)
  } else {
    SCAN_LINE(uint64_t, multiplies, multiplies ? total * x : total + x)
  }
}

static void scan_lines(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Call *call = context;
  const ScanParams *params = call->params;
  const Shape *shape = &call->inputs[0].shape;
  const int64_t count = shape->dims[params->axis];
  const int64_t inner = shape_span(shape, params->axis + 1, shape->rank);
  for (int64_t i = begin; i < end; i++) {
    const int64_t first = i / inner * count * inner + i % inner;
    scan_line(call, params->is_reversed ? (Line){first + (count - 1) * inner, -inner, count}
                                        : (Line){first, inner, count});
  }
}

static Status run_scan(const Call *call) {
  const Tensor *x = &call->inputs[0];
  const int64_t count = x->shape.dims[((const ScanParams *)call->params)->axis];
  return parallel_for(tensor_count(x) / count, 8 * count, scan_lines, call);
}

static int32_t keeps_unscanned_axes(const Call *call, int32_t input, int32_t axis) {
  (void)input;
  return axis != ((const ScanParams *)call->params)->axis ? axis : NO_AXIS;
}

const Op OP_SCAN = {.name = "scan",
                    .infer = infer_scan,
                    .run = run_scan,
                    .in_place = INPUT_BIT(0),
                    .keeps_axis = keeps_unscanned_axes};

Value op_scan(Builder *b, Value x, ScanParams params) {
  const DType dtype = value_dtype(x);
  if (value_rank(x) == UNKNOWN) return builder_lack(b, "The rank of an operand");
  if (!dtype_is_number(dtype)) builder_check(b, fail_dtype(dtype));
  builder_check(b, axis_resolve(params.axis, value_rank(x), &params.axis));
  const Value wide = op_cast(b, x, wide_dtype(dtype));
  return op_cast(b, emit(b, &(NodeSpec){.op = &OP_SCAN, PARAMS(params), INPUTS(wide)}), dtype);
}

// Ranges -----------------------------------------------------------------------------------------

static double count_integers(int64_t start, int64_t limit, int64_t step) {
  const uint64_t distance = step > 0 ? (uint64_t)limit - start : (uint64_t)start - limit;
  const uint64_t stride = step > 0 ? (uint64_t)step : 0 - (uint64_t)step;
  const uint64_t count = distance / stride + (distance % stride != 0);
  return (double)count;
}

static Status count_range(const Tensor *inputs, int64_t *count) {
  const double start = tensor_number(&inputs[0], 0), limit = tensor_number(&inputs[1], 0);
  const double step = tensor_number(&inputs[2], 0);
  if (!(step > 0 ? start <= limit : step < 0 && start >= limit)) {
    return fail(ERROR_ARGUMENT, "Steps of %g never lead from %g to %g.", step, start, limit);
  }
  double length = ceil((limit - start) / step);
  if (inputs[0].dtype == DTYPE_FLOAT32) {
    length = ceilf(((float)limit - (float)start) / (float)step);
  } else if (dtype_is_integer(inputs[0].dtype)) {
    length = count_integers(tensor_integer(&inputs[0], 0), tensor_integer(&inputs[1], 0),
                            tensor_integer(&inputs[2], 0));
  }
  if (!(length <= (double)MAX_TENSOR_BYTES)) {
    return fail(ERROR_LIMIT, "A range of %g elements is too long.", length);
  }
  *count = (int64_t)length;
  return OK;
}

static Status infer_range(const Call *call) {
  const DType dtype = call->inputs[0].dtype;
  if (!dtype_is_integer(dtype) && !dtype_is_float(dtype)) return fail_dtype(dtype);
  bool is_known = true;
  for (int32_t i = 0; i < call->input_count; i++) {
    TRY(require_same_dtype(&call->inputs[0], &call->inputs[i]));
    TRY(require_rank(&call->inputs[i], 0, "A range's start, limit or step"));
    is_known = is_known && tensor_has_data(&call->inputs[i]);
  }
  int64_t count = UNKNOWN;
  if (is_known) TRY(count_range(call->inputs, &count));
  call->outputs[0] = tensor_description(dtype, &SHAPE(count));
  return OK;
}

static Status run_range(const Call *call) {
  const Tensor *result = &call->outputs[0];
  const DType wide = wide_dtype(result->dtype);
  const int64_t count = tensor_count(result), size = dtype_size(result->dtype);
  Block start, step, block;
  cast_elements(result->dtype, call->inputs[0].bytes, wide, &start, 1);
  cast_elements(result->dtype, call->inputs[2].bytes, wide, &step, 1);
  for (int64_t done = 0; done < count; done += BLOCK_LENGTH) {
    const int64_t length = piece_length(done, count, BLOCK_LENGTH);
    for (int64_t i = 0; i < length; i++) {
      if (wide == DTYPE_FLOAT64) {
        block.reals[i] = start.reals[0] + (double)(done + i) * step.reals[0];
      } else {
        block.naturals[i] = start.naturals[0] + (uint64_t)(done + i) * step.naturals[0];
      }
    }
    cast_elements(wide, &block, result->dtype, result->bytes + done * size, length);
  }
  return OK;
}

const Op OP_RANGE = {.name = "range",
                     .infer = infer_range,
                     .run = run_range,
                     .value_inputs = INPUT_BIT(0) | INPUT_BIT(1) | INPUT_BIT(2),
                     .any_rank = true,
                     .derive_rows = rows_of_range};

Value op_range(Builder *b, Value start, Value limit, Value step) {
  return emit(b, &(NodeSpec){.op = &OP_RANGE, INPUTS(start, limit, step)});
}

Value op_iota(Builder *b, Value count) {
  const Value zero = op_integer(b, value_dtype(count), 0);
  return op_range(b, zero, count, op_integer(b, value_dtype(count), 1));
}
