// Lookup tables. A table is a handle (ops/state/state.h) on two variables: its keys, and a value
// for each.
#ifndef THAW_OPS_STATE_TABLE_H
#define THAW_OPS_STATE_TABLE_H

#include "ops/core/builder.h"

// What a table compares of a key.
Span element_bytes(const Tensor *x, int64_t index);

// The value of each key, or else `fallback`: one value, or one for each key.
Value op_table_find(Builder *b, Value table, Value keys, Value fallback);

// The int64 index of each key in the vector `known`, or -1. That vector is hashed only once.
Value op_key_indices(Builder *b, Value keys, Value known);

// Of equal keys the last wins, but a fixed table refuses two values for one key.
void op_table_fill(Builder *b, Value table, Value keys, Value values); // In place of all it held.
void op_table_insert(Builder *b, Value table, Value keys, Value values);
void op_table_remove(Builder *b, Value table, Value keys);

Value op_table_size(Builder *b, Value table); // As int64.
// The keys and the values.
void op_table_export(Builder *b, Value table, Value results[2]);

#endif
