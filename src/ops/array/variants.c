// A variant element is int64 numbers for its dtype, its rank and its sizes, and then its elements.
// An element that holds bytes is their number and then those.
#include "ops/array/variants.h"

#include "base/host.h"
#include "ops/array/ragged_rows.h"
#include "proto/wire.h"

static uint8_t *put_bytes(uint8_t *next, Span bytes) {
  if (bytes.size > 0) memcpy(next, bytes.data, bytes.size);
  return next + bytes.size;
}

static uint8_t *put_number(uint8_t *next, int64_t number) {
  return put_bytes(next, BYTES_OF(number));
}

static Status wrap(Arena *arena, const Tensor *x, int64_t begin, int64_t end, Span *variant) {
  const int64_t width = x->shape.dims[0] > 0 ? tensor_count(x) / x->shape.dims[0] : 0;
  const bool holds_bytes = dtype_holds_bytes(x->dtype);
  const size_t unit = holds_bytes ? sizeof(int64_t) : dtype_size(x->dtype);
  const size_t plain_size = (size_t)((end - begin) * width) * unit;
  size_t size = (size_t)(2 + x->shape.rank) * sizeof(int64_t) + plain_size;
  for (int64_t i = begin * width; holds_bytes && i < end * width; i++) size += x->strings[i].size;
  uint8_t *next;
  TRY_ALLOC(next = ARENA_NEW(arena, uint8_t, size));
  *variant = (Span){next, size};
  next = put_number(put_number(put_number(next, x->dtype), x->shape.rank), end - begin);
  for (int32_t i = 1; i < x->shape.rank; i++) next = put_number(next, x->shape.dims[i]);
  for (int64_t i = begin * width; holds_bytes && i < end * width; i++) {
    next = put_bytes(put_number(next, (int64_t)x->strings[i].size), x->strings[i]);
  }
  if (!holds_bytes) put_bytes(next, (Span){x->bytes + (size_t)(begin * width) * unit, plain_size});
  return host_check_interrupt((int64_t)size);
}

static Status infer_wrap(const Call *call) {
  const Tensor *bounds = &call->inputs[1];
  if (call->inputs[0].shape.rank == 0) return fail(ERROR_SHAPE, "A scalar has no rows.");
  if (bounds->dtype != DTYPE_INT64) return fail_dtype(bounds->dtype);
  TRY(require_rank(bounds, 1, "The row splits"));
  const int64_t count = bounds->shape.rank == 1 ? bounds->shape.dims[0] : UNKNOWN;
  if (count == 0) return fail(ERROR_SHAPE, "The row splits must not be empty.");
  call->outputs[0] =
      tensor_description(DTYPE_VARIANT, &SHAPE(count == UNKNOWN ? count : count - 1));
  return OK;
}

static Status run_wrap(const Call *call) {
  const Tensor *x = &call->inputs[0], *bounds = &call->inputs[1];
  Tensor *variants = &call->outputs[0];
  TRY(rows_check_splits(bounds, x->shape.dims[0]));
  for (int64_t i = 0; i < tensor_count(variants); i++) {
    TRY(wrap(call->scratch, x, bounds->i64[i], bounds->i64[i + 1], &variants->strings[i]));
  }
  return tensor_own_strings(variants);
}

static const Op OP_WRAP_ROWS = {
    .name = "wrap_rows", .infer = infer_wrap, .run = run_wrap, .any_rank = true};

Value op_wrap_rows(Builder *b, Value x, Value bounds) {
  return emit(b, &(NodeSpec){.op = &OP_WRAP_ROWS, INPUTS(x, bounds)});
}

static Status fail_foreign(void) {
  return fail(ERROR_ARGUMENT,
              "A variant element does not hold a tensor of the expected dtype and shape.");
}

static Status take_bytes(Span *rest, uint64_t size, Span *bytes) {
  return wire_take_bytes(rest, size, bytes) ? OK : fail_foreign();
}

static Status take_number(Span *rest, int64_t *number) {
  Span bytes = {0};
  TRY(take_bytes(rest, sizeof *number, &bytes));
  memcpy(number, bytes.data, sizeof *number);
  return *number >= 0 ? OK : fail_foreign();
}

// Leaves only the elements in `rest`, which is checked to have room for them.
static Status take_shape(Span *rest, DType dtype, Shape *shape) {
  int64_t held = 0, rank = 0;
  TRY(take_number(rest, &held));
  TRY(take_number(rest, &rank));
  if (held != dtype || rank < 1 || rank > MAX_RANK) return fail_foreign();
  *shape = (Shape){.rank = (int32_t)rank};
  for (int32_t i = 0; i < shape->rank; i++) TRY(take_number(rest, &shape->dims[i]));
  return (uint64_t)shape_count(shape) <= rest->size ? OK : fail_foreign();
}

static Status joined_shape(const Tensor *variants, Tensor *rows, int64_t *lengths) {
  Shape joined = {.rank = rows->shape.rank == UNKNOWN ? 1 : rows->shape.rank};
  int64_t total = 0;
  for (int64_t i = 0; i < tensor_count(variants); i++) {
    Span rest = variants->strings[i];
    Shape shape = {0};
    TRY(take_shape(&rest, rows->dtype, &shape));
    lengths[i] = shape.dims[0];
    total = size_add(total, lengths[i]);
    shape.dims[0] = 0;
    if (i == 0) joined = shape;
    if (!shape_compatible(&shape, &joined)) return fail(ERROR_SHAPE, "The rows' shapes differ.");
  }
  joined.dims[0] = total;
  if (!shape_compatible(&joined, &rows->shape)) return fail_foreign();
  rows->shape = joined;
  return OK;
}

static Status unwrap(Span rest, Tensor *rows, int64_t *filled) {
  Shape shape = {0};
  TRY(take_shape(&rest, rows->dtype, &shape));
  const int64_t first = *filled, count = shape_count(&shape);
  *filled += count;
  if (dtype_holds_bytes(rows->dtype)) {
    for (int64_t i = first, size = 0; i < *filled; i++) {
      TRY(take_number(&rest, &size));
      TRY(take_bytes(&rest, (uint64_t)size, &rows->strings[i]));
    }
    return OK;
  }
  const size_t unit = dtype_size(rows->dtype);
  if (rest.size != (size_t)count * unit) return fail_foreign();
  for (size_t i = 0; rows->dtype == DTYPE_BOOL && i < rest.size; i++) {
    if (rest.data[i] > 1) return fail_foreign();
  }
  put_bytes(rows->bytes + (size_t)first * unit, rest);
  return OK;
}

typedef struct {
  DType dtype;
  int32_t rank;
} UnwrapParams;

static Status infer_unwrap(const Call *call) {
  const UnwrapParams *params = call->params;
  const Tensor *variants = &call->inputs[0];
  if (variants->dtype != DTYPE_VARIANT) return fail_dtype(variants->dtype);
  if (dtype_size(params->dtype) == 0) return fail_dtype(params->dtype);
  const Shape shape = shape_of_rank(params->rank);
  call->outputs[0] = tensor_description(params->dtype, &shape);
  call->outputs[1] = tensor_description(DTYPE_INT64, &variants->shape);
  return require_rank(variants, 1, "The variants");
}

static Status run_unwrap(const Call *call) {
  const Tensor *variants = &call->inputs[0];
  Tensor *rows = &call->outputs[0], *lengths = &call->outputs[1];
  TRY(tensor_allocate(lengths));
  TRY(joined_shape(variants, rows, lengths->i64));
  TRY(tensor_allocate(rows));
  for (int64_t i = 0, filled = 0; i < tensor_count(variants); i++) {
    TRY(unwrap(variants->strings[i], rows, &filled));
    TRY(host_check_interrupt((int64_t)variants->strings[i].size));
  }
  return tensor_own_strings(rows);
}

static const Op OP_UNWRAP_ROWS = {
    .name = "unwrap_rows", .infer = infer_unwrap, .run = run_unwrap, .allocates = true};

Unwrapped op_unwrap_rows(Builder *b, Value variants, DType dtype, int32_t rank) {
  const UnwrapParams params = {dtype, rank};
  Value results[2];
  emit_many(b, &(NodeSpec){.op = &OP_UNWRAP_ROWS, PARAMS(params), INPUTS(variants)}, results, 2);
  return (Unwrapped){results[0], results[1]};
}
