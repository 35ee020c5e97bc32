// What is known before the run of sizes that are computed from shapes. It lets a graph with an
// unknown batch size still tell the other sizes of its results.
#ifndef THAW_OPS_CORE_KNOWN_SIZES_H
#define THAW_OPS_CORE_KNOWN_SIZES_H

#include "ops/core/builder.h"

// The elements of an integer vector or scalar, as a shape. Those that are negative or that only the
// run will tell are UNKNOWN, and so is the rank if their number is.
Shape known_sizes(Value sizes);

// The same for the sizes of a reshape of `x`, with a -1 worked out if the unknown sizes cancel.
Shape known_reshape(Value x, Value sizes);

// A constant in place of an integer vector or scalar whose elements are all known; else the value.
Value fold_known_sizes(Builder *b, Value sizes);

#endif
