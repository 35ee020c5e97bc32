#include "lowering/attributes.h"

static const char *const KIND_NAMES[] = {
    [ATTR_INT] = "an integer",  [ATTR_FLOAT] = "a number",      [ATTR_BOOL] = "a bool",
    [ATTR_STRING] = "a string", [ATTR_DTYPE] = "a dtype",       [ATTR_SHAPE] = "a shape",
    [ATTR_TENSOR] = "a tensor", [ATTR_FUNCTION] = "a function",
};

static bool convert_to_floats(Builder *b, const Attr *attr, Attr *converted) {
  double *floats = BUILDER_NEW(b, double, attr->count);
  for (int64_t i = 0; floats != NULL && i < attr->count; i++) floats[i] = (double)attr->ints[i];
  converted->floats = floats;
  return floats != NULL;
}

static bool convert_to_dtypes(Builder *b, const Attr *attr, Attr *converted) {
  DType *dtypes = BUILDER_NEW(b, DType, attr->count);
  for (int64_t i = 0; dtypes != NULL && i < attr->count; i++) {
    dtypes[i] = dtype_from_name((const char *)attr->strings[i].data);
    if (dtypes[i] == DTYPE_UNKNOWN) return false;
  }
  converted->dtypes = dtypes;
  return dtypes != NULL;
}

static bool convert_to_shape(Builder *b, const Attr *attr, Attr *converted) {
  Shape *shape = BUILDER_NEW(b, Shape, 1);
  for (int64_t i = 0; builder_ok(b) && i < attr->count; i++) {
    builder_check(b, shape_append(shape, attr->ints[i]));
  }
  converted->shapes = shape;
  converted->count = 1;
  return builder_ok(b);
}

static const Attr *convert(Builder *b, const Attr *attr, AttrKind kind) {
  Attr *converted = BUILDER_NEW(b, Attr, 1);
  if (converted == NULL) return NULL;
  *converted = *attr;
  converted->kind = kind;
  const bool from_ints = attr->kind == ATTR_INT, from_strings = attr->kind == ATTR_STRING;
  if ((kind == ATTR_FLOAT && from_ints && convert_to_floats(b, attr, converted)) ||
      (kind == ATTR_DTYPE && from_strings && convert_to_dtypes(b, attr, converted)) ||
      (kind == ATTR_SHAPE && from_ints && convert_to_shape(b, attr, converted))) {
    return converted;
  }
  builder_fail(b, ERROR_ARGUMENT, "Attribute `%s` must be %s.", attr->name, KIND_NAMES[kind]);
  return NULL;
}

const Attr *attr_items(Translation *t, const char *name, AttrKind kind) {
  const Attr *attr = node_find_attr(t->node, name);
  if (attr == NULL) return NULL;
  t->attrs_read[attr - t->node->attrs] = true;
  if (attr->kind == ATTR_UNREADABLE) {
    builder_fail(t->builder, ERROR_UNSUPPORTED, "Can't read attribute `%s`.\n%s", name,
                 (const char *)attr->strings[0].data);
    return NULL;
  }
  return attr->kind == kind || attr->count == 0 ? attr : convert(t->builder, attr, kind);
}

bool attr_require(Translation *t, const char *name) {
  if (node_find_attr(t->node, name) == NULL) {
    builder_fail(t->builder, ERROR_ARGUMENT, "Attribute `%s` is missing.", name);
  }
  return builder_ok(t->builder);
}

static const Attr *single(Translation *t, const char *name, AttrKind kind) {
  const Attr *attr = attr_items(t, name, kind);
  if (attr == NULL || attr->count == 1) return attr;
  builder_fail(t->builder, ERROR_ARGUMENT, "Attribute `%s` must be %s, not a list.", name,
               KIND_NAMES[kind]);
  return NULL;
}

int64_t attr_int(Translation *t, const char *name, int64_t fallback) {
  const Attr *attr = single(t, name, ATTR_INT);
  return attr != NULL ? attr->ints[0] : fallback;
}

double attr_float(Translation *t, const char *name, double fallback) {
  const Attr *attr = single(t, name, ATTR_FLOAT);
  return attr != NULL ? attr->floats[0] : fallback;
}

bool attr_bool(Translation *t, const char *name, bool fallback) {
  const Attr *attr = single(t, name, ATTR_BOOL);
  return attr != NULL ? attr->ints[0] != 0 : fallback;
}

Span attr_string(Translation *t, const char *name, const char *fallback) {
  const Attr *attr = single(t, name, ATTR_STRING);
  return attr != NULL ? attr->strings[0] : bytes_of(fallback);
}

DType attr_dtype(Translation *t, const char *name, DType fallback) {
  const Attr *attr = single(t, name, ATTR_DTYPE);
  return attr != NULL ? attr->dtypes[0] : fallback;
}

Shape attr_shape(Translation *t, const char *name) {
  const Attr *attr = attr_items(t, name, ATTR_SHAPE);
  if (attr == NULL) return UNKNOWN_SHAPE;
  return attr->count == 0 ? SCALAR_SHAPE : attr->shapes[0];
}

Integers attr_ints(Translation *t, const char *name) {
  const Attr *attr = attr_items(t, name, ATTR_INT);
  return attr != NULL ? (Integers){attr->ints, attr->count} : (Integers){0};
}

int32_t attr_choice(Translation *t, const char *name, const char *choices, int32_t fallback) {
  const Attr *attr = single(t, name, ATTR_STRING);
  const int32_t index = attr != NULL ? find_word(choices, attr->strings[0]) : fallback;
  if (attr == NULL || index != NOT_FOUND) return index;
  builder_fail(t->builder, ERROR_UNSUPPORTED, "Attribute `%s` is \"%.*s\", not one of: %s.", name,
               BYTES_SHOWN(attr->strings[0]), choices);
  return fallback;
}

const Graph *attr_function(Translation *t, const char *name, int64_t index) {
  const Attr *attr = attr_require(t, name) ? attr_items(t, name, ATTR_FUNCTION) : NULL;
  const char *wanted =
      attr != NULL && index < attr->count ? (const char *)attr->strings[index].data : "";
  const Graph *function = module_find_function(t->node->graph->module, wanted);
  if (function == NULL) {
    builder_fail(t->builder, ERROR_FORMAT, "The model has no function `%s`.", wanted);
  }
  return function;
}

void refuse_unread_attrs(Translation *t) {
  for (int32_t i = 0; i < t->node->attr_count; i++) {
    const Attr *attr = &t->node->attrs[i];
    if (t->attrs_read[i] || attr->name[0] == '_' || attr->kind == ATTR_DTYPE ||
        attr_is_blank(attr) || text_equal(attr->name, "N") ||
        find_word(t->node->translator->hints, bytes_of(attr->name)) != NOT_FOUND) {
      continue;
    }
    builder_fail(t->builder, ERROR_UNSUPPORTED, "Attribute `%s` is not supported.", attr->name);
  }
}
