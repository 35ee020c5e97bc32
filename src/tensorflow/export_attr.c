#include "tensorflow/export_attr.h"

#include "proto/graph.pb-c.h"
#include "proto/tensor_proto.h"
#include "proto/unpack.h"

static Status allocate_items(Arena *arena, size_t count, Tf__AttrList *list) {
  TRY_ALLOC(list->i = ARENA_NEW(arena, int64_t, count));
  TRY_ALLOC(list->f = ARENA_NEW(arena, float, count));
  TRY_ALLOC(list->b = ARENA_NEW(arena, protobuf_c_boolean, count));
  TRY_ALLOC(list->s = ARENA_NEW(arena, ProtobufCBinaryData, count));
  TRY_ALLOC(list->type = ARENA_NEW(arena, Tf__DataType, count));
  TRY_ALLOC(list->shape = ARENA_NEW(arena, Tf__TensorShapeProto *, count));
  TRY_ALLOC(list->tensor = ARENA_NEW(arena, Tf__TensorProto *, count));
  return OK;
}

static Status add_item(Arena *arena, const Attr *attr, int64_t i, Tf__AttrList *list) {
  switch (attr->kind) {
  case ATTR_INT: list->i[list->n_i++] = attr->ints[i]; return OK;
  case ATTR_FLOAT: list->f[list->n_f++] = (float)attr->floats[i]; return OK;
  case ATTR_BOOL: list->b[list->n_b++] = attr->ints[i] != 0; return OK;
  case ATTR_STRING: list->s[list->n_s++] = proto_binary(attr->strings[i]); return OK;
  case ATTR_DTYPE: list->type[list->n_type++] = (Tf__DataType)attr->dtypes[i]; return OK;
  case ATTR_SHAPE: return shape_to_proto(arena, &attr->shapes[i], &list->shape[list->n_shape++]);
  case ATTR_TENSOR:
    return tensor_to_proto(arena, &attr->tensors[i].stored, &list->tensor[list->n_tensor++]);
  default: return fail(ERROR_UNSUPPORTED, "Attribute `%s` cannot be written.", attr->name);
  }
}

#define TAKE_FIRST(member, CASE)                                                                   \
  value->value_case = TF__ATTR_VALUE__VALUE_##CASE;                                                \
  value->member = list->member[0];                                                                 \
  break

static void take_first(AttrKind kind, const Tf__AttrList *list, Tf__AttrValue *value) {
  switch (kind) {
  case ATTR_INT: TAKE_FIRST(i, I);
  case ATTR_FLOAT: TAKE_FIRST(f, F);
  case ATTR_BOOL: TAKE_FIRST(b, B);
  case ATTR_STRING: TAKE_FIRST(s, S);
  case ATTR_DTYPE: TAKE_FIRST(type, TYPE);
  case ATTR_SHAPE: TAKE_FIRST(shape, SHAPE);
  default: TAKE_FIRST(tensor, TENSOR);
  }
}

Status export_attr(Arena *arena, const Attr *attr, Span *wire) {
  Tf__AttrList list = TF__ATTR_LIST__INIT;
  Tf__AttrValue value = TF__ATTR_VALUE__INIT;
  TRY(allocate_items(arena, (size_t)attr->count, &list));
  for (int64_t i = 0; i < attr->count; i++) TRY(add_item(arena, attr, i, &list));
  value.value_case = TF__ATTR_VALUE__VALUE_LIST;
  value.list = &list;
  if (!attr->is_list && attr->count == 1) take_first(attr->kind, &list, &value);
  return proto_pack(arena, &value.base, wire);
}
