#include "ops/text/serialized.h"

#include "base/host.h"
#include "ops/array/movement.h"
#include "ops/array/ragged_rows.h"
#include "ops/text/spans.h"
#include "proto/tensor_proto.h"
#include "proto/unpack.h"

enum { INDICES, VALUES, SIZES, PART_COUNT };

// The tensor may only borrow its elements.
static Status serialize(Arena *arena, const Tensor *x, Span *bytes) {
  if (x->dtype == DTYPE_VARIANT) return fail_dtype(x->dtype);
  Tf__TensorProto *message;
  TRY(tensor_to_proto(arena, x, &message));
  TRY(proto_pack(arena, &message->base, bytes));
  return host_check_interrupt((int64_t)bytes->size);
}

static Status parse(Arena *arena, Span bytes, DType dtype, Tensor *x) {
  Tf__TensorProto *message;
  TRY(status_context(PROTO_UNPACK(arena, tf__tensor_proto, bytes, &message),
                     "A string is not a serialized tensor."));
  const DType found = dtype_from_number(message->dtype);
  if (found != dtype) {
    return fail(ERROR_DTYPE, "A serialized tensor holds %s, not %s.", dtype_name(found),
                dtype_name(dtype));
  }
  TRY(host_check_interrupt((int64_t)bytes.size));
  return tensor_from_proto(message, BYTE_ORDER_LITTLE, x);
}

static Status require_plain_dtype(DType dtype) {
  return dtype_size(dtype) > 0 && dtype != DTYPE_VARIANT ? OK : fail_dtype(dtype);
}

// Dense tensors ----------------------------------------------------------------------------------

static Status infer_serialize(const Call *call) {
  call->outputs[0] = tensor_description(DTYPE_STRING, &SCALAR_SHAPE);
  return OK;
}

static Status run_serialize(const Call *call) {
  return serialize(call->scratch, &call->inputs[0], call->outputs[0].strings);
}

static const Op OP_SERIALIZE_TENSOR = {
    .name = "serialize_tensor", .infer = infer_serialize, .run = run_serialize, .any_rank = true};

Value op_serialize_tensor(Builder *b, Value x) {
  return emit(b, &(NodeSpec){.op = &OP_SERIALIZE_TENSOR, INPUTS(x)});
}

static Status infer_parse(const Call *call) {
  const DType dtype = *(const DType *)call->params;
  TRY(require_strings(&call->inputs[0]));
  TRY(require_rank(&call->inputs[0], 0, "A serialized tensor"));
  call->outputs[0] = tensor_description(dtype, &UNKNOWN_SHAPE);
  return require_plain_dtype(dtype);
}

static Status run_parse(const Call *call) {
  return parse(call->scratch, call->inputs[0].strings[0], *(const DType *)call->params,
               &call->outputs[0]);
}

static const Op OP_PARSE_TENSOR = {.name = "parse_tensor",
                                   .infer = infer_parse,
                                   .run = run_parse,
                                   .allocates = true,
                                   .any_rank = true};

Value op_parse_tensor(Builder *b, Value bytes, DType dtype) {
  return emit(b, &(NodeSpec){.op = &OP_PARSE_TENSOR, PARAMS(dtype), INPUTS(bytes)});
}

// Sparse tensors ---------------------------------------------------------------------------------

static Status check_sparse(const Tensor sparse[PART_COUNT]) {
  TRY(require_rank(&sparse[VALUES], 1, "A sparse tensor's values"));
  TRY(require_rank(&sparse[SIZES], 1, "A sparse tensor's shape"));
  const Shape expected = SHAPE(sparse[VALUES].shape.dims[0], sparse[SIZES].shape.dims[0]);
  if (sparse[INDICES].dtype == DTYPE_INT64 && sparse[SIZES].dtype == DTYPE_INT64 &&
      shape_compatible(&sparse[INDICES].shape, &expected)) {
    return OK;
  }
  return fail(ERROR_SHAPE, "A sparse tensor needs int64 indices of shape %s, and an int64 shape.",
              shape_text(&expected).text);
}

static Status infer_serialize_sparse(const Call *call) {
  const SerializeSparseParams *params = call->params;
  TRY(check_sparse(call->inputs));
  if (!dtype_holds_bytes(params->dtype)) return fail_dtype(params->dtype);
  const int64_t rank = tensor_count(&call->inputs[SIZES]);
  if (params->splits_rows && rank != UNKNOWN && rank < 2) {
    return fail(ERROR_SHAPE, "The sparse tensor must have rank 2 or more.");
  }
  call->outputs[0] = tensor_description(
      params->dtype, params->splits_rows ? &SHAPE(UNKNOWN, PART_COUNT) : &SHAPE(PART_COUNT));
  return OK;
}

static Status serialize_parts(Arena *arena, const Tensor sparse[PART_COUNT], Span *parts) {
  for (int32_t i = 0; i < PART_COUNT; i++) TRY(serialize(arena, &sparse[i], &parts[i]));
  return OK;
}

static Status serialize_rows(const Call *call) {
  const Tensor *values = &call->inputs[VALUES], *sizes = &call->inputs[SIZES];
  const int64_t count = tensor_count(values), rank = tensor_count(sizes) - 1, rows = sizes->i64[0];
  Tensor numbers = tensor_description(DTYPE_INT64, &SHAPE(count));
  int64_t *others, *splits;
  TRY_ALLOC(numbers.i64 = ARENA_NEW(call->scratch, int64_t, count));
  TRY_ALLOC(others = ARENA_NEW(call->scratch, int64_t, count * rank));
  for (int64_t i = 0; i < count; i++) {
    const int64_t *index = call->inputs[INDICES].i64 + i * (rank + 1);
    numbers.i64[i] = index[0];
    memcpy(others + i * rank, index + 1, (size_t)rank * sizeof *index);
  }
  TRY(rows_find_splits(&numbers, rows, call->scratch, &splits));
  call->outputs[0].shape.dims[0] = rows;
  TRY(tensor_allocate(&call->outputs[0]));
  for (int64_t row = 0; row < rows; row++) {
    const int64_t first = splits[row], length = splits[row + 1] - first;
    uint8_t *elements = values->bytes + (size_t)first * dtype_size(values->dtype);
    const Tensor own[PART_COUNT] = {
        {DTYPE_INT64, .shape = SHAPE(length, rank), .i64 = others + first * rank},
        {values->dtype, .shape = SHAPE(length), .bytes = elements},
        {DTYPE_INT64, .shape = SHAPE(rank), .i64 = sizes->i64 + 1}};
    TRY(serialize_parts(call->scratch, own, call->outputs[0].strings + row * PART_COUNT));
  }
  return OK;
}

static Status run_serialize_sparse(const Call *call) {
  if (((const SerializeSparseParams *)call->params)->splits_rows) return serialize_rows(call);
  TRY(tensor_allocate(&call->outputs[0]));
  return serialize_parts(call->scratch, call->inputs, call->outputs[0].strings);
}

static const Op OP_SERIALIZE_SPARSE = {.name = "serialize_sparse",
                                       .infer = infer_serialize_sparse,
                                       .run = run_serialize_sparse,
                                       .allocates = true};

Value op_serialize_sparse(Builder *b, const Value sparse[3], SerializeSparseParams params) {
  return emit(b, &(NodeSpec){&OP_SERIALIZE_SPARSE, PARAMS(params), .inputs = sparse,
                             .input_count = PART_COUNT});
}

static Status infer_parse_sparse(const Call *call) {
  const Tensor *x = &call->inputs[0];
  const DType dtype = *(const DType *)call->params;
  if (!dtype_holds_bytes(x->dtype)) return fail_dtype(x->dtype);
  const int32_t rank = x->shape.rank;
  if (rank == 0 || (rank > 0 && !size_compatible(x->shape.dims[rank - 1], PART_COUNT))) {
    return fail(ERROR_SHAPE, "The last axis of serialized sparse tensors must have size 3.");
  }
  call->outputs[INDICES] = tensor_description(DTYPE_INT64, &SHAPE(UNKNOWN, UNKNOWN));
  call->outputs[VALUES] = tensor_description(dtype, &SHAPE(UNKNOWN));
  call->outputs[SIZES] = tensor_description(DTYPE_INT64, &SHAPE(UNKNOWN));
  return require_plain_dtype(dtype);
}

// Parses each part, and allocates the outputs.
static Status parse_parts(const Call *call, Tensor *parts) {
  const Tensor *x = &call->inputs[0];
  const DType dtypes[PART_COUNT] = {DTYPE_INT64, call->outputs[VALUES].dtype, DTYPE_INT64};
  int64_t total = 0;
  for (int64_t first = 0; first < tensor_count(x); first += PART_COUNT) {
    for (int32_t i = 0; i < PART_COUNT; i++) {
      TRY(parse(call->scratch, x->strings[first + i], dtypes[i], &parts[first + i]));
    }
    TRY(check_sparse(&parts[first]));
    if (tensor_count(&parts[first + SIZES]) != tensor_count(&parts[SIZES])) {
      return fail(ERROR_SHAPE, "The sparse tensors must have one rank.");
    }
    total = size_add(total, tensor_count(&parts[first + VALUES]));
  }
  const int64_t rank = x->shape.rank - 1 + tensor_count(&parts[SIZES]);
  TRY(tensor_create(DTYPE_INT64, &SHAPE(total, rank), &call->outputs[INDICES]));
  TRY(tensor_create(dtypes[VALUES], &SHAPE(total), &call->outputs[VALUES]));
  return tensor_zeros(DTYPE_INT64, &SHAPE(rank), &call->outputs[SIZES]);
}

static Status join_parts(const Call *call, const Tensor *parts) {
  const Shape *outer = &call->inputs[0].shape;
  const int64_t added = outer->rank - 1, rank = tensor_count(&parts[SIZES]);
  int64_t *sizes = call->outputs[SIZES].i64, *index = call->outputs[INDICES].i64, filled = 0;
  memcpy(sizes, outer->dims, (size_t)added * sizeof *sizes);
  for (int64_t i = 0; i < shape_count(outer) / PART_COUNT; i++, parts += PART_COUNT) {
    const int64_t count = tensor_count(&parts[VALUES]);
    for (int64_t axis = 0; axis < rank; axis++) {
      if (parts[SIZES].i64[axis] > sizes[added + axis])
        sizes[added + axis] = parts[SIZES].i64[axis];
    }
    for (int64_t j = 0; j < count; j++, index += added + rank) {
      unravel_index(i, outer->dims, added, index);
      memcpy(index + added, parts[INDICES].i64 + j * rank, (size_t)rank * sizeof *index);
    }
    copy_elements(&parts[VALUES], 0, &call->outputs[VALUES], filled, count);
    filled += count;
  }
  return tensor_own_strings(&call->outputs[VALUES]);
}

static Status run_parse_sparse(const Call *call) {
  const int64_t count = tensor_count(&call->inputs[0]);
  if (count == 0) return fail(ERROR_SHAPE, "There must be at least one serialized sparse tensor.");
  Tensor *parts;
  TRY_ALLOC(parts = ARENA_NEW(call->scratch, Tensor, count));
  Status status = parse_parts(call, parts);
  if (status == OK) status = join_parts(call, parts);
  tensors_release(parts, count);
  return status;
}

static const Op OP_PARSE_SPARSE = {.name = "parse_sparse",
                                   .infer = infer_parse_sparse,
                                   .run = run_parse_sparse,
                                   .allocates = true,
                                   .any_rank = true};

void op_parse_sparse(Builder *b, Value serialized, DType dtype, Value sparse[3]) {
  const NodeSpec spec = {&OP_PARSE_SPARSE, PARAMS(dtype), INPUTS(serialized)};
  emit_many(b, &spec, sparse, PART_COUNT);
}
