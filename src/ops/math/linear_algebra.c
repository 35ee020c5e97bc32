#include "ops/math/linear_algebra.h"

#include "base/host.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"
#include "ops/math/broadcast.h"
#include "ops/math/elementwise.h"
#include "ops/math/factor.h"
#include "ops/math/lapack.h"
#include "ops/math/scan.h"

// Batches of matrices ----------------------------------------------------------------------------

static int64_t row_count(const Tensor *matrices) {
  return matrices->shape.dims[matrices->shape.rank - 2];
}

static int64_t column_count(const Tensor *matrices) {
  return matrices->shape.dims[matrices->shape.rank - 1];
}

static Shape batch_shape(const Tensor *matrices) {
  Shape batch = matrices->shape;
  batch.rank -= 2;
  return batch;
}

static Status require_matrices(const Tensor *x) {
  if (!dtype_is_float(x->dtype) && !dtype_is_complex(x->dtype)) return fail_dtype(x->dtype);
  if (x->shape.rank >= 2) return OK;
  return fail(ERROR_SHAPE, "A matrix is needed, not shape %s.", shape_text(&x->shape).text);
}

static Status require_square(const Tensor *x) {
  TRY(require_matrices(x));
  if (size_compatible(row_count(x), column_count(x))) return OK;
  return fail(ERROR_SHAPE, "The matrix must be square, not of shape %s.",
              shape_text(&x->shape).text);
}

// An item of that shape for each of the matrices.
static Tensor stack_description(const Tensor *matrices, const Shape *item) {
  Shape shape = batch_shape(matrices);
  for (int32_t i = 0; i < item->rank; i++) shape.dims[shape.rank++] = item->dims[i];
  return tensor_description(matrices->dtype, &shape);
}

// Fills item `index` of each output, from matrix `source` of input 0.
typedef Status MatrixTask(const Call *call, int64_t source, int64_t index);

typedef struct {
  Call call; // Its scratch is emptied for each item.
  const Shape *batch;
  MatrixTask *task;
} MatrixLoop;

static Status run_loop(void *context) {
  const MatrixLoop *loop = context;
  const Tensor *matrices = &loop->call.inputs[0];
  const Shape own = batch_shape(matrices);
  const int64_t work = size_multiply(size_multiply(row_count(matrices), column_count(matrices)),
                                     row_count(matrices));
  for (int64_t i = 0; i < shape_count(loop->batch); i++) {
    arena_reset(loop->call.scratch);
    TRY(loop->task(&loop->call, broadcast_index(&own, loop->batch, i), i));
    TRY(host_check_interrupt(smaller(work, INT32_MAX) + 1));
  }
  return OK;
}

static Status for_each_in(const Call *call, const Shape *batch, MatrixTask *task) {
  Arena arena = {0};
  MatrixLoop loop = {*call, batch, task};
  loop.call.scratch = &arena;
  Status status = lapack_run(run_loop, &loop);
  arena_free(&arena);
  return status;
}

// Zeros, in the sizes of one of a batch's matrices.
static Status create_like(Arena *arena, const Tensor *matrices, Dense *matrix) {
  return dense_create(arena, row_count(matrices), column_count(matrices),
                      dtype_is_complex(matrices->dtype), matrix);
}

static Status for_each_matrix(const Call *call, MatrixTask *task) {
  const Shape batch = batch_shape(&call->inputs[0]);
  return for_each_in(call, &batch, task);
}

Value op_adjoint(Builder *b, Value matrix) {
  return op_conjugate(b, op_swap_axes(b, matrix, -1, -2));
}

Value op_identity_like(Builder *b, Value matrix) {
  const Value indices = op_iota(b, op_size_of(b, matrix, -1));
  const Value is_diagonal = op_equal(b, op_expand(b, indices, 1), indices);
  return op_broadcast_like(b, op_cast(b, is_diagonal, value_dtype(matrix)), matrix);
}

// Triangular factors -----------------------------------------------------------------------------

static Status infer_cholesky(const Call *call) {
  call->outputs[0] = tensor_describe(&call->inputs[0]);
  return require_square(&call->inputs[0]);
}

static Status cholesky_task(const Call *call, int64_t source, int64_t index) {
  Dense matrix;
  TRY(dense_load(call->scratch, &call->inputs[0], source, &matrix));
  factor_cholesky(matrix);
  return dense_store(call->scratch, matrix, &call->outputs[0], index);
}

static Status run_cholesky(const Call *call) {
  return for_each_matrix(call, cholesky_task);
}

const Op OP_CHOLESKY = {.name = "cholesky",
                        .infer = infer_cholesky,
                        .run = run_cholesky,
                        .keeps_axis = keeps_matrix_batch};

Value op_cholesky(Builder *b, Value matrix) {
  return emit(b, &(NodeSpec){.op = &OP_CHOLESKY, INPUTS(matrix)});
}

static Status infer_determinant(const Call *call) {
  TRY(require_square(&call->inputs[0]));
  for (int32_t i = 0; i < call->output_count; i++) {
    call->outputs[i] = stack_description(&call->inputs[0], &SCALAR_SHAPE);
  }
  return OK;
}

static void store_scalar(Complex value, const Tensor *scalars, int64_t index) {
  dense_store_transposed((Dense){(double[]){creal(value), cimag(value)}, 1, 1, true}, scalars,
                         index);
}

static Status determinant_task(const Call *call, int64_t source, int64_t index) {
  Dense matrix;
  int32_t *pivots;
  TRY(dense_load(call->scratch, &call->inputs[0], source, &matrix));
  TRY(factor_lu(call->scratch, matrix, &pivots));
  Complex value = 1, sign = 1;
  double log_modulus = 0;
  for (int32_t i = 0; i < matrix.rows; i++) {
    const Complex pivot = pivots[i] == i + 1 ? dense_get(matrix, i, i) : -dense_get(matrix, i, i);
    const double modulus = cabs(pivot);
    value = matrix.is_complex ? value * pivot : creal(value) * creal(pivot);
    sign *= pivot == 0 ? 0 : isinf(modulus) ? copysign(1, creal(pivot)) : pivot / modulus;
    log_modulus += log(modulus);
  }
  store_scalar(value, &call->outputs[0], index);
  store_scalar(sign, &call->outputs[1], index);
  store_scalar(log_modulus, &call->outputs[2], index);
  return OK;
}

static Status run_determinant(const Call *call) {
  return for_each_matrix(call, determinant_task);
}

const Op OP_DETERMINANT = {.name = "determinant",
                           .infer = infer_determinant,
                           .run = run_determinant,
                           .keeps_axis = keeps_matrix_batch};

Determinant op_determinant(Builder *b, Value matrix) {
  Value results[3];
  emit_many(b, &(NodeSpec){.op = &OP_DETERMINANT, INPUTS(matrix)}, results, 3);
  return (Determinant){results[0], results[1], results[2]};
}

static Status infer_solve(const Call *call) {
  const Tensor *matrix = &call->inputs[0], *right = &call->inputs[1];
  TRY(require_square(matrix));
  TRY(require_matrices(right));
  TRY(require_same_dtype(matrix, right));
  if (!size_compatible(row_count(matrix), row_count(right))) {
    return fail(ERROR_SHAPE, "The matrix and the right side must have as many rows, not %s and %s.",
                shape_text(&matrix->shape).text, shape_text(&right->shape).text);
  }
  const Shape matrices = batch_shape(matrix), rights = batch_shape(right);
  Shape shape;
  TRY(shape_broadcast(&matrices, &rights, &shape));
  shape.dims[shape.rank++] = row_count(right);
  shape.dims[shape.rank++] = column_count(right);
  call->outputs[0] = tensor_description(matrix->dtype, &shape);
  return OK;
}

static Status solve_task(const Call *call, int64_t source, int64_t index) {
  const MatrixForm form = *(const MatrixForm *)call->params;
  const Shape own = batch_shape(&call->inputs[1]), batch = batch_shape(&call->outputs[0]);
  Dense matrix, right;
  TRY(dense_load(call->scratch, &call->inputs[1], broadcast_index(&own, &batch, index), &right));
  if (form == MATRIX_FULL) {
    TRY(dense_load(call->scratch, &call->inputs[0], source, &matrix));
    TRY(solve_system(call->scratch, matrix, right));
  } else {
    TRY(dense_load_transposed(call->scratch, &call->inputs[0], source, &matrix));
    lapack()->trsm(matrix, form == MATRIX_UPPER, right);
  }
  return dense_store(call->scratch, right, &call->outputs[0], index);
}

static Status run_solve(const Call *call) {
  const Shape batch = batch_shape(&call->outputs[0]);
  return for_each_in(call, &batch, solve_task);
}

static int32_t keeps_systems(const Call *call, int32_t input, int32_t axis) {
  return axis < call->inputs[input].shape.rank - 2 ? broadcast_axis(call, input, axis) : NO_AXIS;
}

const Op OP_SOLVE = {
    .name = "solve", .infer = infer_solve, .run = run_solve, .keeps_axis = keeps_systems};

Value op_solve(Builder *b, Value matrix, Value right, MatrixForm form) {
  return emit(b, &(NodeSpec){.op = &OP_SOLVE, PARAMS(form), INPUTS(matrix, right)});
}

Value op_inverse(Builder *b, Value matrix) {
  builder_check(b, require_square(value_type(matrix)));
  return op_solve(b, matrix, op_identity_like(b, matrix), MATRIX_FULL);
}

static Status infer_lu(const Call *call) {
  const Tensor *matrix = &call->inputs[0];
  TRY(require_square(matrix));
  call->outputs[0] = tensor_describe(matrix);
  call->outputs[1] = stack_description(matrix, &SHAPE(row_count(matrix)));
  call->outputs[1].dtype = DTYPE_INT64;
  return OK;
}

static Status lu_task(const Call *call, int64_t source, int64_t index) {
  Dense matrix;
  int32_t *pivots;
  TRY(dense_load(call->scratch, &call->inputs[0], source, &matrix));
  TRY(factor_lu_by_modulus(call->scratch, matrix, &pivots));
  TRY(require_invertible(matrix));
  int64_t *order = call->outputs[1].i64 + index * matrix.rows;
  for (int32_t i = 0; i < matrix.rows; i++) order[i] = i;
  for (int32_t i = 0; i < matrix.rows; i++) {
    const int64_t swapped = order[pivots[i] - 1];
    order[pivots[i] - 1] = order[i];
    order[i] = swapped;
  }
  return dense_store(call->scratch, matrix, &call->outputs[0], index);
}

static Status run_lu(const Call *call) {
  return for_each_matrix(call, lu_task);
}

static const Op OP_LU = {
    .name = "lu", .infer = infer_lu, .run = run_lu, .keeps_axis = keeps_matrix_batch};

void op_lu(Builder *b, Value matrix, Value *triangles, Value *order) {
  Value results[2];
  emit_many(b, &(NodeSpec){.op = &OP_LU, INPUTS(matrix)}, results, 2);
  *triangles = results[0];
  *order = results[1];
}

// Orthogonal factors -----------------------------------------------------------------------------

static int64_t shorter_side(const Tensor *matrices) {
  return row_count(matrices) < column_count(matrices) ? row_count(matrices)
                                                      : column_count(matrices);
}

static Status infer_qr(const Call *call) {
  const Tensor *matrix = &call->inputs[0];
  TRY(require_matrices(matrix));
  const int64_t inner = *(const bool *)call->params ? row_count(matrix) : shorter_side(matrix);
  call->outputs[0] = stack_description(matrix, &SHAPE(row_count(matrix), inner));
  call->outputs[1] = stack_description(matrix, &SHAPE(inner, column_count(matrix)));
  return OK;
}

static Status qr_task(const Call *call, int64_t source, int64_t index) {
  Dense matrix, q, r;
  TRY(dense_load(call->scratch, &call->inputs[0], source, &matrix));
  TRY(create_like(call->scratch, &call->outputs[0], &q));
  TRY(create_like(call->scratch, &call->outputs[1], &r));
  TRY(factor_qr(call->scratch, matrix, q, r));
  TRY(dense_store(call->scratch, q, &call->outputs[0], index));
  return dense_store(call->scratch, r, &call->outputs[1], index);
}

static Status run_qr(const Call *call) {
  return for_each_matrix(call, qr_task);
}

const Op OP_QR = {.name = "qr", .infer = infer_qr, .run = run_qr, .keeps_axis = keeps_matrix_batch};

void op_qr(Builder *b, Value matrix, bool is_full, Value *q, Value *r) {
  Value results[2];
  emit_many(b, &(NodeSpec){.op = &OP_QR, PARAMS(is_full), INPUTS(matrix)}, results, 2);
  *q = results[0];
  *r = results[1];
}

static Status infer_eigen(const Call *call) {
  const Tensor *matrix = &call->inputs[0];
  TRY(require_square(matrix));
  call->outputs[0] = stack_description(matrix, &SHAPE(row_count(matrix)));
  call->outputs[1] = tensor_describe(matrix);
  return OK;
}

static Status eigen_task(const Call *call, int64_t source, int64_t index) {
  Dense matrix, values;
  TRY(dense_load(call->scratch, &call->inputs[0], source, &matrix));
  TRY(dense_create(call->scratch, matrix.rows, 1, false, &values));
  TRY(factor_eigen(call->scratch, matrix, values));
  TRY(dense_store(call->scratch, values, &call->outputs[0], index));
  return dense_store(call->scratch, matrix, &call->outputs[1], index);
}

static Status run_eigen(const Call *call) {
  return for_each_matrix(call, eigen_task);
}

const Op OP_EIGEN = {
    .name = "eigen", .infer = infer_eigen, .run = run_eigen, .keeps_axis = keeps_matrix_batch};

void op_eigen(Builder *b, Value matrix, Value *values, Value *vectors) {
  Value results[2];
  emit_many(b, &(NodeSpec){.op = &OP_EIGEN, INPUTS(matrix)}, results, 2);
  *values = results[0];
  *vectors = results[1];
}

static Status infer_svd(const Call *call) {
  const Tensor *matrix = &call->inputs[0];
  TRY(require_matrices(matrix));
  const bool is_full = *(const bool *)call->params;
  const int64_t rows = row_count(matrix), columns = column_count(matrix);
  const int64_t count = shorter_side(matrix);
  call->outputs[0] = stack_description(matrix, &SHAPE(count));
  call->outputs[1] = stack_description(matrix, &SHAPE(rows, is_full ? rows : count));
  call->outputs[2] = stack_description(matrix, &SHAPE(columns, is_full ? columns : count));
  return OK;
}

static Status svd_task(const Call *call, int64_t source, int64_t index) {
  Dense matrix, values, left, right_adjoint;
  TRY(dense_load(call->scratch, &call->inputs[0], source, &matrix));
  TRY(dense_create(call->scratch, shorter_side(&call->inputs[0]), 1, false, &values));
  TRY(create_like(call->scratch, &call->outputs[1], &left));
  TRY(dense_create(call->scratch, column_count(&call->outputs[2]), matrix.columns,
                   matrix.is_complex, &right_adjoint));
  TRY(factor_svd(call->scratch, matrix, values, left, right_adjoint));
  dense_conjugate(right_adjoint);
  dense_store_transposed(right_adjoint, &call->outputs[2], index);
  TRY(dense_store(call->scratch, values, &call->outputs[0], index));
  return dense_store(call->scratch, left, &call->outputs[1], index);
}

static Status run_svd(const Call *call) {
  return for_each_matrix(call, svd_task);
}

const Op OP_SVD = {
    .name = "svd", .infer = infer_svd, .run = run_svd, .keeps_axis = keeps_matrix_batch};

void op_svd(Builder *b, Value matrix, bool is_full, Value *values, Value *left, Value *right) {
  Value results[3];
  emit_many(b, &(NodeSpec){.op = &OP_SVD, PARAMS(is_full), INPUTS(matrix)}, results, 3);
  *values = results[0];
  *left = results[1];
  *right = results[2];
}
