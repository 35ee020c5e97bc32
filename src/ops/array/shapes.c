#include "ops/array/shapes.h"

#include <inttypes.h>

#include "ops/array/join.h"
#include "ops/array/movement.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/core/known_sizes.h"
#include "ops/independence/row_rules.h"
#include "tensor/cast.h"

int32_t builder_axis(Builder *b, int64_t axis, int32_t rank) {
  int32_t resolved = 0;
  if (rank == UNKNOWN) builder_lack(b, "The rank of an operand");
  return builder_ok(b) && builder_check(b, axis_resolve(axis, rank, &resolved)) ? resolved : 0;
}

static Status infer_shape(const Call *call) {
  call->outputs[0] = tensor_description(DTYPE_INT64, &SHAPE(call->inputs[0].shape.rank));
  return OK;
}

static Status run_shape(const Call *call) {
  memcpy(call->outputs[0].i64, call->inputs[0].shape.dims, tensor_byte_size(&call->outputs[0]));
  return OK;
}

const Op OP_SHAPE = {.name = "shape", .infer = infer_shape, .run = run_shape, .any_rank = true};

Value op_shape_constant(Builder *b, const Shape *shape) {
  if (shape->rank == UNKNOWN) return builder_lack(b, "The rank of an operand");
  return op_integers(b, DTYPE_INT64, shape->dims, shape->rank);
}

Value op_shape_of(Builder *b, Value x) {
  if (shape_is_known(value_shape(x)) && value_dtype(x) != DTYPE_LIST) {
    return op_shape_constant(b, value_shape(x));
  }
  return emit(b, &(NodeSpec){.op = &OP_SHAPE, INPUTS(x)});
}

Value op_sizes_of(Builder *b, Value x, int32_t begin, int32_t end) {
  return op_slice_axis(b, op_shape_of(b, x), 0, begin, end, 1);
}

Value op_size_of(Builder *b, Value x, int32_t axis) {
  if (value_size(x, axis) != UNKNOWN) return op_integer(b, DTYPE_INT64, value_size(x, axis));
  return op_pick(b, op_shape_of(b, x), 0, axis);
}

Value op_join_sizes(Builder *b, const Value *pieces, int32_t count) {
  if (count == 0) return op_shape_constant(b, &SCALAR_SHAPE);
  Value *vectors = BUILDER_NEW(b, Value, count);
  if (vectors == NULL) return harmless_value();
  for (int32_t i = 0; i < count; i++) {
    vectors[i] = op_reshape_to(b, op_cast(b, pieces[i], DTYPE_INT64), &SHAPE(UNKNOWN));
  }
  return op_concat(b, vectors, count, 0);
}

// `least` is the smallest size that is allowed. A scalar counts as a vector of one size.
static Status read_sizes(const Tensor *sizes, int64_t least, Shape *shape) {
  TRY(require_indices(sizes, "Sizes"));
  if (sizes->shape.rank != 0) TRY(require_rank(sizes, 1, "Sizes"));
  const int64_t count = tensor_count(sizes);
  *shape = count == UNKNOWN ? UNKNOWN_SHAPE : SCALAR_SHAPE;
  for (int64_t i = 0; i < count; i++) {
    const int64_t size = tensor_has_data(sizes) ? tensor_integer(sizes, i) : UNKNOWN;
    if (tensor_has_data(sizes) && size < least) {
      return fail(ERROR_SHAPE, "A size must not be negative, but is %" PRId64 ".", size);
    }
    TRY(shape_append(shape, size));
  }
  return OK;
}

Status shape_from_sizes(const Tensor *sizes, Shape *shape) {
  return read_sizes(sizes, 0, shape);
}

// The product of the sizes that are known and not 0.
static int64_t positive_product(const Shape *shape) {
  int64_t product = 1;
  for (int32_t i = 0; i < shape->rank; i++) {
    if (shape->dims[i] > 0) product = size_multiply(product, shape->dims[i]);
  }
  return product;
}

// Works out the UNKNOWN size of `to`, if it has one and `from` tells. Empty axes on both sides
// cancel, so that an empty batch keeps its other sizes.
static Status complete_sizes(const Shape *from, Shape *to) {
  Shape completed = *to;
  int32_t missing = 0;
  for (int32_t i = 0; i < to->rank; i++) {
    if (to->dims[i] != UNKNOWN) continue;
    missing++;
    if (!shape_is_known(from)) continue;
    const int64_t count = shape_count(to) == 0 ? positive_product(from) : shape_count(from);
    completed.dims[i] = count / positive_product(to);
  }
  if (missing > 1 || !size_compatible(shape_count(from), shape_count(&completed))) {
    return fail(ERROR_SHAPE, "Can't reshape %s to %s.", shape_text(from).text, shape_text(to).text);
  }
  *to = completed;
  return OK;
}

static Status infer_reshape(const Call *call) {
  const Tensor *x = &call->inputs[0], *sizes = &call->inputs[1];
  Shape shape;
  TRY(read_sizes(sizes, UNKNOWN, &shape));
  if (tensor_has_data(sizes)) TRY(complete_sizes(&x->shape, &shape));
  call->outputs[0] = tensor_description(x->dtype, &shape);
  return tensor_check_size(x->dtype, &shape);
}

static Status run_view(const Call *call) {
  const Tensor x = tensor_move(&call->inputs[0]);
  call->outputs[0].buffer = x.buffer;
  call->outputs[0].bytes = x.bytes;
  return OK;
}

const Op OP_RESHAPE = {.name = "reshape",
                       .infer = infer_reshape,
                       .run = run_view,
                       .value_inputs = INPUT_BIT(1),
                       .allocates = true,
                       .any_rank = true,
                       .derive_rows = rows_of_reshape};

static bool has_known_shape(Value x, const Shape *shape) {
  return shape_is_known(shape) && shape_equal(value_shape(x), shape);
}

Value op_reshape(Builder *b, Value x, Value sizes) {
  const Shape known = known_reshape(x, sizes);
  const Value y = emit(b, &(NodeSpec){.op = &OP_RESHAPE, INPUTS(x, sizes)});
  if (value_constant(sizes) != NULL && has_known_shape(x, value_shape(y))) return x;
  return value_refine(y, &known);
}

Value op_reshape_like(Builder *b, Value x, Value like) {
  return op_reshape(b, x, op_shape_of(b, like));
}

static Status infer_regroup(const Call *call) {
  const RegroupParams *params = call->params;
  const Shape *from = &call->inputs[0].shape;
  call->outputs[0] = tensor_description(call->inputs[0].dtype, &UNKNOWN_SHAPE);
  if (from->rank == UNKNOWN) return OK;
  if (params->begin < 0 || params->begin > params->end || params->end > from->rank) {
    return fail(ERROR_SHAPE, "Shape %s has no axes from %d up to %d.", shape_text(from).text,
                params->begin, params->end);
  }
  Shape replaced = SCALAR_SHAPE, sizes = params->sizes, *to = &call->outputs[0].shape;
  for (int32_t i = params->begin; i < params->end; i++) TRY(shape_append(&replaced, from->dims[i]));
  TRY(status_context(complete_sizes(&replaced, &sizes), "Can't change axes of shape %s.",
                     shape_text(from).text));
  *to = *from;
  to->rank = params->begin;
  for (int32_t i = 0; i < sizes.rank; i++) TRY(shape_append(to, sizes.dims[i]));
  for (int32_t i = params->end; i < from->rank; i++) TRY(shape_append(to, from->dims[i]));
  return tensor_check_size(call->inputs[0].dtype, to);
}

const Op OP_REGROUP = {.name = "regroup",
                       .infer = infer_regroup,
                       .run = run_view,
                       .allocates = true,
                       .any_rank = true,
                       .derive_rows = rows_of_regroup};

Value op_regroup(Builder *b, Value x, int32_t begin, int32_t end, const Shape *sizes) {
  if (sizes->rank == UNKNOWN) return builder_lack(b, "The rank of an operand");
  const bool keeps_axis = sizes->rank == 1 && sizes->dims[0] == UNKNOWN && end - begin == 1;
  if (keeps_axis && begin >= 0 && end <= value_rank(x)) return x;
  const RegroupParams params = {begin, end, *sizes};
  const Value y = emit(b, &(NodeSpec){.op = &OP_REGROUP, PARAMS(params), INPUTS(x)});
  return has_known_shape(x, value_shape(y)) ? x : y;
}

Value op_reshape_to(Builder *b, Value x, const Shape *sizes) {
  if (value_rank(x) == UNKNOWN) return op_reshape(b, x, op_shape_constant(b, sizes));
  return op_regroup(b, x, 0, value_rank(x), sizes);
}

Value op_merge_axes(Builder *b, Value x, int32_t begin, int32_t end) {
  return op_regroup(b, x, begin, end, &SHAPE(UNKNOWN));
}

Value op_expand(Builder *b, Value x, int32_t axis) {
  const int32_t at = builder_axis(b, axis, (int32_t)size_add(value_rank(x), 1));
  return op_regroup(b, x, at, at, &SHAPE(1));
}

Value op_squeeze(Builder *b, Value x, int32_t axis) {
  const int32_t at = builder_axis(b, axis, value_rank(x));
  return op_regroup(b, x, at, at + 1, &SCALAR_SHAPE);
}

Value op_ensure_shape(Builder *b, Value x, const Shape *shape) {
  if (!shape_compatible(value_shape(x), shape)) {
    return builder_fail(b, ERROR_SHAPE, "An operand has shape %s, where %s was expected.",
                        shape_text(value_shape(x)).text, shape_text(shape).text);
  }
  const Shape merged = shape_merge(value_shape(x), shape);
  if (shape_equal(&merged, value_shape(x))) return x;
  return value_refine(op_regroup(b, x, 0, 0, &SCALAR_SHAPE), shape);
}
