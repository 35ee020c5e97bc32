// Numbers in other forms: as the buckets that they fall in, and as the bits of another dtype.
#ifndef THAW_OPS_ENCODE_H
#define THAW_OPS_ENCODE_H

#include "ops/builder.h"

// How many of the ascending `boundaries` each element has reached, as int64. NaN has passed them
// all. They are a vector, or a matrix with a row for each of a matrix x's.
Value op_bucketize(Builder *b, Value x, Value boundaries);

// A narrower dtype adds a last axis, and a wider one takes it.
Value op_bitcast(Builder *b, Value x, DType dtype);

#endif
