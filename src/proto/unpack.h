// Protobuf messages from untrusted bytes, and back. Messages live in an arena.
#ifndef THAW_PROTO_UNPACK_H
#define THAW_PROTO_UNPACK_H

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"

// As in `TRY(PROTO_UNPACK(arena, tf__graph_def, bytes, &graph))`.
#define PROTO_UNPACK(arena, type, bytes, message)                                                  \
  proto_unpack(arena, &type##__descriptor, bytes, message)

// Sets the pointer at `message` to a message of the descriptor's type, which borrows nothing from
// `bytes`. Damage is an ERROR_FORMAT; too deep a nesting or too large a message an ERROR_LIMIT.
MUST_USE Status proto_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Span bytes,
                             void *message);

// The same for a type in which nothing recurs. It is faster, and a string need not be UTF-8.
MUST_USE Status proto_unpack_shallow(Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                                     Span bytes, void *message);

// As in `TRY_ALLOC(node = PROTO_NEW(arena, tf__node_def))`: a message with its defaults, or NULL.
#define PROTO_NEW(arena, type) proto_new(arena, &type##__descriptor)
void *proto_new(Arena *arena, const ProtobufCMessageDescriptor *descriptor);

// Refuses a message that is too large for any protobuf library to read back.
MUST_USE Status proto_pack(Arena *arena, const ProtobufCMessage *message, Span *bytes);

static inline Span proto_bytes(ProtobufCBinaryData bytes) {
  return (Span){bytes.data, bytes.len};
}

// Borrows the bytes, for a message that is only packed.
static inline ProtobufCBinaryData proto_binary(Span bytes) {
  return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}

#endif
