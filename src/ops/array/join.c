#include "ops/array/join.h"

#include <inttypes.h>

#include "ops/array/movement.h"
#include "ops/array/shapes.h"
#include "ops/core/known_sizes.h"
#include "ops/independence/axis_rules.h"
#include "ops/independence/row_rules.h"
#include "tensor/cast.h"

static int32_t call_axis(const Call *call) {
  return *(const int32_t *)call->params;
}

static Status infer_concat(const Call *call) {
  const Tensor *first = &call->inputs[0];
  int32_t axis;
  TRY(axis_resolve(call_axis(call), first->shape.rank, &axis));
  Shape joined = shape_of_rank(first->shape.rank);
  int64_t total = 0;
  for (int32_t i = 0; i < call->input_count; i++) {
    const Tensor *part = &call->inputs[i];
    TRY(require_same_dtype(first, part));
    Shape others = part->shape;
    others.dims[axis] = UNKNOWN;
    if (!shape_compatible(&joined, &others)) {
      return fail(ERROR_SHAPE, "Can't join shapes %s and %s along axis %d.",
                  shape_text(&first->shape).text, shape_text(&part->shape).text, axis);
    }
    joined = shape_merge(&joined, &others);
    total = size_add(total, part->shape.dims[axis]);
  }
  joined.dims[axis] = total;
  call->outputs[0] = tensor_description(first->dtype, &joined);
  return OK;
}

// The next part of `whole`, of that size, from `*begin`, which is moved past it.
static View next_part(const View *whole, int32_t axis, int64_t size, int64_t *begin) {
  View part = *whole;
  view_narrow(&part, axis, *begin, size, 1);
  *begin += size;
  return part;
}

static Status run_concat(const Call *call) {
  const int32_t axis = call_axis(call);
  const View whole = whole_view(&call->outputs[0]);
  int64_t begin = 0;
  for (int32_t i = 0; i < call->input_count; i++) {
    const View source = whole_view(&call->inputs[i]);
    const View target = next_part(&whole, axis, source.shape.dims[axis], &begin);
    TRY(view_copy(&source, &target));
  }
  return OK;
}

const Op OP_CONCAT = {.name = "concat",
                      .infer = infer_concat,
                      .run = run_concat,
                      .keeps_axis = keeps_other_axes,
                      .derive_rows = rows_of_concat};

Value op_concat(Builder *b, const Value *parts, int32_t count, int32_t axis) {
  if (count < 1) return builder_fail(b, ERROR_ARGUMENT, "There is nothing to join.");
  axis = builder_axis(b, axis, value_rank(parts[0]));
  if (count == 1) return parts[0];
  return emit(b,
              &(NodeSpec){.op = &OP_CONCAT, PARAMS(axis), .inputs = parts, .input_count = count});
}

Value op_stack(Builder *b, const Value *parts, int32_t count, int32_t axis) {
  Value *expanded = BUILDER_NEW(b, Value, count);
  if (expanded == NULL) return harmless_value();
  for (int32_t i = 0; i < count; i++) expanded[i] = op_expand(b, parts[i], axis);
  return op_concat(b, expanded, count, axis);
}

static Status fail_split(const Call *call, const char *parts) {
  return fail(ERROR_SHAPE, "Can't split axis %d of shape %s into %d parts of %s.", call_axis(call),
              shape_text(&call->inputs[0].shape).text, call->output_count, parts);
}

static Status size_parts(const Call *call, int32_t axis, int64_t whole) {
  const Tensor *sizes = &call->inputs[1];
  TRY(require_integer_vector(sizes, call->output_count, "The sizes of the parts"));
  if (!tensor_has_data(sizes)) return OK;
  int64_t total = 0, *rest = NULL;
  for (int32_t i = 0; i < call->output_count; i++) {
    int64_t *size = &call->outputs[i].shape.dims[axis];
    *size = tensor_integer(sizes, i);
    if (*size < (rest == NULL ? -1 : 0)) return fail_split(call, "negative sizes");
    if (*size == -1) rest = size;
    if (*size > 0) total = size_add(total, *size);
  }
  if (whole == UNKNOWN) return OK;
  if (rest == NULL ? total != whole : total > whole) return fail_split(call, "the given sizes");
  if (rest != NULL) *rest = whole - total;
  return OK;
}

static Status infer_split(const Call *call) {
  const Tensor *x = &call->inputs[0];
  int32_t axis;
  TRY(axis_resolve(call_axis(call), x->shape.rank, &axis));
  const int64_t whole = x->shape.dims[axis];
  const bool divides = call->input_count == 1 && whole != UNKNOWN;
  if (call->output_count == 0 || (divides && whole % call->output_count != 0)) {
    return fail_split(call, "one size");
  }
  for (int32_t i = 0; i < call->output_count; i++) {
    call->outputs[i] = tensor_describe(x);
    call->outputs[i].shape.dims[axis] = divides ? whole / call->output_count : UNKNOWN;
  }
  return call->input_count == 1 ? OK : size_parts(call, axis, whole);
}

static Status run_split(const Call *call) {
  const int32_t axis = call_axis(call);
  const View whole = whole_view(&call->inputs[0]);
  int64_t begin = 0;
  for (Tensor *part = call->outputs; part < call->outputs + call->output_count; part++) {
    const View source = next_part(&whole, axis, part->shape.dims[axis], &begin);
    TRY(view_extract(&source, part));
  }
  return OK;
}

const Op OP_SPLIT = {.name = "split",
                     .infer = infer_split,
                     .run = run_split,
                     .value_inputs = INPUT_BIT(1),
                     .allocates = true,
                     .derive_rows = rows_of_split};

void op_split(Builder *b, Value x, int32_t axis, Value *parts, int32_t count) {
  axis = builder_axis(b, axis, value_rank(x));
  emit_many(b, &(NodeSpec){.op = &OP_SPLIT, PARAMS(axis), INPUTS(x)}, parts, count);
  for (int32_t i = 0; i < count && count <= MAX_RANK; i++) parts[i] = fold_known_sizes(b, parts[i]);
}

void op_split_sizes(Builder *b, Value x, int32_t axis, Value sizes, Value *parts, int32_t count) {
  axis = builder_axis(b, axis, value_rank(x));
  emit_many(b, &(NodeSpec){.op = &OP_SPLIT, PARAMS(axis), INPUTS(x, sizes)}, parts, count);
}

void op_unstack(Builder *b, Value x, int32_t axis, Value *parts, int32_t count) {
  axis = builder_axis(b, axis, value_rank(x));
  if (!size_compatible(value_size(x, axis), count)) {
    builder_fail(b, ERROR_SHAPE, "Can't unstack %d parts from an axis of size %" PRId64 ".", count,
                 value_size(x, axis));
  }
  if (count == 0) return;
  op_split(b, x, axis, parts, count);
  for (int32_t i = 0; i < count; i++) parts[i] = op_squeeze(b, parts[i], axis);
}
