#include "ops/math/matmul.h"

#include "base/threads.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"
#include "ops/nn/gemm_transposed.h"
#include "ops/nn/packing.h"

// A matmul that costs more than this is split between threads. Smaller ones get a thread each.
enum { MOST_SERIAL_WORK = 1 << 18 };

// A transposed left operand that is no deeper than this stays in the cache as it lies.
enum { MOST_STRIDED_DEPTH = 64 };

static Shape batch_shape(const Tensor *tensor) {
  Shape shape = tensor->shape;
  shape.rank -= 2;
  return shape;
}

static bool is_computed_in(DType dtype) {
  return dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT64 || dtype == DTYPE_INT64 ||
         dtype == DTYPE_COMPLEX128;
}

static Status infer_matmul(const Call *call) {
  const MatmulParams *params = call->params;
  const Tensor *left = &call->inputs[0], *right = &call->inputs[1];
  if (!is_computed_in(left->dtype)) return fail_dtype(left->dtype);
  bool fits = left->shape.rank >= 2 && right->shape.rank >= 2;
  fits = fits && size_compatible(matrix_of(left, params->transposes_left).columns,
                                 matrix_of(right, params->transposes_right).rows);
  if (!fits) {
    return fail(ERROR_SHAPE, "Can't multiply matrices of shapes %s%s and %s%s.",
                shape_text(&left->shape).text, params->transposes_left ? ", transposed," : "",
                shape_text(&right->shape).text, params->transposes_right ? ", transposed" : "");
  }
  const Shape left_batch = batch_shape(left), right_batch = batch_shape(right);
  Shape shape;
  TRY(shape_broadcast(&left_batch, &right_batch, &shape));
  TRY(shape_append(&shape, matrix_of(left, params->transposes_left).rows));
  TRY(shape_append(&shape, matrix_of(right, params->transposes_right).columns));
  call->outputs[0] = tensor_description(left->dtype, &shape);
  return epilogue_check(&params->epilogue, call);
}

typedef struct {
  const Tensor *left, *right, *result;
  Matrix a, b; // The first of each operand's matrices.
  Gemm first;
} Matmuls;

// Which of an operand's matrices goes into one of the result's.
static int64_t source_matrix(const Tensor *operand, const Tensor *result, int64_t index) {
  int64_t matrix = 0, stride = 1;
  for (int32_t back = 3; back <= operand->shape.rank; back++) {
    const int64_t size = result->shape.dims[result->shape.rank - back];
    const int64_t own_size = operand->shape.dims[operand->shape.rank - back];
    if (own_size > 1) matrix += index % size * stride;
    index /= size;
    stride *= own_size;
  }
  return matrix;
}

static Gemm gemm_at(const Matmuls *p, int64_t index) {
  Gemm gemm = p->first;
  const int64_t offset = index * gemm.rows * gemm.columns;
  gemm.left += source_matrix(p->left, p->result, index) * gemm.rows * gemm.depth;
  if (gemm.panels != NULL) {
    gemm.panels += source_matrix(p->right, p->result, index) * packed_count(&p->b);
  }
  gemm.result += offset;
  gemm.epilogue = epilogue_at(&gemm.epilogue, 0, offset);
  return gemm;
}

static void run_gemms(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  for (int64_t i = begin; i < end; i++) {
    const Gemm gemm = gemm_at(context, i);
    gemm_serial(&gemm);
  }
}

static Status multiply_transposed(const Matmuls *p, int64_t count, Arena *scratch) {
  for (int64_t i = 0; i < count; i++) {
    Gemm gemm = gemm_at(p, i);
    gemm.rows = p->a.columns;
    gemm.row_stride = gemm.depth = p->a.rows;
    gemm.step = 1;
    Matrix right = p->b;
    right.elements += source_matrix(p->right, p->result, i) * right.rows * right.columns;
    TRY(gemm_transposed(&gemm, &right, scratch));
    arena_reset(scratch);
  }
  return OK;
}

static Status multiply_float32(const Call *call, Matmuls *p) {
  const MatmulParams *params = call->params;
  const int64_t count = shape_span(&p->result->shape, 0, p->result->shape.rank - 2);
  const int64_t right_count = shape_span(&p->right->shape, 0, p->right->shape.rank - 2);
  Gemm *gemm = &p->first;
  *gemm = (Gemm){.left = p->a.elements,
                 .rows = p->a.rows,
                 .row_stride = p->a.row_stride,
                 .depth = p->a.columns,
                 .step = p->a.column_stride,
                 .columns = p->b.columns,
                 .result = p->result->f32,
                 .result_stride = p->b.columns,
                 .epilogue = epilogue_from_params(&params->epilogue, call)};
  const int64_t work = gemm_work(gemm->rows, gemm->depth, gemm->columns);
  if (params->transposes_left && gemm->depth > MOST_STRIDED_DEPTH &&
      (count == 1 || work > MOST_SERIAL_WORK)) {
    return multiply_transposed(p, count, call->scratch);
  }
  TRY(pack_matrices(p->right, &p->b, right_count, p->b.rows * p->b.columns, call->scratch,
                    &gemm->panels));
  if (count == 1 || (right_count == 1 && !params->transposes_left)) {
    gemm->rows *= count;
    return gemm_parallel(gemm);
  }
  if (work <= MOST_SERIAL_WORK) return parallel_for(count, work, run_gemms, p);
  for (int64_t i = 0; i < count; i++) {
    const Gemm one = gemm_at(p, i);
    TRY(gemm_parallel(&one));
  }
  return OK;
}

// Adds element `a` of the left operand, times the right one's row at `b`, to the row at `c`.
static void add_scaled_row(const Matmuls *p, int64_t a, int64_t b, int64_t c) {
  const int64_t count = p->b.columns, step = p->b.column_stride;
  if (p->result->dtype == DTYPE_FLOAT64) {
    const double factor = p->left->f64[a], *row = p->right->f64 + b;
    for (int64_t j = 0; j < count; j++) p->result->f64[c + j] += factor * row[j * step];
  } else if (p->result->dtype == DTYPE_INT64) {
    const uint64_t factor = p->left->u64[a], *row = p->right->u64 + b;
    for (int64_t j = 0; j < count; j++) p->result->u64[c + j] += factor * row[j * step];
  } else {
    const double *x = p->left->f64 + 2 * a;
    for (int64_t j = 0; j < count; j++) {
      const double *y = p->right->f64 + 2 * (b + j * step);
      p->result->f64[2 * (c + j)] += x[0] * y[0] - x[1] * y[1];
      p->result->f64[2 * (c + j) + 1] += x[0] * y[1] + x[1] * y[0];
    }
  }
}

static void run_plain_rows(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Matmuls *p = context;
  const int64_t depth = p->a.columns, columns = p->b.columns;
  for (int64_t row = begin; row < end; row++) {
    const int64_t index = row / p->a.rows;
    const int64_t a = source_matrix(p->left, p->result, index) * p->a.rows * depth +
                      row % p->a.rows * p->a.row_stride;
    const int64_t b = source_matrix(p->right, p->result, index) * depth * columns;
    for (int64_t k = 0; k < depth; k++) {
      add_scaled_row(p, a + k * p->a.column_stride, b + k * p->b.row_stride, row * columns);
    }
  }
}

static Status run_matmul(const Call *call) {
  const MatmulParams *params = call->params;
  Matmuls p = {.left = &call->inputs[0], .right = &call->inputs[1], .result = &call->outputs[0]};
  p.a = matrix_of(p.left, params->transposes_left);
  p.b = matrix_of(p.right, params->transposes_right);
  if (p.result->dtype == DTYPE_FLOAT32) return multiply_float32(call, &p);
  memset(p.result->bytes, 0, tensor_byte_size(p.result));
  return parallel_for(tensor_count(p.result) / p.b.columns, p.b.rows * p.b.columns, run_plain_rows,
                      &p);
}

static int32_t keeps_free_axes(const Call *call, int32_t input, int32_t axis) {
  const MatmulParams *params = call->params;
  if (input > 1) return keeps_residual_batch(call, input, axis);
  const int32_t last = call->inputs[input].shape.rank - 1;
  if (axis < last - 1) return broadcast_axis(call, input, axis);
  const bool sums_last = input == 0 ? !params->transposes_left : params->transposes_right;
  return sums_last == (axis == last) ? NO_AXIS : call->outputs[0].shape.rank - 2 + input;
}

const Op OP_MATMUL = {
    .name = "matmul", .infer = infer_matmul, .run = run_matmul, .keeps_axis = keeps_free_axes};

static Value widen_for_matmul(Builder *b, Value x) {
  if (dtype_is_complex(value_dtype(x))) return op_cast(b, x, DTYPE_COMPLEX128);
  return dtype_is_integer(value_dtype(x)) ? op_cast(b, x, DTYPE_INT64) : op_widen(b, x);
}

Value op_matmul(Builder *b, Value left, Value right, bool transposes_left, bool transposes_right) {
  const MatmulParams params = {transposes_left, transposes_right, {0}};
  const Value operands[] = {widen_for_matmul(b, builder_capture(b, left)),
                            widen_for_matmul(b, builder_capture(b, right))};
  builder_check(b, require_same_dtype(value_type(left), value_type(right)));
  const Value product =
      emit(b, &(NodeSpec){.op = &OP_MATMUL, PARAMS(params), INPUTS(operands[0], operands[1])});
  return op_cast(b, product, value_dtype(left));
}
