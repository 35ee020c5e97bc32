#include "tensorflow/import_attr.h"

#include "proto/unpack.h"

// A single value as a list of one, so that both are read by the same code.
static Tf__AttrList as_list(Tf__AttrValue *value) {
  switch (value->value_case) {
  case TF__ATTR_VALUE__VALUE_LIST: return *value->list;
  case TF__ATTR_VALUE__VALUE_S: return (Tf__AttrList){.n_s = 1, .s = &value->s};
  case TF__ATTR_VALUE__VALUE_I: return (Tf__AttrList){.n_i = 1, .i = &value->i};
  case TF__ATTR_VALUE__VALUE_F: return (Tf__AttrList){.n_f = 1, .f = &value->f};
  case TF__ATTR_VALUE__VALUE_B: return (Tf__AttrList){.n_b = 1, .b = &value->b};
  case TF__ATTR_VALUE__VALUE_TYPE: return (Tf__AttrList){.n_type = 1, .type = &value->type};
  case TF__ATTR_VALUE__VALUE_SHAPE: return (Tf__AttrList){.n_shape = 1, .shape = &value->shape};
  case TF__ATTR_VALUE__VALUE_TENSOR: return (Tf__AttrList){.n_tensor = 1, .tensor = &value->tensor};
  case TF__ATTR_VALUE__VALUE_FUNC: return (Tf__AttrList){.n_func = 1, .func = &value->func};
  default: return (Tf__AttrList){0};
  }
}

static Status import_ints(Arena *arena, const Tf__AttrList *list, Attr *attr) {
  const bool are_bools = list->n_b > 0;
  attr->kind = are_bools ? ATTR_BOOL : ATTR_INT;
  attr->count = (int64_t)(are_bools ? list->n_b : list->n_i);
  int64_t *ints;
  TRY_ALLOC(attr->ints = ints = ARENA_NEW(arena, int64_t, attr->count));
  for (int64_t i = 0; i < attr->count; i++) ints[i] = are_bools ? list->b[i] != 0 : list->i[i];
  return OK;
}

static Status import_floats(Arena *arena, const Tf__AttrList *list, Attr *attr) {
  attr->kind = ATTR_FLOAT;
  attr->count = (int64_t)list->n_f;
  double *floats;
  TRY_ALLOC(attr->floats = floats = ARENA_NEW(arena, double, attr->count));
  for (int64_t i = 0; i < attr->count; i++) floats[i] = list->f[i];
  return OK;
}

static Status import_strings(Arena *arena, const Tf__AttrList *list, Attr *attr) {
  const bool are_functions = list->n_func > 0;
  attr->kind = are_functions ? ATTR_FUNCTION : ATTR_STRING;
  attr->count = (int64_t)(are_functions ? list->n_func : list->n_s);
  Span *strings;
  TRY_ALLOC(attr->strings = strings = ARENA_NEW(arena, Span, attr->count));
  for (int64_t i = 0; i < attr->count; i++) {
    strings[i] = are_functions ? bytes_of(list->func[i]->name) : proto_bytes(list->s[i]);
    TRY_ALLOC(strings[i].data = (const uint8_t *)arena_text(arena, strings[i]));
  }
  return OK;
}

static Status import_dtypes(Arena *arena, const Tf__AttrList *list, Attr *attr) {
  attr->kind = ATTR_DTYPE;
  attr->count = (int64_t)list->n_type;
  DType *dtypes;
  TRY_ALLOC(attr->dtypes = dtypes = ARENA_NEW(arena, DType, attr->count));
  for (int64_t i = 0; i < attr->count; i++) dtypes[i] = dtype_from_number(list->type[i]);
  return OK;
}

static Status import_shapes(Arena *arena, const Tf__AttrList *list, Attr *attr) {
  attr->kind = ATTR_SHAPE;
  attr->count = (int64_t)list->n_shape;
  Shape *shapes;
  TRY_ALLOC(attr->shapes = shapes = ARENA_NEW(arena, Shape, attr->count));
  for (int64_t i = 0; i < attr->count; i++) TRY(shape_from_proto(list->shape[i], &shapes[i]));
  return OK;
}

static Status import_literal(Module *module, const Tf__TensorProto *message, ByteOrder order,
                             Literal *literal) {
  Tensor whole, stored;
  TRY(tensor_proto_description(message, &whole));
  TRY(tensor_proto_stored(message, order, &stored));
  *literal = (Literal){stored, whole.shape, .is_raw = message->tensor_content.len > 0};
  Status status = module_keep_tensor(module, &stored);
  tensor_release(&stored);
  return status;
}

static Status import_tensors(Module *module, const Tf__AttrList *list, ByteOrder order,
                             Attr *attr) {
  attr->kind = ATTR_TENSOR;
  attr->count = (int64_t)list->n_tensor;
  Literal *literals;
  TRY_ALLOC(attr->tensors = literals = ARENA_NEW(&module->arena, Literal, attr->count));
  for (int64_t i = 0; i < attr->count; i++) {
    TRY(import_literal(module, list->tensor[i], order, &literals[i]));
  }
  return OK;
}

static Status import_items(Module *module, Tf__AttrValue value, ByteOrder order, Attr *attr) {
  if (value.value_case == TF__ATTR_VALUE__VALUE_PLACEHOLDER) {
    return fail(ERROR_UNSUPPORTED, "It is a placeholder for a value from the function's caller.");
  }
  Arena *arena = &module->arena;
  const Tf__AttrList list = as_list(&value);
  attr->is_list = value.value_case <= TF__ATTR_VALUE__VALUE_LIST;
  if (list.n_f > 0) return import_floats(arena, &list, attr);
  if (list.n_s > 0 || list.n_func > 0) return import_strings(arena, &list, attr);
  if (list.n_type > 0) return import_dtypes(arena, &list, attr);
  if (list.n_shape > 0) return import_shapes(arena, &list, attr);
  if (list.n_tensor > 0) return import_tensors(module, &list, order, attr);
  return import_ints(arena, &list, attr);
}

Status import_attr(Module *module, const char *name, const Tf__AttrValue *value, ByteOrder order,
                   Attr *attr) {
  Arena *arena = &module->arena;
  TRY_ALLOC(attr->name = arena_text(arena, bytes_of(name)));
  Status problem = import_items(module, value != NULL ? *value : (Tf__AttrValue){0}, order, attr);
  if (problem == OK || problem->kind != ERROR_UNSUPPORTED) return problem;

  // Input pipelines hold constants of kinds that no prediction needs.
  const char *reason = arena_text(arena, bytes_of(problem->message));
  status_free(problem);
  TRY_ALLOC(reason);
  const Span text = bytes_of(reason);
  *attr = (Attr){.name = attr->name, .kind = ATTR_UNREADABLE, .count = 1};
  TRY_ALLOC(attr->strings = ARENA_COPY(arena, &text, 1));
  return OK;
}
