// Tensors as the bytes of TensorFlow's TensorProto, and back.
#ifndef THAW_OPS_TEXT_SERIALIZED_H
#define THAW_OPS_TEXT_SERIALIZED_H

#include "ops/core/builder.h"

Value op_serialize_tensor(Builder *b, Value x); // As a scalar string.
Value op_parse_tensor(Builder *b, Value bytes, DType dtype);

// A sparse tensor is three values, its indices, values and shape, and is serialized as those three.
typedef struct {
  DType dtype;      // Of the result: string or variant.
  bool splits_rows; // Each slice along the first axis is a sparse tensor of its own.
} SerializeSparseParams;

Value op_serialize_sparse(Builder *b, const Value sparse[3], SerializeSparseParams params);

// The last axis of `serialized` has the three parts. Its other axes become the first of the result,
// and then come the largest sizes among the sparse tensors.
void op_parse_sparse(Builder *b, Value serialized, DType dtype, Value sparse[3]);

#endif
