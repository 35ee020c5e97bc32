// Typed access to CNTK's dictionaries.
#ifndef THAW_CNTK_DICTIONARY_H
#define THAW_CNTK_DICTIONARY_H

#include "graph/attr.h"
#include "proto/cntk.pb-c.h"
#include "proto/unpack.h"

typedef Cntk__Dictionary Dictionary;
typedef Cntk__Item Item;

// Numbered as in files.
typedef enum {
  ITEM_NONE,
  ITEM_BOOL,
  ITEM_INT,
  ITEM_SIZE,
  ITEM_FLOAT,
  ITEM_DOUBLE,
  ITEM_STRING,
  ITEM_SHAPE,
  ITEM_AXIS,
  ITEM_VECTOR,
  ITEM_DICTIONARY,
  ITEM_ARRAY,
} ItemType;

// The item, or NULL if there is none of that key, or of that key and type.
Item *dictionary_item(const Dictionary *dictionary, const char *key);
Item *dictionary_find(const Dictionary *dictionary, const char *key, ItemType type);

// An empty payload may be absent from the file, so these never give NULL.
const Item *entry_item(const Cntk__Entry *entry);
const Cntk__Shape *item_shape(const Item *item);
const Cntk__Axis *item_axis(const Item *item);
const Cntk__Vector *item_vector(const Item *item);
const Dictionary *item_dictionary(const Item *item);

// An axis as one number: a static one in stored order, from the end if negative, or one of these.
#define AXIS_ALL INT64_C(2147483643)
#define AXIS_PAST_STATIC INT64_C(2147483644)
#define AXIS_ALL_STATIC INT64_C(2147483646)
#define AXIS_BATCH INT64_C(2147483647)
#define AXIS_SEQUENCE INT64_C(2147483648) // Files tell it from the batch axis by a flag.
int64_t item_axis_number(const Item *item);

// The only size of a shape whose rank is not known.
enum { UNKNOWN_RANK_MARK = -2 };

// Reverses the stored order, which is column-major.
MUST_USE Status shape_from_stored(const Cntk__Shape *stored, Shape *shape);

// NULL when memory runs out.
Cntk__Shape *shape_to_stored(Arena *arena, const Shape *shape);

// DTYPE_UNKNOWN for what is not one of CNTK's data types.
DType dtype_from_stored(int64_t data_type);

// Copies what an operator can read. Shapes, in stored order, and vectors become lists of integers.
MUST_USE Status dictionary_attrs(const Dictionary *dictionary, Arena *arena, const Attr **attrs,
                                 int32_t *count);

#endif
