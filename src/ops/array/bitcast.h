// The bits of numbers, read as another dtype.
#ifndef THAW_OPS_ARRAY_BITCAST_H
#define THAW_OPS_ARRAY_BITCAST_H

#include "ops/core/builder.h"

// A narrower dtype adds a last axis, and a wider one takes it.
Value op_bitcast(Builder *b, Value x, DType dtype);

#endif
