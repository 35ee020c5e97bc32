// CNTK's arrays as tensors. Reversing a column-major shape makes the same elements row-major.
#ifndef THAW_CNTK_ARRAY_H
#define THAW_CNTK_ARRAY_H

#include "cntk/dictionary.h"

// Both refuse an array that is NULL.
MUST_USE Status stored_array_description(const Cntk__Array *array, Tensor *description);
MUST_USE Status stored_array_read(const Cntk__Array *array, Tensor *tensor);

// Replaces the elements with a copy of a tensor's that has the array's dtype and shape.
MUST_USE Status stored_array_write(Arena *arena, Cntk__Array *array, const Tensor *tensor);

// In a file past 2 GB, the elements follow the message as bare bytes. The first takes the array's
// off the front of `rest`. The second takes them out of the array.
MUST_USE Status stored_array_attach(Arena *arena, Cntk__Array *array, Span *rest);
MUST_USE Status stored_array_detach(Arena *arena, Cntk__Array *array, Span *bytes);

#endif
