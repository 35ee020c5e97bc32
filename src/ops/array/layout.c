#include "ops/array/layout.h"

#include "base/threads.h"
#include "kernels/kernels.h"
#include "ops/array/movement.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/known_sizes.h"
#include "ops/independence/row_rules.h"

static Status require_permutation(const Permutation *permutation, const Shape *shape) {
  uint32_t seen = 0;
  for (int32_t i = 0; i < permutation->rank; i++) {
    const int32_t axis = permutation->axes[i];
    if (axis >= 0 && axis < shape->rank) seen |= UINT32_C(1) << axis;
  }
  if (permutation->rank == shape->rank && seen == (UINT32_C(1) << shape->rank) - 1) return OK;
  return fail(ERROR_SHAPE, "The permutation must name each axis of shape %s once.",
              shape_text(shape).text);
}

static Status infer_transpose(const Call *call) {
  const Permutation *permutation = call->params;
  const Tensor *x = &call->inputs[0];
  TRY(require_permutation(permutation, &x->shape));
  call->outputs[0] = tensor_describe(x);
  for (int32_t i = 0; i < permutation->rank; i++) {
    call->outputs[0].shape.dims[i] = x->shape.dims[permutation->axes[i]];
  }
  return OK;
}

// Float32 matrices that are transposed in bands of BAND rows.
typedef struct {
  const float *source;
  float *target;
  int64_t count, rows, columns;
} Matrices;

enum { BAND = 32, LEAST_SIDE = 8 };

// Whether the permutation only swaps two runs of last axes, as between channels first and last.
static bool find_matrices(const Permutation *permutation, const Shape *shape, Matrices *matrices) {
  const int32_t rank = permutation->rank;
  int32_t first = 0;
  while (first < rank - 1 && permutation->axes[first] == first) first++;
  const int32_t middle = permutation->axes[first];
  for (int32_t i = first; i < rank; i++) {
    if (permutation->axes[i] != first + (middle + i - 2 * first) % (rank - first)) return false;
  }
  *matrices = (Matrices){.count = shape_span(shape, 0, first),
                         .rows = shape_span(shape, first, middle),
                         .columns = shape_span(shape, middle, rank)};
  return matrices->rows >= LEAST_SIDE && matrices->columns >= LEAST_SIDE;
}

static int64_t count_bands(const Matrices *matrices) {
  return (matrices->rows + BAND - 1) / BAND;
}

static void transpose_bands(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Matrices *matrices = context;
  const int64_t rows = matrices->rows, columns = matrices->columns, bands = count_bands(matrices);
  for (int64_t i = begin; i < end; i++) {
    const int64_t start = i / bands * rows * columns, row = i % bands * BAND;
    kernels()->transpose(matrices->source + start + row * columns, columns,
                         matrices->target + start + row, rows,
                         rows - row < BAND ? rows - row : BAND, columns);
  }
}

static Status run_transpose(const Call *call) {
  const Permutation *permutation = call->params;
  Matrices matrices;
  if (call->inputs[0].dtype == DTYPE_FLOAT32 &&
      find_matrices(permutation, &call->inputs[0].shape, &matrices)) {
    TRY(tensor_allocate(&call->outputs[0]));
    matrices.source = call->inputs[0].f32;
    matrices.target = call->outputs[0].f32;
    return parallel_for(matrices.count * count_bands(&matrices), BAND * matrices.columns,
                        transpose_bands, &matrices);
  }
  const View x = whole_view(&call->inputs[0]);
  View permuted = {.tensor = x.tensor, .shape = call->outputs[0].shape};
  for (int32_t i = 0; i < permutation->rank; i++) {
    permuted.strides[i] = x.strides[permutation->axes[i]];
  }
  return view_extract(&permuted, &call->outputs[0]);
}

static int32_t keeps_permuted_axes(const Call *call, int32_t input, int32_t axis) {
  (void)input;
  return permutation_inverse(call->params).axes[axis];
}

const Op OP_TRANSPOSE = {.name = "transpose",
                         .infer = infer_transpose,
                         .run = run_transpose,
                         .allocates = true,
                         .keeps_axis = keeps_permuted_axes};

Permutation permutation_inverse(const Permutation *permutation) {
  Permutation inverse = {.rank = permutation->rank};
  for (int32_t i = 0; i < permutation->rank; i++) inverse.axes[permutation->axes[i]] = i;
  return inverse;
}

static Permutation identity_permutation(int32_t rank) {
  Permutation identity = {.rank = rank};
  for (int32_t i = 0; i < rank; i++) identity.axes[i] = i;
  return identity;
}

Value op_transpose(Builder *b, Value x, const Permutation *permutation) {
  const Shape ranked = shape_of_rank(permutation->rank);
  if (value_rank(x) == UNKNOWN) x = op_ensure_shape(b, x, &ranked);
  if (!builder_ok(b) || !builder_check(b, require_permutation(permutation, value_shape(x)))) {
    return harmless_value();
  }
  // Two transposes in a row merge. They often cancel, since layouts change back and forth.
  Permutation whole = *permutation;
  if (x.node->op == &OP_TRANSPOSE) {
    const Permutation *first = x.node->params;
    for (int32_t i = 0; i < whole.rank; i++) whole.axes[i] = first->axes[permutation->axes[i]];
    x = x.node->inputs[0];
  }
  bool moves = false;
  for (int32_t i = 0; i < whole.rank; i++) moves = moves || whole.axes[i] != i;
  return moves ? emit(b, &(NodeSpec){.op = &OP_TRANSPOSE, PARAMS(whole), INPUTS(x)}) : x;
}

Value op_swap_axes(Builder *b, Value x, int32_t first, int32_t second) {
  Permutation permutation = identity_permutation(value_rank(x));
  first = builder_axis(b, first, value_rank(x));
  second = builder_axis(b, second, value_rank(x));
  permutation.axes[first] = second;
  permutation.axes[second] = first;
  return op_transpose(b, x, &permutation);
}

Value op_move_axis(Builder *b, Value x, int32_t from, int32_t to) {
  Permutation permutation = identity_permutation(value_rank(x));
  from = builder_axis(b, from, value_rank(x));
  to = builder_axis(b, to, value_rank(x));
  for (int32_t i = from; i < to; i++) permutation.axes[i] = i + 1;
  for (int32_t i = from; i > to; i--) permutation.axes[i] = i - 1;
  permutation.axes[to] = from;
  return op_transpose(b, x, &permutation);
}

static Status infer_broadcast(const Call *call) {
  const Tensor *x = &call->inputs[0];
  Shape shape;
  TRY(shape_from_sizes(&call->inputs[1], &shape));
  TRY(require_broadcast(&x->shape, &shape));
  call->outputs[0] = tensor_description(x->dtype, &shape);
  return OK;
}

static Status run_broadcast(const Call *call) {
  const View repeated = broadcast_view(&call->inputs[0], &call->outputs[0].shape);
  return view_extract(&repeated, &call->outputs[0]);
}

const Op OP_BROADCAST = {.name = "broadcast",
                         .infer = infer_broadcast,
                         .run = run_broadcast,
                         .value_inputs = INPUT_BIT(1),
                         .allocates = true,
                         .any_rank = true,
                         .derive_rows = rows_of_broadcast};

Value op_broadcast_to(Builder *b, Value x, Value sizes) {
  const Shape known = known_sizes(sizes);
  if (shape_is_known(&known) && shape_equal(&known, value_shape(x))) return x;
  return value_refine(emit(b, &(NodeSpec){.op = &OP_BROADCAST, INPUTS(x, sizes)}), &known);
}

Value op_broadcast_like(Builder *b, Value x, Value like) {
  return op_broadcast_to(b, x, op_shape_of(b, like));
}

Value op_zero(Builder *b, DType dtype) {
  Tensor zero = {0};
  const bool has_zero = dtype_is_number(dtype) || dtype == DTYPE_BOOL || dtype == DTYPE_STRING;
  builder_check(b, has_zero ? tensor_zeros(dtype, &SCALAR_SHAPE, &zero) : fail_dtype(dtype));
  const Value value = op_constant(b, &zero);
  tensor_release(&zero);
  return value;
}

Value op_zeros(Builder *b, DType dtype, Value sizes) {
  return op_broadcast_to(b, op_zero(b, dtype), sizes);
}

Value op_zeros_like(Builder *b, Value x) {
  return op_broadcast_like(b, op_zero(b, value_dtype(x)), x);
}

static Shape tiled_shape(const Shape *shape, const Shape *multiples) {
  Shape tiled = shape_of_rank(shape->rank);
  for (int32_t i = 0; i < shape->rank && i < multiples->rank; i++) {
    tiled.dims[i] = size_multiply(shape->dims[i], multiples->dims[i]);
  }
  return tiled;
}

static Status infer_tile(const Call *call) {
  const Tensor *x = &call->inputs[0];
  Shape multiples;
  TRY(require_integer_vector(&call->inputs[1], x->shape.rank, "The multiples"));
  TRY(shape_from_sizes(&call->inputs[1], &multiples));
  const Shape shape = tiled_shape(&x->shape, &multiples);
  call->outputs[0] = tensor_description(x->dtype, &shape);
  return OK;
}

static Status add_axis(View *view, int64_t size, int64_t stride) {
  if (size == 1) return OK;
  TRY(shape_append(&view->shape, size));
  view->strides[view->shape.rank - 1] = stride;
  return OK;
}

// Each axis becomes two: the repeats, and then the original.
static Status run_tile(const Call *call) {
  Tensor *y = &call->outputs[0];
  if (tensor_count(y) == 0) return tensor_allocate(y);
  const View x = whole_view(&call->inputs[0]);
  View tiled = {.tensor = x.tensor};
  for (int32_t i = 0; i < x.shape.rank; i++) {
    TRY(add_axis(&tiled, y->shape.dims[i] / x.shape.dims[i], 0));
    TRY(add_axis(&tiled, x.shape.dims[i], x.strides[i]));
  }
  return view_extract(&tiled, y);
}

const Op OP_TILE = {.name = "tile",
                    .infer = infer_tile,
                    .run = run_tile,
                    .value_inputs = INPUT_BIT(1),
                    .allocates = true,
                    .derive_rows = rows_of_tile};

Value op_tile(Builder *b, Value x, Value multiples) {
  const Shape known = known_sizes(multiples), shape = tiled_shape(value_shape(x), &known);
  return value_refine(emit(b, &(NodeSpec){.op = &OP_TILE, INPUTS(x, multiples)}), &shape);
}
