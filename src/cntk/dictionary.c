#include "cntk/dictionary.h"

// Of two entries with one key, protobuf keeps the later.
Item *dictionary_item(const Dictionary *dictionary, const char *key) {
  for (size_t i = dictionary->n_entries; i > 0; i--) {
    const Cntk__Entry *entry = dictionary->entries[i - 1];
    if (bytes_equal(proto_bytes(entry->key), bytes_of(key))) return entry->value;
  }
  return NULL;
}

Item *dictionary_find(const Dictionary *dictionary, const char *key, ItemType type) {
  Item *item = dictionary_item(dictionary, key);
  return item != NULL && item->type == type ? item : NULL;
}

const Item *entry_item(const Cntk__Entry *entry) {
  static const Item none = CNTK__ITEM__INIT;
  return entry->value != NULL ? entry->value : &none;
}

const Cntk__Shape *item_shape(const Item *item) {
  static const Cntk__Shape scalar = CNTK__SHAPE__INIT;
  return item->shape != NULL ? item->shape : &scalar;
}

const Cntk__Axis *item_axis(const Item *item) {
  static const Cntk__Axis first = CNTK__AXIS__INIT;
  return item->axis != NULL ? item->axis : &first;
}

const Cntk__Vector *item_vector(const Item *item) {
  static const Cntk__Vector empty = CNTK__VECTOR__INIT;
  return item->vector != NULL ? item->vector : &empty;
}

const Dictionary *item_dictionary(const Item *item) {
  static const Dictionary empty = CNTK__DICTIONARY__INIT;
  return item->dictionary != NULL ? item->dictionary : &empty;
}

int64_t item_axis_number(const Item *item) {
  const Cntk__Axis *axis = item_axis(item);
  return axis->index == AXIS_BATCH && axis->is_ordered ? AXIS_SEQUENCE : axis->index;
}

Status shape_from_stored(const Cntk__Shape *stored, Shape *shape) {
  const size_t rank = stored != NULL ? stored->n_sizes : 0;
  const bool is_unknown = rank == 1 && stored->sizes[0] == UNKNOWN_RANK_MARK;
  *shape = is_unknown ? UNKNOWN_SHAPE : SCALAR_SHAPE;
  for (size_t i = rank; i > 0 && !is_unknown; i--) TRY(shape_append(shape, stored->sizes[i - 1]));
  return OK;
}

Cntk__Shape *shape_to_stored(Arena *arena, const Shape *shape) {
  enum { FREE_SIZE = -3 };
  Cntk__Shape *stored = PROTO_NEW(arena, cntk__shape);
  const int32_t count = shape->rank == UNKNOWN ? 1 : shape->rank;
  int64_t *sizes = ARENA_NEW(arena, int64_t, count);
  if (stored == NULL || sizes == NULL) return NULL;
  if (shape->rank == UNKNOWN) sizes[0] = UNKNOWN_RANK_MARK;
  for (int32_t i = 0; i < shape->rank; i++) {
    sizes[count - 1 - i] = shape->dims[i] == UNKNOWN ? FREE_SIZE : shape->dims[i];
  }
  stored->sizes = sizes;
  stored->n_sizes = (size_t)count;
  return stored;
}

DType dtype_from_stored(int64_t data_type) {
  static const DType DTYPES[] = {[1] = DTYPE_FLOAT32,
                                 [2] = DTYPE_FLOAT64,
                                 [4] = DTYPE_FLOAT16,
                                 [5] = DTYPE_INT8,
                                 [6] = DTYPE_INT16};
  return (uint64_t)data_type < COUNT_OF(DTYPES) ? DTYPES[data_type] : DTYPE_UNKNOWN;
}

static int64_t item_integer(const Item *item) {
  switch (item->type) {
  case ITEM_BOOL: return item->flag != 0;
  case ITEM_INT: return item->integer;
  case ITEM_AXIS: return item_axis_number(item);
  default: return item->size;
  }
}

static Status read_vector(const Cntk__Vector *vector, Arena *arena, Attr *attr) {
  int64_t *integers;
  TRY_ALLOC(integers = ARENA_NEW(arena, int64_t, vector->n_items));
  for (size_t i = 0; i < vector->n_items; i++) integers[i] = item_integer(vector->items[i]);
  *attr = (Attr){.is_list = true, .count = (int64_t)vector->n_items, .ints = integers};
  return OK;
}

static Status read_text(Span text, Arena *arena, Attr *attr) {
  TRY_ALLOC(text.data = (const uint8_t *)arena_text(arena, text));
  *attr = (Attr){.kind = ATTR_STRING, .count = 1, .strings = ARENA_COPY(arena, &text, 1)};
  return attr->strings != NULL ? OK : fail_memory();
}

static Status read_attr(const Item *item, Arena *arena, Attr *attr) {
  if (item->type == ITEM_VECTOR) return read_vector(item_vector(item), arena, attr);
  if (item->type == ITEM_STRING) return read_text(proto_bytes(item->text), arena, attr);
  if (item->type == ITEM_SHAPE) {
    const Cntk__Shape *shape = item_shape(item);
    *attr = (Attr){.is_list = true, .count = (int64_t)shape->n_sizes};
    TRY_ALLOC(attr->ints = ARENA_COPY(arena, shape->sizes, shape->n_sizes));
  } else if (item->type == ITEM_FLOAT || item->type == ITEM_DOUBLE) {
    const double number = item->type == ITEM_FLOAT ? item->single : item->number;
    *attr = (Attr){.kind = ATTR_FLOAT, .count = 1};
    TRY_ALLOC(attr->floats = ARENA_COPY(arena, &number, 1));
  } else {
    const int64_t integer = item_integer(item);
    *attr = (Attr){.kind = item->type == ITEM_BOOL ? ATTR_BOOL : ATTR_INT, .count = 1};
    TRY_ALLOC(attr->ints = ARENA_COPY(arena, &integer, 1));
  }
  return OK;
}

Status dictionary_attrs(const Dictionary *dictionary, Arena *arena, const Attr **attrs,
                        int32_t *count) {
  Attr *read;
  TRY_ALLOC(read = ARENA_NEW(arena, Attr, dictionary->n_entries));
  *attrs = read;
  *count = 0;
  for (size_t i = dictionary->n_entries; i > 0; i--) {
    const Cntk__Entry *entry = dictionary->entries[i - 1];
    const Item *item = entry_item(entry);
    if (item->type == ITEM_NONE || item->type > ITEM_VECTOR) continue;
    TRY(read_attr(item, arena, &read[*count]));
    TRY_ALLOC(read[(*count)++].name = arena_text(arena, proto_bytes(entry->key)));
  }
  return OK;
}
