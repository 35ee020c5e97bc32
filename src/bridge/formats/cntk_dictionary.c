#include "bridge/formats/cntk_dictionary.h"

#include "bridge/arrays/arrays.h"
#include "bridge/values.h"
#include "cntk/array.h"

static Status set_item(Scope *scope, SEXP list, R_xlen_t index, const Item *item);

static SEXP string_to_r(ProtobufCBinaryData text) {
  const Span bytes = proto_bytes(text);
  const bool has_nul = bytes.size > 0 && memchr(bytes.data, 0, bytes.size) != NULL;
  return has_nul ? bytes_to_raw(bytes) : Rf_ScalarString(bytes_to_r_char(bytes));
}

static SEXP scalar_to_r(const Item *item) {
  switch (item->type) {
  case ITEM_BOOL: return Rf_ScalarLogical(item->flag != 0);
  case ITEM_INT:
    return item->integer == NA_INTEGER ? Rf_ScalarReal(item->integer)
                                       : Rf_ScalarInteger(item->integer);
  case ITEM_SIZE: return Rf_ScalarReal((double)(uint64_t)item->size);
  case ITEM_FLOAT: return Rf_ScalarReal(item->single);
  case ITEM_DOUBLE: return Rf_ScalarReal(item->number);
  case ITEM_STRING: return string_to_r(item->text);
  default: return R_NilValue;
  }
}

static void fill_axis(SEXP list, const Cntk__Axis *axis) {
  SET_VECTOR_ELT(list, 0, Rf_ScalarReal(axis->index));
  SET_VECTOR_ELT(list, 1, string_to_r(axis->name));
  SET_VECTOR_ELT(list, 2, Rf_ScalarLogical(axis->is_ordered != 0));
}

static Status fill_vector(Scope *scope, SEXP list, const Cntk__Vector *vector) {
  for (R_xlen_t i = 0; i < XLENGTH(list); i++) TRY(set_item(scope, list, i, vector->items[i]));
  return OK;
}

static Status array_to_r(Scope *scope, const Cntk__Array *array, SEXP *value) {
  Tensor *tensor;
  TRY(scope_tensors(scope, 1, &tensor));
  TRY(stored_array_read(array, tensor));
  return tensor_to_r(scope, tensor, INT64_AS_DOUBLE, value);
}

static Status set_item(Scope *scope, SEXP list, R_xlen_t index, const Item *item) {
  SEXP value;
  Shape shape;
  switch (item->type) {
  case ITEM_AXIS:
    fill_axis(SET_VECTOR_ELT(list, index, NAMED_LIST("index", "name", "ordered")), item_axis(item));
    return OK;
  case ITEM_VECTOR:
    value = list_add_vector(list, index, VECSXP, (R_xlen_t)item_vector(item)->n_items);
    return fill_vector(scope, value, item_vector(item));
  case ITEM_SHAPE:
    TRY(shape_from_stored(item->shape, &shape));
    value = shape_to_r(&shape);
    break;
  case ITEM_DICTIONARY: TRY(dictionary_to_r(scope, item_dictionary(item), &value)); break;
  case ITEM_ARRAY: TRY(array_to_r(scope, item->array, &value)); break;
  default: value = scalar_to_r(item);
  }
  SET_VECTOR_ELT(list, index, value);
  return OK;
}

Status dictionary_to_r(Scope *scope, const Dictionary *dictionary, SEXP *list) {
  const R_xlen_t count = (R_xlen_t)dictionary->n_entries;
  *list = scope_keep(scope, Rf_allocVector(VECSXP, count));
  SEXP keys = scope_keep(scope, Rf_allocVector(STRSXP, count));
  for (R_xlen_t i = 0; i < count; i++) {
    const char *key;
    TRY_ALLOC(key = arena_text(scope_arena(scope), proto_bytes(dictionary->entries[i]->key)));
    set_text(keys, i, key);
    TRY(set_item(scope, *list, i, entry_item(dictionary->entries[i])));
  }
  Rf_setAttrib(*list, R_NamesSymbol, keys);
  return OK;
}
