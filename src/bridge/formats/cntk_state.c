// Makes a CNTK dictionary from an R list, with the types that CNTK's Python interface would give.
#include <math.h>

#include "bridge/arrays/arrays.h"
#include "bridge/formats/cntk_dictionary.h"
#include "bridge/values.h"
#include "cntk/array.h"

// As CNTK 2.7 writes it.
enum { MESSAGE_VERSION = 2, STORED_FLOAT32 = 1 };

// Stands for the old item where there is none.
static const Item NO_ITEM = CNTK__ITEM__INIT;

typedef struct {
  Scope *scope;
  Arena *arena;
  int32_t depth;
} Encoder;

static Status encode(Encoder encoder, SEXP value, const Item *old, Item **item);

static Status new_item(Arena *arena, Item **item) {
  TRY_ALLOC(*item = PROTO_NEW(arena, cntk__item));
  (*item)->version = MESSAGE_VERSION;
  (*item)->has_version = (*item)->has_type = true;
  return OK;
}

static void set_number(Item *item, double number, bool is_integer, const Item *old) {
  const bool is_whole = number == floor(number);
  if (old->type == ITEM_SIZE && is_whole && number >= 0 && number < 0x1p63) {
    item->type = ITEM_SIZE;
    item->size = (int64_t)number;
  } else if ((old->type == ITEM_INT || (is_integer && old->type != ITEM_DOUBLE)) && is_whole &&
             number >= INT32_MIN && number <= INT32_MAX) {
    item->type = ITEM_INT;
    item->integer = (int32_t)number;
  } else {
    item->type = old->type == ITEM_FLOAT ? ITEM_FLOAT : ITEM_DOUBLE;
    item->single = (float)number;
    item->number = number;
  }
  item->has_size = item->type == ITEM_SIZE;
  item->has_integer = item->type == ITEM_INT;
  item->has_single = item->type == ITEM_FLOAT;
  item->has_number = item->type == ITEM_DOUBLE;
}

static Status set_element(Item *item, SEXP vector, R_xlen_t index, const Item *old) {
  if (TYPEOF(vector) == REALSXP) {
    set_number(item, REAL_ELT(vector, index), false, old);
  } else if (TYPEOF(vector) == INTSXP && INTEGER_ELT(vector, index) != NA_INTEGER) {
    set_number(item, INTEGER_ELT(vector, index), true, old);
  } else if (TYPEOF(vector) == LGLSXP && LOGICAL_ELT(vector, index) != NA_LOGICAL) {
    item->type = ITEM_BOOL;
    item->flag = LOGICAL_ELT(vector, index);
    item->has_flag = true;
  } else if (TYPEOF(vector) == STRSXP && STRING_ELT(vector, index) != NA_STRING) {
    item->type = ITEM_STRING;
    item->text = proto_binary(bytes_of(text_at(vector, index)));
    item->has_text = true;
  } else {
    return fail(ERROR_ARGUMENT, "It may hold only numbers, bools, strings and lists, and no NA.");
  }
  return OK;
}

static Status set_vector(Encoder encoder, Item *item, SEXP values, const Item *old) {
  const Cntk__Vector *before = item_vector(old);
  item->type = ITEM_VECTOR;
  TRY_ALLOC(item->vector = PROTO_NEW(encoder.arena, cntk__vector));
  TRY_ALLOC(item->vector->items = ARENA_NEW(encoder.arena, Item *, XLENGTH(values)));
  item->vector->n_items = (size_t)XLENGTH(values);
  for (R_xlen_t i = 0; i < XLENGTH(values); i++) {
    const Item *own_old = (size_t)i < before->n_items ? before->items[i] : &NO_ITEM;
    Item **element = &item->vector->items[i];
    if (TYPEOF(values) == VECSXP) {
      TRY(encode(encoder, VECTOR_ELT(values, i), own_old, element));
    } else {
      TRY(new_item(encoder.arena, element));
      TRY(set_element(*element, values, i, own_old));
    }
  }
  return OK;
}

static Status set_dictionary(Encoder encoder, Item *item, SEXP list, const Dictionary *before) {
  SEXP keys = Rf_getAttrib(list, R_NamesSymbol);
  Dictionary *dictionary;
  item->type = ITEM_DICTIONARY;
  TRY_ALLOC(item->dictionary = dictionary = PROTO_NEW(encoder.arena, cntk__dictionary));
  TRY_ALLOC(dictionary->entries = ARENA_NEW(encoder.arena, Cntk__Entry *, Rf_xlength(keys)));
  dictionary->n_entries = (size_t)Rf_xlength(keys);
  dictionary->version = MESSAGE_VERSION;
  dictionary->has_version = true;
  for (R_xlen_t i = 0; i < Rf_xlength(keys); i++) {
    const char *key = text_at(keys, i);
    const Item *old = dictionary_item(before, key);
    Cntk__Entry *entry;
    TRY_ALLOC(dictionary->entries[i] = entry = PROTO_NEW(encoder.arena, cntk__entry));
    entry->key = proto_binary(bytes_of(key));
    entry->has_key = true;
    TRY(encode(encoder, VECTOR_ELT(list, i), old != NULL ? old : &NO_ITEM, &entry->value));
  }
  return OK;
}

static Status set_array(Encoder encoder, Item *item, SEXP value, const Item *old) {
  Tensor *tensor;
  item->type = ITEM_ARRAY;
  TRY_ALLOC(item->array = PROTO_NEW(encoder.arena, cntk__array));
  item->array->data_type = old->array != NULL ? old->array->data_type : STORED_FLOAT32;
  item->array->has_data_type = true;
  const Tensor wanted =
      tensor_description(dtype_from_stored(item->array->data_type), &UNKNOWN_SHAPE);
  TRY(scope_tensors(encoder.scope, 1, &tensor));
  TRY(tensor_from_r(encoder.scope, value, &wanted, tensor));
  TRY_ALLOC(item->array->shape = shape_to_stored(encoder.arena, &tensor->shape));
  return stored_array_write(encoder.arena, item->array, tensor);
}

static Status set_shape(Encoder encoder, Item *item, SEXP value) {
  Shape shape;
  TRY(shape_from_r(value, &shape));
  item->type = ITEM_SHAPE;
  TRY_ALLOC(item->shape = shape_to_stored(encoder.arena, &shape));
  return OK;
}

static Status encode(Encoder encoder, SEXP value, const Item *old, Item **item) {
  // A level takes three nested messages, and the model's own structure takes about ten.
  if (++encoder.depth > MAX_MESSAGE_DEPTH / 4) return fail(ERROR_LIMIT, "It is nested too deep.");
  TRY(new_item(encoder.arena, item));
  if (old->type == ITEM_AXIS && TYPEOF(value) == VECSXP) {
    **item = *old; // R cannot make an axis, so it can only have passed this one on.
    return OK;
  }
  if (old->type == ITEM_SHAPE && (value == R_NilValue || Rf_isNumeric(value))) {
    return set_shape(encoder, *item, value);
  }
  if (value == R_NilValue) return OK;
  if (!Rf_isVector(value)) return set_element(*item, value, 0, old);
  if (TYPEOF(value) == VECSXP) {
    const bool is_named = Rf_getAttrib(value, R_NamesSymbol) != R_NilValue;
    return is_named ? set_dictionary(encoder, *item, value, item_dictionary(old))
                    : set_vector(encoder, *item, value, old);
  }
  if (Rf_isArray(value) || old->type == ITEM_ARRAY) return set_array(encoder, *item, value, old);
  return XLENGTH(value) == 1 ? set_element(*item, value, 0, old)
                             : set_vector(encoder, *item, value, old);
}

Status dictionary_from_r(Scope *scope, SEXP list, Item *item) {
  if (TYPEOF(list) != VECSXP) return fail(ERROR_ARGUMENT, "It must be a named list.");
  return set_dictionary((Encoder){scope, scope_arena(scope), 0}, item, list, item_dictionary(item));
}
