// Shapes and tensors from TensorFlow's messages, and back.
#ifndef THAW_PROTO_TENSOR_PROTO_H
#define THAW_PROTO_TENSOR_PROTO_H

#include "base/arena.h"
#include "proto/tensor.pb-c.h"
#include "tensor/tensor.h"

// Of the numbers in `tensor_content`, which are as the writer's machine held them.
typedef enum { BYTE_ORDER_LITTLE, BYTE_ORDER_BIG } ByteOrder;

// Turns `count` elements from that order into this machine's, which is little-endian, or back.
void elements_reorder_bytes(DType dtype, ByteOrder order, uint8_t *elements, int64_t count);

// A NULL message is a scalar's shape.
MUST_USE Status shape_from_proto(const Tf__TensorShapeProto *message, Shape *shape);
MUST_USE Status shape_to_proto(Arena *arena, const Shape *shape, Tf__TensorShapeProto **message);

// The dtype and the shape, which is fully known. Nothing is decoded.
MUST_USE Status tensor_proto_description(const Tf__TensorProto *message, Tensor *description);

// Only the elements that the message stores, as a vector no longer than the whole tensor. The last
// of them stands for all the rest; if there is none, the tensor is zeros.
MUST_USE Status tensor_proto_stored(const Tf__TensorProto *message, ByteOrder order,
                                    Tensor *stored);

// The whole tensor, which a few bytes of message can make very large.
MUST_USE Status tensor_from_proto(const Tf__TensorProto *message, ByteOrder order, Tensor *tensor);

// The message borrows the tensor's elements, and is little-endian.
MUST_USE Status tensor_to_proto(Arena *arena, const Tensor *tensor, Tf__TensorProto **message);

#endif
