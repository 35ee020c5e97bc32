// Reading and writing many items of a list at once. These are loops over ops/control/list.h.
#ifndef THAW_OPS_CONTROL_LIST_SLICES_H
#define THAW_OPS_CONTROL_LIST_SLICES_H

#include "ops/core/builder.h"

// As op_list_set(), but the list first grows to hold the index.
Value op_list_set_growing(Builder *b, Value list, Value index, Value item);

// The items at a vector of indices, stacked.
Value op_list_gather(Builder *b, Value list, Value indices);
// Sets the items at a vector of indices to the slices of `x`.
Value op_list_scatter(Builder *b, Value list, Value indices, Value x, bool grows);
// Sets the first items to pieces of `x`, cut along its first axis to a vector of lengths.
Value op_list_split(Builder *b, Value list, Value x, Value lengths, bool grows);

#endif
