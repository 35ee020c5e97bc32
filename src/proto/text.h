// Protobuf's text format, as in `.pbtxt` files and the `checkpoint` state file.
#ifndef THAW_PROTO_TEXT_H
#define THAW_PROTO_TEXT_H

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"

// Translates the text of a message to its wire format, for proto_unpack(). Fields that the schema
// lacks are left out. A mistake is an ERROR_FORMAT that gives its line.
//
// `any_types` is NULL, or a list that ends in NULL. A message named `Any` that spells out one of
// them, as `[host/package.Type] { ... }`, gets its `type_url` and `value`.
MUST_USE Status proto_text_to_wire(Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                                   const ProtobufCMessageDescriptor *const any_types[], Span text,
                                   Span *wire);

// The text of a message in wire format. Fields that the schema lacks are left out.
MUST_USE Status proto_wire_to_text(Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                                   Span wire, Span *text);

#endif
