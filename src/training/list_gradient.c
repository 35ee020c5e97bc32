#include "training/list_gradient.h"

#include "ops/array/shapes.h"
#include "ops/control/list_items.h"
#include "ops/core/known_sizes.h"
#include "ops/math/elementwise.h"
#include "tensor/cast.h"
#include "training/gradient.h"

static Tensor sized_like_items(Value list, Value sizes) {
  const Shape shape = known_sizes(sizes);
  return tensor_description(value_type(list)->item_dtype, &shape);
}

// Hands the first input's items to the first output, and makes sure that it has `length` of them.
static Status take_list(const Call *call, int64_t length) {
  Tensor *list = &call->outputs[0];
  const Tensor given = tensor_move(&call->inputs[0]);
  list->buffer = given.buffer;
  list->bytes = given.bytes;
  return list_make_writable(list, length > list_length(list) ? length : list_length(list));
}

static Status add_to_item(Tensor *item, const Tensor *term, Arena *scratch) {
  if (!tensor_has_data(term)) return OK;
  if (!tensor_has_data(item)) {
    *item = tensor_share(term);
    return OK;
  }
  Tensor operands[] = {tensor_move(item), *term};
  const Call call = {&(BinaryKind){BINARY_ADD}, operands, 2, item, 1, scratch};
  Status status = OP_BINARY.infer(&call);
  if (status == OK) status = op_execute(&OP_BINARY, &call);
  tensor_release(&operands[0]);
  return status;
}

static Status run_sum(const Call *call) {
  const Tensor *terms = &call->inputs[1];
  TRY(take_list(call, list_length(terms)));
  for (int64_t i = 0; i < list_length(terms); i++) {
    TRY(add_to_item(&list_items(&call->outputs[0])[i], &list_items(terms)[i], call->scratch));
  }
  return OK;
}

static const Op OP_LIST_SUM = {.name = "list_sum", .run = run_sum, OBJECT_OP};

Value op_list_sum(Builder *b, Value first, Value second) {
  const Tensor type = gradient_description(first);
  return emit(b, &(NodeSpec){.op = &OP_LIST_SUM, INPUTS(first, second), .outputs = &type});
}

// As take_list(), with room for the item that the second input names.
static Status take_list_with_item(const Call *call, Tensor **item) {
  const int64_t index = tensor_integer(&call->inputs[1], 0);
  if (index < 0) return fail(ERROR_ARGUMENT, "A list's index is negative.");
  TRY(take_list(call, size_add(index, 1)));
  *item = &list_items(&call->outputs[0])[index];
  return OK;
}

static Status run_add_item(const Call *call) {
  Tensor *item = NULL;
  TRY(take_list_with_item(call, &item));
  return add_to_item(item, &call->inputs[2], call->scratch);
}

static Status run_remove_item(const Call *call) {
  Tensor *item = NULL, *removed = &call->outputs[1];
  TRY(take_list_with_item(call, &item));
  if (tensor_has_data(item)) {
    *removed = tensor_move(item);
    return OK;
  }
  Shape shape;
  TRY(shape_from_sizes(&call->inputs[2], &shape));
  return tensor_zeros(removed->dtype, &shape, removed);
}

static const Op OP_LIST_ADD_ITEM = {.name = "list_add_item", .run = run_add_item, OBJECT_OP};
static const Op OP_LIST_REMOVE_ITEM = {
    .name = "list_remove_item", .run = run_remove_item, OBJECT_OP};

Value op_list_add_item(Builder *b, Value list, Value index, Value item) {
  const Tensor type = gradient_description(list);
  return emit(b, &(NodeSpec){.op = &OP_LIST_ADD_ITEM, INPUTS(list, index, item), .outputs = &type});
}

Value op_list_remove_item(Builder *b, Value list, Value index, Value sizes, Value *item) {
  const Tensor types[] = {gradient_description(list), sized_like_items(list, sizes)};
  const NodeSpec spec = {.op = &OP_LIST_REMOVE_ITEM, INPUTS(list, index, sizes), .outputs = types};
  Value results[2];
  emit_many(b, &spec, results, 2);
  *item = results[1];
  return results[0];
}

static Status run_to_dense(const Call *call) {
  const Tensor *list = &call->inputs[0];
  Tensor *dense = &call->outputs[0];
  Shape shape;
  TRY(shape_from_sizes(&call->inputs[1], &shape));
  TRY(tensor_zeros(dense->dtype, &shape, dense));
  const size_t size = (size_t)shape_span(&shape, 1, shape.rank) * dtype_size(dense->dtype);
  for (int64_t i = 0; i < shape.dims[0] && i < list_length(list); i++) {
    const Tensor *item = &list_items(list)[i];
    if (!tensor_has_data(item)) continue;
    if (tensor_byte_size(item) != size) return fail(ERROR_SHAPE, "A list's items differ in shape.");
    memcpy(dense->bytes + (size_t)i * size, item->bytes, size);
  }
  return OK;
}

static const Op OP_LIST_TO_DENSE = {.name = "list_to_dense", .run = run_to_dense, OBJECT_OP};

Value op_list_to_dense(Builder *b, Value list, Value sizes) {
  const Tensor type = sized_like_items(list, sizes);
  return emit(b, &(NodeSpec){.op = &OP_LIST_TO_DENSE, INPUTS(list, sizes), .outputs = &type});
}
