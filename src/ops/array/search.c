#include "ops/array/search.h"

#include <inttypes.h>
#include <math.h>

#include "base/threads.h"
#include "ops/array/movement.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"
#include "ops/independence/row_rules.h"
#include "ops/math/elementwise.h"
#include "tensor/cast.h"

static Status infer_one_hot(const Call *call) {
  const Tensor *indices = &call->inputs[0], *on = &call->inputs[2];
  const int32_t axis = *(const int32_t *)call->params;
  int64_t depth;
  TRY(require_indices(indices, "Indices"));
  TRY(read_size(&call->inputs[1], "The depth", &depth));
  TRY(require_one_element(on, on->dtype, "The value at an index"));
  TRY(require_one_element(&call->inputs[3], on->dtype, "The value elsewhere"));
  Shape shape = indices->shape;
  TRY(shape_append(&shape, depth));
  for (int32_t i = shape.rank - 1; i > axis; i--) shape.dims[i] = shape.dims[i - 1];
  shape.dims[axis] = depth;
  call->outputs[0] = tensor_description(on->dtype, &shape);
  return OK;
}

static Status run_one_hot(const Call *call) {
  const Tensor *y = &call->outputs[0];
  const int32_t axis = *(const int32_t *)call->params;
  const int64_t depth = y->shape.dims[axis], inner = shape_span(&y->shape, axis + 1, y->shape.rank);
  const int64_t count = tensor_count(&call->inputs[0]), *indices;
  TRY(read_integers(&call->inputs[0], call->scratch, &indices));
  TRY(fill_tensor(y, &call->inputs[3]));
  for (int64_t i = 0; i < count; i++) {
    if (indices[i] < 0 || indices[i] >= depth) continue;
    copy_elements(&call->inputs[2], 0, y, (i / inner * depth + indices[i]) * inner + i % inner, 1);
  }
  return OK;
}

static int32_t keeps_index_axes(const Call *call, int32_t input, int32_t axis) {
  return input == 0 ? axis + (axis >= *(const int32_t *)call->params) : NO_AXIS;
}

const Op OP_ONE_HOT = {.name = "one_hot",
                       .infer = infer_one_hot,
                       .run = run_one_hot,
                       .value_inputs = INPUT_BIT(1),
                       .keeps_axis = keeps_index_axes};

Value op_one_hot(Builder *b, Value indices, Value depth, Value on, Value off, int32_t axis) {
  axis = builder_axis(b, axis, (int32_t)size_add(value_rank(indices), 1));
  return emit(b, &(NodeSpec){.op = &OP_ONE_HOT, PARAMS(axis), INPUTS(indices, depth, on, off)});
}

static const uint64_t SIGN_BIT = UINT64_C(1) << 63;

static uint64_t float_key(uint64_t bits) {
  double number;
  memcpy(&number, &bits, sizeof number);
  if (isnan(number)) return NAN_KEY;
  return number < 0 ? ~bits : bits | SIGN_BIT;
}

Status order_keys(const Tensor *tensor, Arena *arena, uint64_t **keys) {
  const int64_t count = tensor_count(tensor);
  const bool is_float = dtype_is_float(tensor->dtype);
  const uint64_t flipped = dtype_is_unsigned(tensor->dtype) ? 0 : SIGN_BIT;
  uint64_t *bits;
  TRY_ALLOC(bits = arena_uninitialized(arena, (size_t)count, sizeof *bits));
  cast_elements(tensor->dtype, tensor->bytes, is_float ? DTYPE_FLOAT64 : DTYPE_INT64, bits, count);
  for (int64_t i = 0; i < count; i++) bits[i] = is_float ? float_key(bits[i]) : bits[i] ^ flipped;
  *keys = bits;
  return OK;
}

static Status infer_top_k(const Call *call) {
  const Tensor *x = &call->inputs[0];
  int32_t last;
  int64_t k;
  if (!dtype_is_float(x->dtype) && !dtype_is_integer(x->dtype)) return fail_dtype(x->dtype);
  TRY(axis_resolve(-1, x->shape.rank, &last));
  TRY(read_size(&call->inputs[1], "The number to select", &k));
  Shape shape = x->shape;
  if (shape.dims[last] != UNKNOWN && k > shape.dims[last]) {
    return fail(ERROR_SHAPE, "Can't select %" PRId64 " of %" PRId64 " elements.", k,
                shape.dims[last]);
  }
  shape.dims[last] = k;
  call->outputs[0] = tensor_description(x->dtype, &shape);
  call->outputs[1] = tensor_description(DTYPE_INT64, &shape);
  return OK;
}

static bool ranks_below(const uint64_t *keys, int64_t a, int64_t b) {
  return keys[a] != keys[b] ? keys[a] < keys[b] : a > b;
}

// Puts `index` in a heap whose root ranks lowest, at `hole` or below it.
static void sift_down(const uint64_t *keys, int64_t *heap, int64_t count, int64_t hole,
                      int64_t index) {
  for (int64_t child = 2 * hole + 1; child < count; hole = child, child = 2 * hole + 1) {
    if (child + 1 < count && ranks_below(keys, heap[child + 1], heap[child])) child++;
    if (!ranks_below(keys, heap[child], index)) break;
    heap[hole] = heap[child];
  }
  heap[hole] = index;
}

// The indices of the `k` largest keys, as op_top_k() orders them. Any thread may call it.
static void select_largest(const uint64_t *keys, int64_t count, int64_t k, int64_t *indices) {
  for (int64_t i = k - 1; i >= 0; i--) sift_down(keys, indices, k, i, i);
  for (int64_t i = k; i < count && k > 0; i++) {
    if (keys[i] > keys[indices[0]]) sift_down(keys, indices, k, 0, i);
  }
  for (int64_t last = k - 1; last > 0; last--) {
    const int64_t moved = indices[last];
    indices[last] = indices[0];
    sift_down(keys, indices, last, 0, moved);
  }
}

typedef struct {
  const Call *call;
  uint64_t *keys;
  int64_t width, k;
} Ranking;

static void rank_rows(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Ranking *ranking = context;
  const Call *call = ranking->call;
  for (int64_t row = begin; row < end; row++) {
    const int64_t from = row * ranking->width, to = row * ranking->k;
    int64_t *indices = call->outputs[1].i64 + to;
    select_largest(ranking->keys + from, ranking->width, ranking->k, indices);
    for (int64_t i = 0; i < ranking->k; i++) {
      copy_elements(&call->inputs[0], from + indices[i], &call->outputs[0], to + i, 1);
    }
  }
}

static Status run_top_k(const Call *call) {
  enum { WORK_PER_SELECTED = 32 };
  const Tensor *x = &call->inputs[0];
  const int32_t last = x->shape.rank - 1;
  Ranking ranking = {call, .width = x->shape.dims[last], .k = call->outputs[0].shape.dims[last]};
  TRY(order_keys(x, call->scratch, &ranking.keys));
  return parallel_for(shape_span(&x->shape, 0, last), ranking.width + WORK_PER_SELECTED * ranking.k,
                      rank_rows, &ranking);
}

const Op OP_TOP_K = {.name = "top_k",
                     .infer = infer_top_k,
                     .run = run_top_k,
                     .value_inputs = INPUT_BIT(1),
                     .keeps_axis = keeps_all_but_last};

Selection op_top_k(Builder *b, Value x, Value k) {
  Value results[2];
  emit_many(b, &(NodeSpec){.op = &OP_TOP_K, INPUTS(x, k)}, results, 2);
  return (Selection){results[0], results[1]};
}

static Status infer_where(const Call *call) {
  const Tensor *x = &call->inputs[0];
  if (x->dtype != DTYPE_BOOL) return fail_dtype(x->dtype);
  call->outputs[0] = tensor_description(DTYPE_INT64, &SHAPE(UNKNOWN, x->shape.rank));
  return OK;
}

static Status run_where(const Call *call) {
  const Tensor *x = &call->inputs[0];
  Tensor *y = &call->outputs[0];
  const int32_t rank = x->shape.rank;
  const int64_t count = tensor_count(x);
  int64_t found = 0;
  for (int64_t i = 0; i < count; i++) found += x->u8[i] != 0;
  TRY(tensor_create(DTYPE_INT64, &SHAPE(found, rank), y));
  int64_t *row = y->i64;
  for (int64_t i = 0; i < count; i++) {
    if (x->u8[i] == 0) continue;
    unravel_index(i, x->shape.dims, rank, row);
    row += rank;
  }
  return OK;
}

static const Op OP_WHERE = {.name = "where",
                            .infer = infer_where,
                            .run = run_where,
                            .allocates = true,
                            .any_rank = true,
                            .derive_rows = rows_of_where};

Value op_where(Builder *b, Value x) {
  if (dtype_is_complex(value_dtype(x))) x = op_abs(b, x);
  return emit(b, &(NodeSpec){.op = &OP_WHERE, INPUTS(op_cast(b, x, DTYPE_BOOL))});
}
