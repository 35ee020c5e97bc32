// The gradient of a list is a list of any length, in which an item that is not there is zero. So no
// rule needs a list from the forward pass, which would stop a loop from filling it in place.
#ifndef THAW_TRAINING_LIST_GRADIENT_H
#define THAW_TRAINING_LIST_GRADIENT_H

#include "ops/core/builder.h"

Value op_list_sum(Builder *b, Value first, Value second);
Value op_list_add_item(Builder *b, Value list, Value index, Value item);

// Gives the list without that item. `sizes` are those of the item.
Value op_list_remove_item(Builder *b, Value list, Value index, Value sizes, Value *item);

// The first items, stacked into a tensor of those sizes.
Value op_list_to_dense(Builder *b, Value list, Value sizes);

#endif
