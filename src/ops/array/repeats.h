// The indices along each row, each repeated about as often as its count says.
#ifndef THAW_OPS_ARRAY_REPEATS_H
#define THAW_OPS_ARRAY_REPEATS_H

#include "ops/core/builder.h"

// Matrices that are as wide as the longest row needs.
typedef struct {
  Value indices;  // int64, with zeros after a row's last.
  Value are_used; // bool.
} Repeats;

// `counts` is a float matrix. Index `t` is repeated until the row is as long as the sum of its
// counts up to `t`, rounded up. So counts of 0 and 1 pick the indices that they mark.
Repeats op_repeats(Builder *b, Value counts);

#endif
