#include "ops/control/list.h"

#include "base/counts.h"
#include "ops/control/list_items.h"
#include "ops/core/basic.h"
#include "ops/core/known_sizes.h"
#include "ops/independence/row_rules.h"
#include "ops/math/elementwise.h"
#include "tensor/cast.h"

static Status require_list(const Tensor *list) {
  if (list->dtype == DTYPE_LIST) return OK;
  return fail(ERROR_DTYPE, "The operand must be a list of tensors, not %s.",
              dtype_name(list->dtype));
}

static Status require_item_dtype(DType dtype) {
  if (dtype != DTYPE_LIST && dtype != DTYPE_RESOURCE && dtype != DTYPE_UNKNOWN) return OK;
  return fail(ERROR_UNSUPPORTED, "A list cannot hold items of dtype %s.", dtype_name(dtype));
}

static Status require_position(const Tensor *position) {
  TRY(require_indices(position, "A list's indices and length"));
  return require_rank(position, 0, "A list's index or length");
}

static Status read_length(const Tensor *length, int64_t *known) {
  TRY(require_position(length));
  *known = tensor_has_data(length) ? tensor_integer(length, 0) : UNKNOWN;
  if (*known < 0) *known = UNKNOWN;
  return OK;
}

static Status read_item_shape(const Tensor *sizes, Shape *shape) {
  TRY(require_indices(sizes, "The sizes of a list's items"));
  *shape = UNKNOWN_SHAPE;
  if (sizes->shape.rank != 1 || tensor_count(sizes) == UNKNOWN) return OK;
  *shape = SCALAR_SHAPE;
  for (int64_t i = 0; i < tensor_count(sizes); i++) {
    TRY(shape_append(shape, tensor_has_data(sizes) ? tensor_integer(sizes, i) : UNKNOWN));
  }
  return OK;
}

static Status read_index(const Call *call, int64_t *index) {
  const int64_t length = list_length(&call->inputs[0]);
  *index = tensor_integer(&call->inputs[1], 0);
  if (*index >= 0 && *index < length) return OK;
  return fail(ERROR_ARGUMENT, "Index %lld is out of range for a list of %lld items.",
              (long long)*index, (long long)length);
}

static Status fail_items(const Shape *a, const Shape *b) {
  return fail(ERROR_SHAPE, "The list's items cannot have both shape %s and shape %s.",
              shape_text(a).text, shape_text(b).text);
}

// Emits an op that reads items. Its params are the items' inferred shape, since at run time a list
// in which no item is set does not know it.
static void emit_reader(Builder *b, NodeSpec spec, Value *results, int32_t count) {
  const Shape known = list_item_shape(value_type(spec.inputs[0]));
  spec.params = &known;
  spec.params_size = sizeof known;
  emit_many(b, &spec, results, count);
}

static Shape expected_shape(const Call *call) {
  const Shape own = list_item_shape(&call->inputs[0]), *known = call->params;
  return shape_compatible(&own, known) ? shape_merge(&own, known) : own;
}

// Gives the first input's items to the output, which keeps its own description.
static Tensor *pass_on(const Call *call) {
  const Tensor list = tensor_move(&call->inputs[0]);
  call->outputs[0].buffer = list.buffer;
  call->outputs[0].bytes = list.bytes;
  return &call->outputs[0];
}

static Status infer_create(const Call *call) {
  const DType dtype = *(const DType *)call->params;
  int64_t length;
  Shape shape;
  TRY(require_item_dtype(dtype));
  TRY(read_length(&call->inputs[0], &length));
  TRY(read_item_shape(&call->inputs[1], &shape));
  call->outputs[0] = list_description(dtype, length, &shape, true);
  return OK;
}

static Status run_create(const Call *call) {
  return list_make_writable(&call->outputs[0], tensor_integer(&call->inputs[0], 0));
}

static const Op OP_LIST_CREATE = {.name = "list_create",
                                  .infer = infer_create,
                                  .run = run_create,
                                  .value_inputs = INPUT_BIT(0) | INPUT_BIT(1),
                                  OBJECT_OP,
                                  .derive_rows = rows_of_list_create};

Value op_list_create(Builder *b, DType dtype, Value length, Value item_sizes) {
  return emit(b, &(NodeSpec){.op = &OP_LIST_CREATE, PARAMS(dtype), INPUTS(length, item_sizes)});
}

int64_t value_list_length(Value list) {
  const Tensor *length =
      list.node->op == &OP_LIST_CREATE ? value_constant(list.node->inputs[0]) : NULL;
  return length != NULL ? larger(tensor_integer(length, 0), UNKNOWN)
                        : list_known_length(value_type(list));
}

Value op_list_empty(Builder *b, DType dtype) {
  const Value none = op_integer(b, DTYPE_INT64, 0);
  return op_list_create(b, dtype, none, op_integer(b, DTYPE_INT64, UNKNOWN));
}

static Status infer_declare(const Call *call) {
  const Tensor *list = &call->inputs[0];
  Shape declared;
  TRY(require_list(list));
  TRY(read_item_shape(&call->inputs[1], &declared));
  const Shape known = list_item_shape(list);
  if (!shape_compatible(&known, &declared)) return fail_items(&known, &declared);
  const Shape shape = shape_merge(&known, &declared);
  call->outputs[0] =
      list_description(list->item_dtype, list_known_length(list), &shape, list->is_blank);
  return OK;
}

static Status run_declare(const Call *call) {
  pass_on(call);
  return OK;
}

const Op OP_LIST_DECLARE = {.name = "list_declare",
                            .infer = infer_declare,
                            .run = run_declare,
                            .value_inputs = INPUT_BIT(1),
                            OBJECT_OP,
                            .derive_rows = rows_of_list_declare};

Value op_list_declare(Builder *b, Value list, Value item_sizes) {
  const Shape known = list_item_shape(value_type(list)), declared = known_sizes(item_sizes);
  const bool adds_nothing = value_rank(item_sizes) == 0 ||
                            (shape_is_known(&known) && shape_compatible(&known, &declared));
  if (adds_nothing && value_dtype(list) == DTYPE_LIST) return list;
  return emit(b, &(NodeSpec){.op = &OP_LIST_DECLARE, INPUTS(list, item_sizes)});
}

static Status infer_typed(const Call *call) {
  const DType dtype = *(const DType *)call->params, own = call->inputs[0].item_dtype;
  TRY(require_item_dtype(dtype));
  if (own != DTYPE_UNKNOWN)
    TRY(require_same_dtype(&(Tensor){.dtype = own}, &(Tensor){.dtype = dtype}));
  call->outputs[0] = tensor_describe(&call->inputs[0]);
  call->outputs[0].item_dtype = dtype;
  return OK;
}

static const Op OP_LIST_OF = {
    .name = "list_of", .infer = infer_typed, .run = run_declare, OBJECT_OP};

Value op_list_of(Builder *b, Value list, DType dtype) {
  if (value_dtype(list) != DTYPE_LIST || value_type(list)->item_dtype != DTYPE_UNKNOWN) return list;
  return emit(b, &(NodeSpec){.op = &OP_LIST_OF, PARAMS(dtype), INPUTS(list)});
}

static Status infer_length(const Call *call) {
  call->outputs[0] = tensor_description(DTYPE_INT64, &SCALAR_SHAPE);
  return require_list(&call->inputs[0]);
}

static Status run_length(const Call *call) {
  const int64_t length = list_length(&call->inputs[0]);
  return tensor_from(DTYPE_INT64, &SCALAR_SHAPE, &length, &call->outputs[0]);
}

const Op OP_LIST_LENGTH = {
    .name = "list_length", .infer = infer_length, .run = run_length, OBJECT_OP};

Value op_list_length(Builder *b, Value list) {
  const int64_t length = list_known_length(value_type(list));
  if (value_dtype(list) == DTYPE_LIST && length != UNKNOWN) {
    return op_integer(b, DTYPE_INT64, length);
  }
  return emit(b, &(NodeSpec){.op = &OP_LIST_LENGTH, INPUTS(list)});
}

static Status infer_sizes(const Call *call) {
  const int32_t rank = expected_shape(call).rank;
  call->outputs[0] =
      tensor_description(DTYPE_INT64, rank == UNKNOWN ? &UNKNOWN_SHAPE : &SHAPE(rank));
  return require_list(&call->inputs[0]);
}

static Status run_sizes(const Call *call) {
  const Shape shape = expected_shape(call);
  Tensor *sizes = &call->outputs[0];
  if (shape.rank != UNKNOWN) return tensor_from(DTYPE_INT64, &SHAPE(shape.rank), shape.dims, sizes);
  return tensor_from(DTYPE_INT64, &SCALAR_SHAPE, &(int64_t){UNKNOWN}, sizes);
}

const Op OP_LIST_SIZES = {.name = "list_sizes", .infer = infer_sizes, .run = run_sizes, OBJECT_OP};

Value op_list_item_sizes(Builder *b, Value list) {
  Value result;
  emit_reader(b, (NodeSpec){.op = &OP_LIST_SIZES, INPUTS(list)}, &result, 1);
  return result;
}

static Status infer_resize(const Call *call) {
  TRY(require_list(&call->inputs[0]));
  call->outputs[0] = tensor_describe(&call->inputs[0]);
  return read_length(&call->inputs[1], &call->outputs[0].shape.dims[0]);
}

static Status run_resize(const Call *call) {
  return list_make_writable(pass_on(call), tensor_integer(&call->inputs[1], 0));
}

const Op OP_LIST_RESIZE = {.name = "list_resize",
                           .infer = infer_resize,
                           .run = run_resize,
                           .value_inputs = INPUT_BIT(1),
                           OBJECT_OP,
                           .derive_rows = rows_of_list_resize};

Value op_list_resize(Builder *b, Value list, Value length) {
  return emit(b, &(NodeSpec){.op = &OP_LIST_RESIZE, INPUTS(list, length)});
}

static Status fail_unset(void) {
  return fail(ERROR_SHAPE, "An item of the list was never set, and its shape is not known.");
}

static Status infer_get(const Call *call) {
  const Tensor *list = &call->inputs[0];
  TRY(require_list(list));
  const Shape shape = list->item_dtype == DTYPE_LIST ? UNKNOWN_SHAPE : expected_shape(call);
  call->outputs[0] = tensor_description(list->item_dtype, &shape);
  return require_position(&call->inputs[1]);
}

static Status run_get(const Call *call) {
  int64_t index;
  TRY(read_index(call, &index));
  const Tensor *item = &list_items(&call->inputs[0])[index];
  const Tensor type = call->outputs[0];
  if (tensor_has_data(item)) {
    call->outputs[0] = tensor_share(item);
    return OK;
  }
  if (!shape_is_known(&type.shape)) return fail_unset();
  return tensor_zeros(type.dtype, &type.shape, &call->outputs[0]);
}

const Op OP_LIST_GET = {.name = "list_get",
                        .infer = infer_get,
                        .run = run_get,
                        OBJECT_OP,
                        .derive_rows = rows_of_list_get};

Value op_list_get(Builder *b, Value list, Value index) {
  Value result;
  emit_reader(b, (NodeSpec){.op = &OP_LIST_GET, INPUTS(list, index)}, &result, 1);
  return result;
}

static Status infer_set_list(const Call *call) {
  const Tensor *list = &call->inputs[0];
  if (call->inputs[2].item_dtype == DTYPE_LIST) {
    return fail(ERROR_UNSUPPORTED, "A list cannot hold lists of lists.");
  }
  if (!list->is_blank || list->item_dtype != DTYPE_VARIANT) {
    TRY(require_same_dtype(&(Tensor){.dtype = list->item_dtype}, &call->inputs[2]));
  }
  call->outputs[0] = list_description(DTYPE_LIST, UNKNOWN, &UNKNOWN_SHAPE, false);
  return require_position(&call->inputs[1]);
}

static Status infer_set(const Call *call) {
  const Tensor *list = &call->inputs[0], *item = &call->inputs[2];
  TRY(require_list(list));
  if (item->dtype == DTYPE_LIST) return infer_set_list(call);
  TRY(require_same_dtype(&(Tensor){.dtype = list->item_dtype}, item));
  const Shape known = list_item_shape(list);
  if (list->is_blank && !shape_compatible(&known, &item->shape)) {
    return fail_items(&known, &item->shape);
  }
  const Shape shape =
      list->is_blank ? shape_merge(&known, &item->shape) : shape_join(&known, &item->shape);
  call->outputs[0] = list_description(item->dtype, list_known_length(list), &shape, false);
  return require_position(&call->inputs[1]);
}

static Status run_set(const Call *call) {
  int64_t index;
  TRY(read_index(call, &index));
  Tensor *list = pass_on(call);
  TRY(list_make_writable(list, list_length(list)));
  tensor_release(&list_items(list)[index]);
  list_items(list)[index] = tensor_move(&call->inputs[2]);
  return OK;
}

const Op OP_LIST_SET = {.name = "list_set",
                        .infer = infer_set,
                        .run = run_set,
                        OBJECT_OP,
                        .derive_rows = rows_of_list_set};

Value op_list_set(Builder *b, Value list, Value index, Value item) {
  return emit(b, &(NodeSpec){.op = &OP_LIST_SET, INPUTS(list, index, item)});
}

Value op_list_push(Builder *b, Value list, Value item) {
  const Value length = op_list_length(b, list);
  const Value longer = op_list_resize(b, list, op_binary_number(b, BINARY_ADD, length, 1));
  return op_list_set(b, longer, length, item);
}

static Status infer_unstack(const Call *call) {
  const Tensor *x = &call->inputs[0];
  TRY(require_item_dtype(x->dtype));
  if (x->shape.rank == 0) return fail(ERROR_SHAPE, "A scalar cannot be made into a list.");
  call->outputs[0] = (Tensor){.dtype = DTYPE_LIST, .item_dtype = x->dtype, .shape = x->shape};
  return OK;
}

static Status run_unstack(const Call *call) {
  Tensor *list = &call->outputs[0];
  TRY(list_make_writable(list, call->inputs[0].shape.dims[0]));
  Tensor view = call->inputs[0];
  view.shape = list_item_shape(list);
  for (int64_t i = 0; i < list_length(list); i++, view.bytes += tensor_byte_size(&view)) {
    list_items(list)[i] = tensor_share(&view);
  }
  return OK;
}

const Op OP_LIST_UNSTACK = {.name = "list_unstack",
                            .infer = infer_unstack,
                            .run = run_unstack,
                            OBJECT_OP,
                            .derive_rows = rows_of_list_stack};

Value op_list_unstack(Builder *b, Value x) {
  return emit(b, &(NodeSpec){.op = &OP_LIST_UNSTACK, INPUTS(x)});
}

// Finds the shape that all items have from axis `first` on.
static Status common_shape(const Call *call, int32_t first, Shape *common) {
  const Tensor *list = &call->inputs[0];
  *common = expected_shape(call);
  for (int64_t i = 0; i < list_length(list); i++) {
    if (!tensor_has_data(&list_items(list)[i])) continue;
    Shape shape = list_items(list)[i].shape;
    if (first > 0) shape.dims[0] = UNKNOWN;
    if (!shape_compatible(common, &shape)) return fail_items(common, &shape);
    *common = shape_merge(common, &shape);
  }
  if (common->rank >= first && shape_span(common, first, common->rank) != UNKNOWN) return OK;
  return fail(ERROR_SHAPE, "The list's items, of shape %s, cannot be joined.",
              shape_text(common).text);
}

// Makes the output, and lays the items in it end to end. One that is not set has shape `blank`.
static Status join_items(const Call *call, const Shape *blank) {
  const Tensor *list = &call->inputs[0];
  TRY(tensor_allocate(&call->outputs[0]));
  const Tensor zeros = tensor_description(list->item_dtype, blank);
  uint8_t *next = call->outputs[0].bytes;
  for (int64_t i = 0; i < list_length(list); i++) {
    const Tensor *item = &list_items(list)[i];
    const size_t size = tensor_byte_size(tensor_has_data(item) ? item : &zeros);
    if (tensor_has_data(item)) {
      memcpy(next, item->bytes, size);
    } else {
      memset(next, 0, size);
    }
    next += size;
  }
  return OK;
}

static Status infer_stack(const Call *call) {
  const Tensor *list = &call->inputs[0];
  call->outputs[0] = tensor_description(list->item_dtype, &list->shape);
  TRY(require_list(list));
  return require_item_dtype(list->item_dtype);
}

static Status run_stack(const Call *call) {
  const Tensor *list = &call->inputs[0];
  Shape shape;
  TRY(common_shape(call, 0, &shape));
  call->outputs[0].shape = SHAPE(list_length(list));
  for (int32_t i = 0; i < shape.rank; i++) {
    TRY(shape_append(&call->outputs[0].shape, shape.dims[i]));
  }
  return join_items(call, &shape);
}

const Op OP_LIST_STACK = {.name = "list_stack",
                          .infer = infer_stack,
                          .run = run_stack,
                          OBJECT_OP,
                          .derive_rows = rows_of_list_stack};

Value op_list_stack(Builder *b, Value list) {
  Value result;
  emit_reader(b, (NodeSpec){.op = &OP_LIST_STACK, INPUTS(list)}, &result, 1);
  return result;
}

static Status infer_concat(const Call *call) {
  const Tensor *list = &call->inputs[0];
  Shape shape = list_item_shape(list);
  if (shape.rank > 0) shape.dims[0] = size_multiply(shape.dims[0], list_known_length(list));
  call->outputs[0] = tensor_description(list->item_dtype, &shape);
  call->outputs[1] = tensor_description(DTYPE_INT64, &SHAPE(list_known_length(list)));
  TRY(require_list(list));
  return require_item_dtype(list->item_dtype);
}

static Status run_concat(const Call *call) {
  const Tensor *list = &call->inputs[0];
  Tensor *joined = &call->outputs[0], *lengths = &call->outputs[1];
  Shape shape;
  TRY(common_shape(call, 1, &shape));
  TRY(tensor_create(DTYPE_INT64, &SHAPE(list_length(list)), lengths));
  joined->shape = shape;
  joined->shape.dims[0] = 0;
  for (int64_t i = 0; i < list_length(list); i++) {
    const Tensor *item = &list_items(list)[i];
    lengths->i64[i] = tensor_has_data(item) ? item->shape.dims[0] : shape.dims[0];
    if (lengths->i64[i] == UNKNOWN) return fail_unset();
    joined->shape.dims[0] = size_add(joined->shape.dims[0], lengths->i64[i]);
  }
  return join_items(call, &shape);
}

const Op OP_LIST_CONCAT = {
    .name = "list_concat", .infer = infer_concat, .run = run_concat, OBJECT_OP};

Value op_list_concat(Builder *b, Value list, Value *lengths) {
  Value results[2];
  emit_reader(b, (NodeSpec){.op = &OP_LIST_CONCAT, INPUTS(list)}, results, 2);
  if (lengths != NULL) *lengths = results[1];
  return results[0];
}
