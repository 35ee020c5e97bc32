#include "ops/math/linear_algebra.h"

#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"
#include "ops/math/broadcast.h"
#include "ops/math/elementwise.h"
#include "ops/math/factor.h"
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

static Status new_dense(Arena *arena, int64_t rows, int64_t columns, Dense *dense) {
  *dense = (Dense){ARENA_NEW(arena, Complex, size_multiply(rows, columns)), rows, columns};
  return dense->elements != NULL ? OK : fail_memory();
}

static Status load(Arena *arena, const Tensor *matrices, int64_t index, Dense *dense) {
  TRY(new_dense(arena, row_count(matrices), column_count(matrices), dense));
  const int64_t count = dense->rows * dense->columns;
  cast_elements(matrices->dtype, matrices->bytes + index * count * dtype_size(matrices->dtype),
                DTYPE_COMPLEX128, dense->elements, count);
  return OK;
}

static void store(Dense dense, const Tensor *items, int64_t index) {
  const int64_t count = dense.rows * dense.columns;
  cast_elements(DTYPE_COMPLEX128, dense.elements, items->dtype,
                items->bytes + index * count * dtype_size(items->dtype), count);
}

// Fills item `index` of each output, given a copy of its matrix in input 0.
typedef Status MatrixTask(const Call *call, Dense matrix, int64_t index);

static Status for_each_in(const Call *call, const Shape *batch, MatrixTask *task) {
  const Shape own = batch_shape(&call->inputs[0]);
  Arena arena = {0};
  Call inner = *call;
  inner.scratch = &arena;
  Status status = OK;
  for (int64_t i = 0; i < shape_count(batch) && status == OK; i++) {
    Dense matrix;
    arena_reset(&arena);
    status = load(&arena, &call->inputs[0], broadcast_index(&own, batch, i), &matrix);
    if (status == OK) status = task(&inner, matrix, i);
  }
  arena_free(&arena);
  return status;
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

static Status cholesky_task(const Call *call, Dense matrix, int64_t index) {
  TRY(factor_cholesky(matrix));
  store(matrix, &call->outputs[0], index);
  return OK;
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

static Status determinant_task(const Call *call, Dense matrix, int64_t index) {
  double swaps;
  TRY(factor_lu(matrix, (Dense){0}, &swaps));
  Complex value = swaps, sign = swaps, log_modulus = 0;
  for (int64_t i = 0; i < matrix.rows; i++) {
    const Complex pivot = *dense_at(matrix, i, i);
    value *= pivot;
    sign *= pivot == 0 ? 0 : pivot / cabs(pivot);
    log_modulus += log(cabs(pivot));
  }
  store((Dense){&value, 1, 1}, &call->outputs[0], index);
  store((Dense){&sign, 1, 1}, &call->outputs[1], index);
  store((Dense){&log_modulus, 1, 1}, &call->outputs[2], index);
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

static Status factor_invertible(Dense matrix, Dense along) {
  double swaps;
  TRY(factor_lu(matrix, along, &swaps));
  for (int64_t i = 0; i < matrix.rows; i++) {
    if (*dense_at(matrix, i, i) == 0) return fail(ERROR_ARGUMENT, "The matrix is not invertible.");
  }
  return OK;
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

static Status solve_task(const Call *call, Dense matrix, int64_t index) {
  const MatrixForm form = *(const MatrixForm *)call->params;
  const Shape own = batch_shape(&call->inputs[1]), batch = batch_shape(&call->outputs[0]);
  Dense right;
  TRY(load(call->scratch, &call->inputs[1], broadcast_index(&own, &batch, index), &right));
  if (form == MATRIX_FULL) {
    TRY(factor_invertible(matrix, right));
    TRY(solve_triangle(matrix, TRIANGLE_UNIT_LOWER, right));
  }
  TRY(solve_triangle(matrix, form == MATRIX_LOWER ? TRIANGLE_LOWER : TRIANGLE_UPPER, right));
  store(right, &call->outputs[0], index);
  return OK;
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

static Status lu_task(const Call *call, Dense matrix, int64_t index) {
  Dense order;
  TRY(new_dense(call->scratch, matrix.rows, 1, &order));
  for (int64_t i = 0; i < order.rows; i++) order.elements[i] = (double)i;
  TRY(factor_invertible(matrix, order));
  store(matrix, &call->outputs[0], index);
  store(order, &call->outputs[1], index);
  return OK;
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

static Status qr_task(const Call *call, Dense matrix, int64_t index) {
  Dense q, scales;
  TRY(new_dense(call->scratch, matrix.rows, column_count(&call->outputs[0]), &q));
  TRY(new_dense(call->scratch, 1, matrix.columns, &scales));
  TRY(factor_qr(matrix, q, scales.elements));
  store(q, &call->outputs[0], index);
  store((Dense){matrix.elements, q.columns, matrix.columns}, &call->outputs[1], index);
  return OK;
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

static Status eigen_task(const Call *call, Dense matrix, int64_t index) {
  Dense values, vectors;
  TRY(new_dense(call->scratch, matrix.rows, matrix.rows, &vectors));
  TRY(new_dense(call->scratch, 1, matrix.rows, &values));
  TRY(factor_eigen(matrix, values, vectors));
  store(values, &call->outputs[0], index);
  store(vectors, &call->outputs[1], index);
  return OK;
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

static Status svd_task(const Call *call, Dense matrix, int64_t index) {
  // The adjoint of a wide matrix is tall, and has the same vectors on the other sides.
  const bool is_wide = matrix.rows < matrix.columns;
  const Tensor *longer = &call->outputs[is_wide ? 2 : 1],
               *shorter = &call->outputs[is_wide ? 1 : 2];
  Dense tall = matrix, values, left, right;
  if (is_wide) {
    TRY(new_dense(call->scratch, matrix.columns, matrix.rows, &tall));
    dense_set_adjoint(tall, matrix);
  }
  TRY(new_dense(call->scratch, 1, tall.columns, &values));
  TRY(new_dense(call->scratch, tall.rows, column_count(longer), &left));
  TRY(new_dense(call->scratch, tall.columns, tall.columns, &right));
  TRY(factor_svd(tall, values, left, right));
  store(values, &call->outputs[0], index);
  store(left, longer, index);
  store(right, shorter, index);
  return OK;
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
