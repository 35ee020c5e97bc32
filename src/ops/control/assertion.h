// A check that a graph makes of its own values.
#ifndef THAW_OPS_CONTROL_ASSERTION_H
#define THAW_OPS_CONTROL_ASSERTION_H

#include "ops/core/builder.h"

// Fails the run unless the one bool in `condition` is true. The error shows the first `shown`
// elements of each of `data`.
void op_assert(Builder *b, Value condition, const Value *data, int32_t count, int64_t shown);

#endif
