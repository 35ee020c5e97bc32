#include "bridge/building/attrs.h"

#include <limits.h>

#include "bridge/arrays/arrays.h"
#include "bridge/building/fragment_error.h"
#include "bridge/values.h"

static const char *const KIND_NAMES[] = {
    [ATTR_INT] = "int",       [ATTR_FLOAT] = "float",   [ATTR_BOOL] = "bool",
    [ATTR_STRING] = "string", [ATTR_DTYPE] = "type",    [ATTR_SHAPE] = "shape",
    [ATTR_TENSOR] = "tensor", [ATTR_FUNCTION] = "func",
};

static Status parse_kind(const char *text, Attr *attr) {
  attr->is_list = strncmp(text, "list(", strlen("list(")) == 0;
  if (attr->is_list) text += strlen("list(");
  for (size_t kind = 0; kind < COUNT_OF(KIND_NAMES); kind++) {
    attr->kind = (AttrKind)kind;
    if (strncmp(text, KIND_NAMES[kind], strlen(KIND_NAMES[kind])) == 0) return OK;
  }
  return fail(ERROR_ARGUMENT, "Its kind is unknown.");
}

// The module keeps the elements.
static Status kept_tensor(Scope *scope, SEXP value, DType dtype, Module *module, Tensor *tensor) {
  Tensor *held;
  TRY(scope_tensors(scope, 1, &held));
  TRY(tensor_from_r(scope, value, &(Tensor){.dtype = dtype, .shape = UNKNOWN_SHAPE}, held));
  *tensor = *held;
  return module_keep_tensor(module, held);
}

static Status numbers_from_r(Scope *scope, SEXP value, Module *module, Attr *attr) {
  Tensor numbers;
  const bool is_float = attr->kind == ATTR_FLOAT;
  TRY(kept_tensor(scope, value, is_float ? DTYPE_FLOAT64 : DTYPE_INT64, module, &numbers));
  attr->count = tensor_count(&numbers);
  if (is_float) {
    attr->floats = numbers.f64;
  } else {
    attr->ints = numbers.i64;
  }
  return OK;
}

static Status strings_from_r(Scope *scope, SEXP value, Module *module, Attr *attr) {
  Tensor given;
  Span *strings;
  TRY(kept_tensor(scope, value, DTYPE_STRING, module, &given));
  attr->count = tensor_count(&given);
  TRY_ALLOC(attr->strings = strings = ARENA_NEW(&module->arena, Span, attr->count));
  for (int64_t i = 0; i < attr->count; i++) {
    strings[i].size = given.strings[i].size;
    TRY_ALLOC(strings[i].data = (const uint8_t *)arena_text(&module->arena, given.strings[i]));
  }
  return OK;
}

static Status dtypes_from_r(SEXP value, Module *module, Attr *attr) {
  DType *dtypes;
  if (TYPEOF(value) != STRSXP) return fail(ERROR_ARGUMENT, "A dtype must be given by its name.");
  attr->count = XLENGTH(value);
  TRY_ALLOC(attr->dtypes = dtypes = ARENA_NEW(&module->arena, DType, attr->count));
  for (R_xlen_t i = 0; i < attr->count; i++) {
    SEXP name = PROTECT(Rf_ScalarString(STRING_ELT(value, i)));
    Status status = dtype_from_r(name, &dtypes[i]);
    UNPROTECT(1);
    TRY(status);
  }
  return OK;
}

static SEXP item_of(SEXP value, const Attr *attr, R_xlen_t index) {
  return attr->is_list ? VECTOR_ELT(value, index) : value;
}

static Status shapes_from_r(SEXP value, Module *module, Attr *attr) {
  Shape *shapes;
  TRY_ALLOC(attr->shapes = shapes = ARENA_NEW(&module->arena, Shape, attr->count));
  for (R_xlen_t i = 0; i < attr->count; i++) TRY(shape_from_r(item_of(value, attr, i), &shapes[i]));
  return OK;
}

static Status tensors_from_r(Scope *scope, SEXP value, SEXP dtype_name, Module *module,
                             Attr *attr) {
  Literal *literals;
  DType dtype = DTYPE_UNKNOWN;
  if (dtype_name != R_NilValue) TRY(dtype_from_r(dtype_name, &dtype));
  TRY_ALLOC(attr->tensors = literals = ARENA_NEW(&module->arena, Literal, attr->count));
  for (R_xlen_t i = 0; i < attr->count; i++) {
    TRY(kept_tensor(scope, item_of(value, attr, i), dtype, module, &literals[i].stored));
    literals[i].shape = literals[i].stored.shape;
  }
  return OK;
}

static Status functions_from_r(Scope *scope, SEXP value, FunctionReader *read_function,
                               Module *module, Attr *attr) {
  if (read_function == NULL) return fail_fragment();
  Span *names;
  TRY_ALLOC(attr->strings = names = ARENA_NEW(&module->arena, Span, attr->count));
  for (R_xlen_t i = 0; i < attr->count; i++) {
    Graph *function;
    TRY(read_function(scope, item_of(value, attr, i), module, &function));
    names[i] = bytes_of(function->name);
  }
  return OK;
}

static Status attr_from_r(Scope *scope, SEXP values, R_xlen_t index, FunctionReader *read_function,
                          Module *module, Attr *attr) {
  SEXP value = VECTOR_ELT(values, index);
  if (attr->kind == ATTR_STRING) return strings_from_r(scope, value, module, attr);
  if (attr->kind == ATTR_DTYPE) return dtypes_from_r(value, module, attr);
  if (attr->kind == ATTR_INT || attr->kind == ATTR_FLOAT || attr->kind == ATTR_BOOL) {
    return numbers_from_r(scope, value, module, attr);
  }
  if (attr->is_list && TYPEOF(value) != VECSXP) return fail(ERROR_ARGUMENT, "It must be a list.");
  attr->count = attr->is_list ? XLENGTH(value) : 1;
  if (attr->kind == ATTR_SHAPE) return shapes_from_r(value, module, attr);
  if (attr->kind == ATTR_FUNCTION) {
    return functions_from_r(scope, value, read_function, module, attr);
  }
  return tensors_from_r(scope, value, list_element(values, "dtype"), module, attr);
}

Status attrs_from_r(Scope *scope, SEXP values, SEXP kinds, FunctionReader *read_function,
                    Node *node) {
  const R_xlen_t count = Rf_xlength(values);
  if (count == 0) return OK;
  SEXP names = Rf_getAttrib(values, R_NamesSymbol);
  if (TYPEOF(values) != VECSXP || TYPEOF(names) != STRSXP || TYPEOF(kinds) != STRSXP ||
      XLENGTH(kinds) != count || count > INT32_MAX) {
    return fail_fragment();
  }
  Module *module = node->graph->module;
  Attr *attrs;
  TRY_ALLOC(attrs = ARENA_NEW(&module->arena, Attr, count));
  for (R_xlen_t i = 0; i < count; i++) {
    Attr *attr = &attrs[i];
    TRY_ALLOC(attr->name = arena_text(&module->arena, bytes_of(text_at(names, i))));
    TRY(parse_kind(text_at(kinds, i), attr));
    Status status = attr_from_r(scope, values, i, read_function, module, attr);
    // A Const is an array that the user gave to another op, so the message speaks of that.
    TRY(text_equal(node->op_name, "Const")
            ? status_context(status, "Can't use an array in the graph.")
            : status_context(status, "Can't use attribute `%s` of %s.", attr->name, node->op_name));
  }
  node->attrs = attrs;
  node->attr_count = (int32_t)count;
  return OK;
}

static SEXP numbers_to_r(const Attr *attr) {
  bool fits = attr->kind != ATTR_FLOAT;
  for (int64_t i = 0; fits && i < attr->count; i++) {
    fits = attr->ints[i] > INT_MIN && attr->ints[i] <= INT_MAX;
  }
  SEXP numbers = PROTECT(Rf_allocVector(REALSXP, attr->count));
  for (int64_t i = 0; i < attr->count; i++) {
    REAL(numbers)[i] = attr->kind == ATTR_FLOAT ? attr->floats[i] : (double)attr->ints[i];
  }
  numbers = Rf_coerceVector(numbers, attr->kind == ATTR_BOOL ? LGLSXP : fits ? INTSXP : REALSXP);
  UNPROTECT(1);
  return numbers;
}

static Status strings_to_r(Scope *scope, const Attr *attr, SEXP *value) {
  Tensor *strings;
  TRY(scope_tensors(scope, 1, &strings));
  TRY(tensor_from(DTYPE_STRING, &SHAPE(attr->count), attr->strings, strings));
  TRY(tensor_to_r(scope, strings, INT64_AS_DOUBLE, value));
  Rf_setAttrib(*value, R_DimSymbol, R_NilValue);
  if (TYPEOF(*value) == VECSXP && !attr->is_list) *value = VECTOR_ELT(*value, 0);
  return OK;
}

static Status literal_to_r(Scope *scope, const Literal *literal, SEXP *value) {
  Tensor *tensor;
  TRY(scope_tensors(scope, 1, &tensor));
  TRY(literal_expand(literal, tensor));
  return tensor_to_r(scope, tensor, INT64_AS_DOUBLE, value);
}

static Status items_to_r(Scope *scope, const Attr *attr, SEXP *value) {
  SEXP items = scope_keep(scope, Rf_allocVector(VECSXP, attr->count));
  for (int64_t i = 0; i < attr->count; i++) {
    SEXP item = attr->kind == ATTR_SHAPE ? shape_to_r(&attr->shapes[i]) : R_NilValue;
    if (attr->kind == ATTR_TENSOR) TRY(literal_to_r(scope, &attr->tensors[i], &item));
    SET_VECTOR_ELT(items, i, item);
  }
  *value = attr->is_list ? items : VECTOR_ELT(items, 0);
  return OK;
}

static Status attr_to_r(Scope *scope, const Attr *attr, SEXP *value) {
  *value = R_NilValue;
  if (attr->kind == ATTR_UNREADABLE) return OK;
  if (attr->kind == ATTR_STRING || attr->kind == ATTR_FUNCTION) {
    return strings_to_r(scope, attr, value);
  }
  if (attr->kind == ATTR_SHAPE || attr->kind == ATTR_TENSOR) return items_to_r(scope, attr, value);
  if (attr->kind != ATTR_DTYPE) {
    *value = numbers_to_r(attr);
    return OK;
  }
  *value = scope_keep(scope, Rf_allocVector(STRSXP, attr->count));
  for (int64_t i = 0; i < attr->count; i++) {
    SET_STRING_ELT(*value, i, dtype_to_r_char(attr->dtypes[i]));
  }
  return OK;
}

Status attrs_to_r(Scope *scope, const Node *node, SEXP *values) {
  *values = scope_keep(scope, Rf_allocVector(VECSXP, node->attr_count));
  SEXP names = scope_keep(scope, Rf_allocVector(STRSXP, node->attr_count));
  for (int32_t i = 0; i < node->attr_count; i++) {
    SEXP value;
    TRY(attr_to_r(scope, &node->attrs[i], &value));
    SET_VECTOR_ELT(*values, i, value);
    set_text(names, i, node->attrs[i].name);
  }
  Rf_setAttrib(*values, R_NamesSymbol, names);
  return OK;
}
