// Lists of tensors, for loops to read from and to fill. A list is a value like any other: changing
// one gives a new list, in place if nothing else holds the old one.
//
// A list's shape is its length followed by what its items' shapes have in common. Items that were
// never set read as zeros, once that shape is whole. Lengths and indices are integer scalars.
//
// A list that is made for variants may hold lists instead, as the gradient of a loop needs. Those
// hold only tensors, whose dtype the graph does not know until op_list_of() states it.
#ifndef THAW_OPS_CONTROL_LIST_H
#define THAW_OPS_CONTROL_LIST_H

#include "ops/core/builder.h"

extern const Op OP_LIST_DECLARE; // (list, item_sizes)
extern const Op OP_LIST_LENGTH;  // (list)
extern const Op OP_LIST_SIZES;   // (list)
extern const Op OP_LIST_RESIZE;  // (list, length)
extern const Op OP_LIST_GET;     // (list, index)
extern const Op OP_LIST_SET;     // (list, index, item)
extern const Op OP_LIST_UNSTACK; // (x)
extern const Op OP_LIST_STACK;   // (list)
extern const Op OP_LIST_CONCAT;  // (list), giving the joined items and the int64 length of each

// `item_sizes` is an integer vector with -1 for an unknown size, or a scalar for an unknown rank.
Value op_list_create(Builder *b, DType dtype, Value length, Value item_sizes);
// With no items, and nothing known of their shape.
Value op_list_empty(Builder *b, DType dtype);
// The same list, with more known of its items' shape.
Value op_list_declare(Builder *b, Value list, Value item_sizes);
// The same list, of which the run checks the dtype if the graph does not know it.
Value op_list_of(Builder *b, Value list, DType dtype);

// Or UNKNOWN. A new list's length may be known though its shape, for want of a rank, cannot say it.
int64_t value_list_length(Value list);

Value op_list_length(Builder *b, Value list);     // As int64.
Value op_list_item_sizes(Builder *b, Value list); // As int64, in op_list_create()'s form.
Value op_list_resize(Builder *b, Value list, Value length);

Value op_list_get(Builder *b, Value list, Value index);
Value op_list_set(Builder *b, Value list, Value index, Value item);
Value op_list_push(Builder *b, Value list, Value item);

// The slices along the first axis, as views; and the reverse.
Value op_list_unstack(Builder *b, Value x);
Value op_list_stack(Builder *b, Value list);

// Joins the items along their own first axis. `lengths` may be NULL.
Value op_list_concat(Builder *b, Value list, Value *lengths);

#endif
