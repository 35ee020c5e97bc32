// How a tensor of DTYPE_LIST holds its items during a run.
#ifndef THAW_OPS_CONTROL_LIST_ITEMS_H
#define THAW_OPS_CONTROL_LIST_ITEMS_H

#include "tensor/tensor.h"

// A list's description, and its two parts again.
Tensor list_description(DType dtype, int64_t length, const Shape *item_shape, bool is_blank);
Shape list_item_shape(const Tensor *list);
int64_t list_known_length(const Tensor *list);

// The shape that covers two lists.
Shape list_shape_join(const Tensor *a, const Tensor *b);

int64_t list_length(const Tensor *list);
// An item that was never set has no data.
Tensor *list_items(const Tensor *list);

// Gives the list that length and items that nothing else holds, so that they can be changed. A
// description starts with none. Growing a step at a time takes linear time in all.
MUST_USE Status list_make_writable(Tensor *list, int64_t length);

#endif
