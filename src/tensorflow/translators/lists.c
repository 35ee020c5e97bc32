// TensorFlow 2's tensor lists and TensorFlow 1's tensor arrays.
//
// A tensor array's flow value, which orders its reads and writes, is the list itself here. Its
// handle is only a bool: whether it may grow.
#include "lowering/attributes.h"
#include "ops/array/shapes.h"
#include "ops/control/list.h"
#include "ops/control/list_slices.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/scan.h"
#include "tensor/cast.h"
#include "tensorflow/translators.h"

static Value new_list(Translation *t, Value length, Value item_sizes) {
  const DType dtype = attr_dtype(t, "element_dtype", DTYPE_UNKNOWN);
  return op_list_create(t->builder, dtype, length, item_sizes);
}

static Value list_input(Translation *t) {
  return op_list_of(t->builder, t->inputs[0], attr_dtype(t, "element_dtype", DTYPE_UNKNOWN));
}

// Input 0, with the item sizes that another input states.
static Value declared_list(Translation *t, int32_t sizes) {
  return op_list_declare(t->builder, list_input(t), t->inputs[sizes]);
}

static Value sizes_attr(Translation *t, const char *name) {
  const Shape shape = attr_shape(t, name);
  if (shape.rank == UNKNOWN) return op_integer(t->builder, DTYPE_INT64, UNKNOWN);
  return op_shape_constant(t->builder, &shape);
}

static void translate_empty(Translation *t) {
  add_output(t, new_list(t, op_integer(t->builder, DTYPE_INT64, 0), t->inputs[0]));
}

static void translate_reserve(Translation *t) {
  add_output(t, new_list(t, t->inputs[1], t->inputs[0]));
}

static void translate_from_tensor(Translation *t) {
  add_output(t, op_list_unstack(t->builder, t->inputs[0]));
}

static void translate_stack(Translation *t) {
  add_output(t, op_list_stack(t->builder, declared_list(t, 1)));
}

static void translate_length(Translation *t) {
  const Value length = op_list_length(t->builder, t->inputs[t->input_count - 1]);
  add_output(t, op_cast(t->builder, length, DTYPE_INT32));
}

static void translate_element_shape(Translation *t) {
  const Value sizes = op_list_item_sizes(t->builder, t->inputs[0]);
  add_output(t, op_cast(t->builder, sizes, attr_dtype(t, "shape_type", DTYPE_INT32)));
}

static void translate_resize(Translation *t) {
  add_output(t, op_list_resize(t->builder, t->inputs[0], t->inputs[1]));
}

static void translate_get(Translation *t) {
  add_output(t, op_list_get(t->builder, declared_list(t, 2), t->inputs[1]));
}

static void translate_set(Translation *t) {
  const bool grows = attr_bool(t, "resize_if_index_out_of_bounds", false);
  const Value *in = t->inputs;
  add_output(t,
             (grows ? op_list_set_growing : op_list_set)(t->builder, list_input(t), in[1], in[2]));
}

static void translate_push(Translation *t) {
  add_output(t, op_list_push(t->builder, list_input(t), t->inputs[1]));
}

static void translate_pop(Translation *t) {
  Builder *b = t->builder;
  const Value last = op_binary_number(b, BINARY_SUBTRACT, op_list_length(b, t->inputs[0]), 1);
  const Value item = op_list_get(b, declared_list(t, 1), last);
  add_output(t, op_list_resize(b, t->inputs[0], last));
  add_output(t, item);
}

static void translate_gather(Translation *t) {
  add_output(t, op_list_gather(t->builder, declared_list(t, 2), t->inputs[1]));
}

static void translate_scatter(Translation *t) {
  Builder *b = t->builder;
  const Value length = t->input_count > 3 ? op_binary_number(b, BINARY_MAXIMUM, t->inputs[3], 0)
                                          : op_integer(b, DTYPE_INT64, 0);
  const Value list = new_list(t, length, t->inputs[2]);
  add_output(t, op_list_scatter(b, list, t->inputs[1], t->inputs[0], true));
}

static void translate_scatter_into(Translation *t) {
  add_output(t, op_list_scatter(t->builder, list_input(t), t->inputs[2], t->inputs[1], true));
}

static void translate_split(Translation *t) {
  const Value list = op_list_empty(t->builder, value_dtype(t->inputs[0]));
  add_output(t, op_list_split(t->builder, list, t->inputs[0], t->inputs[2], true));
}

static void add_concat(Translation *t, Value list) {
  Value lengths;
  add_output(t, op_list_concat(t->builder, list, &lengths));
  add_output(t, lengths);
}

static void translate_concat(Translation *t) {
  const Value sizes = t->input_count > 1 ? t->inputs[1] : sizes_attr(t, "element_shape");
  add_concat(t, op_list_declare(t->builder, list_input(t), sizes));
}

static void translate_array(Translation *t) {
  Builder *b = t->builder;
  add_output(t, op_integer(b, DTYPE_BOOL, attr_bool(t, "dynamic_size", false)));
  add_output(t, op_list_create(b, attr_dtype(t, "dtype", DTYPE_UNKNOWN), t->inputs[0],
                               sizes_attr(t, "element_shape")));
}

static Value array_list(Translation *t) {
  return t->inputs[t->input_count - 1];
}

static Value declared_array(Translation *t) {
  return op_list_declare(t->builder, array_list(t), sizes_attr(t, "element_shape"));
}

static bool array_grows(Translation *t) {
  const Tensor *handle = value_constant(t->inputs[0]);
  return handle == NULL || handle->dtype != DTYPE_BOOL || tensor_count(handle) != 1 ||
         tensor_integer(handle, 0) != 0;
}

static void translate_array_read(Translation *t) {
  add_output(t, op_list_get(t->builder, array_list(t), t->inputs[1]));
}

static void translate_array_write(Translation *t) {
  add_output(t, (array_grows(t) ? op_list_set_growing : op_list_set)(t->builder, array_list(t),
                                                                     t->inputs[1], t->inputs[2]));
}

static void translate_array_gather(Translation *t) {
  add_output(t, op_list_gather(t->builder, declared_array(t), t->inputs[1]));
}

static void translate_array_pack(Translation *t) {
  add_output(t, op_list_stack(t->builder, declared_array(t)));
}

static void translate_array_scatter(Translation *t) {
  const Value *in = t->inputs;
  add_output(t, op_list_scatter(t->builder, array_list(t), in[1], in[2], array_grows(t)));
}

static void translate_array_unpack(Translation *t) {
  Builder *b = t->builder;
  const Value indices = op_iota(b, op_size_of(b, t->inputs[1], 0));
  add_output(t, op_list_scatter(b, array_list(t), indices, t->inputs[1], array_grows(t)));
}

static void translate_array_split(Translation *t) {
  const Value *in = t->inputs;
  add_output(t, op_list_split(t->builder, array_list(t), in[1], in[2], array_grows(t)));
}

static void translate_array_concat(Translation *t) {
  Shape shape = SHAPE(UNKNOWN);
  const Shape rest = attr_shape(t, "element_shape_except0");
  for (int32_t i = 0; i < rest.rank; i++) {
    builder_check(t->builder, shape_append(&shape, rest.dims[i]));
  }
  Value list = array_list(t);
  if (rest.rank != UNKNOWN) {
    list = op_list_declare(t->builder, list, op_shape_constant(t->builder, &shape));
  }
  add_concat(t, list);
}

static void translate_array_close(Translation *t) {
  (void)t;
}

#define GIVES_LIST ANY_RANK, .outputs = "handle:list"
#define ALL_VERSIONS(op, ...)                                                                      \
  {op, __VA_ARGS__}, {op "V2", __VA_ARGS__}, {                                                     \
    op "V3", __VA_ARGS__                                                                           \
  }

static const Translator TRANSLATORS[] = {
    {"EmptyTensorList", translate_empty, 2, GIVES_LIST},
    {"TensorListReserve", translate_reserve, 2, GIVES_LIST},
    {"TensorListFromTensor", translate_from_tensor, 2, GIVES_LIST},
    {"TensorListStack", translate_stack, 2, ANY_RANK, .hints = "num_elements"},
    {"TensorListLength", translate_length, 1, ANY_RANK, .outputs = "length:int32"},
    {"TensorListElementShape", translate_element_shape, 1, ANY_RANK},
    {"TensorListResize", translate_resize, 2, GIVES_LIST},
    {"TensorListGetItem", translate_get, 3, ANY_RANK, .outputs = "item:element_dtype"},
    {"TensorListSetItem", translate_set, 3, GIVES_LIST},
    {"TensorListPushBack", translate_push, 2, GIVES_LIST},
    {"TensorListPopBack", translate_pop, 2, ANY_RANK,
     .outputs = "output_handle:list tensor:element_dtype"},
    {"TensorListGather", translate_gather, 3, ANY_RANK, .outputs = "values:element_dtype"},
    {"TensorListScatter", translate_scatter, 3, GIVES_LIST},
    {"TensorListScatterV2", translate_scatter, 4, GIVES_LIST},
    {"TensorListScatterIntoExistingList", translate_scatter_into, 3, GIVES_LIST},
    {"TensorListSplit", translate_split, 3, GIVES_LIST},
    {"TensorListConcat", translate_concat, 1, ANY_RANK,
     .outputs = "tensor:element_dtype lengths:int64"},
    {"TensorListConcatV2", translate_concat, 3, ANY_RANK,
     .outputs = "tensor:element_dtype lengths:int64"},

    ALL_VERSIONS("TensorArray", translate_array, 1, ANY_RANK, .outputs = "handle:bool flow:list",
                 .hints = "clear_after_read identical_element_shapes tensor_array_name"),
    ALL_VERSIONS("TensorArraySize", translate_length, 2, ANY_RANK, .outputs = "size:int32"),
    ALL_VERSIONS("TensorArrayRead", translate_array_read, 3, ANY_RANK, .outputs = "value:dtype"),
    ALL_VERSIONS("TensorArrayWrite", translate_array_write, 4, GIVES_LIST),
    ALL_VERSIONS("TensorArrayGather", translate_array_gather, 3, ANY_RANK,
                 .outputs = "value:dtype"),
    ALL_VERSIONS("TensorArrayScatter", translate_array_scatter, 4, GIVES_LIST),
    ALL_VERSIONS("TensorArraySplit", translate_array_split, 4, GIVES_LIST),
    ALL_VERSIONS("TensorArrayConcat", translate_array_concat, 2, ANY_RANK,
                 .outputs = "value:dtype lengths:int64"),
    ALL_VERSIONS("TensorArrayClose", translate_array_close, 1, ANY_RANK, .outputs = ""),
    {"TensorArrayPack", translate_array_pack, 2, ANY_RANK, .outputs = "value:dtype"},
    {"TensorArrayUnpack", translate_array_unpack, 3, GIVES_LIST},
};

DEFINE_FAMILY(lists, TRANSLATORS);
