// How a translator reads its node's attributes. An attribute is honoured or refused: one that the
// translator does not read fails the node, unless it is blank, a dtype, a count of inputs (`N`),
// private (`_name`) or among the translator's hints.
//
// Each getter gives its default if the attribute is absent, or has the wrong kind, which also fails
// the builder. R has fewer types than files do, so an integer also serves as a float, a string as a
// dtype, integers as a shape, and one item as a list.
#ifndef THAW_LOWERING_ATTRIBUTES_H
#define THAW_LOWERING_ATTRIBUTES_H

#include "lowering/translator.h"

// The attribute, with any number of items of exactly that kind, or NULL.
const Attr *attr_items(Translation *t, const char *name, AttrKind kind);

// Fails the builder if the attribute is absent, and tells whether the builder is free of errors.
bool attr_require(Translation *t, const char *name);

int64_t attr_int(Translation *t, const char *name, int64_t fallback);
double attr_float(Translation *t, const char *name, double fallback);
bool attr_bool(Translation *t, const char *name, bool fallback);
Span attr_string(Translation *t, const char *name, const char *fallback);
DType attr_dtype(Translation *t, const char *name, DType fallback);
Shape attr_shape(Translation *t, const char *name);   // By default, of unknown rank.
Integers attr_ints(Translation *t, const char *name); // By default, none.

// The index of a string among `choices`, which are separated by spaces: "SAME VALID".
int32_t attr_choice(Translation *t, const char *name, const char *choices, int32_t fallback);

// The function that item `index` of a required attribute names, or NULL.
const Graph *attr_function(Translation *t, const char *name, int64_t index);

// Fails the builder for an attribute that should have been read.
void refuse_unread_attrs(Translation *t);

#endif
