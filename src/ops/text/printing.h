// Tensors as the text that `tf.strings.format()` makes of them.
#ifndef THAW_OPS_TEXT_PRINTING_H
#define THAW_OPS_TEXT_PRINTING_H

#include "ops/core/builder.h"

// A scalar string that shows `edge` elements at each end of each axis, or all if that is negative.
Value op_print_tensor(Builder *b, Value x, int64_t edge);

#endif
