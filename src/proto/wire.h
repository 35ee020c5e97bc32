// The pieces of protobuf's wire format, which TensorFlow's tables are also made of.
#ifndef THAW_PROTO_WIRE_H
#define THAW_PROTO_WIRE_H

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"

enum { MAX_VARINT_BYTES = 10 };

typedef struct {
  uint32_t number;
  ProtobufCWireType type;
  uint64_t value; // Of a varint.
  Span bytes;     // Of any other type.
} WireField;

// Each takes something off the front of `rest`, and gives false if that is cut short or malformed.
bool wire_take_varint(Span *rest, uint64_t *value);
bool wire_take_bytes(Span *rest, uint64_t size, Span *bytes);
bool wire_take_fixed32(Span *rest, uint32_t *value);
bool wire_take_field(Span *rest, WireField *field);

// Bytes that grow in an arena. Once memory has run out, writing does nothing.
typedef struct {
  Arena *arena;
  uint8_t *data;
  size_t size, capacity;
  bool failed;
} WireWriter;

// Adds `size` uninitialized bytes and gives their address, or NULL.
uint8_t *wire_extend(WireWriter *writer, size_t size);
void wire_put_bytes(WireWriter *writer, Span bytes);
void wire_put_varint(WireWriter *writer, uint64_t value);
void wire_put_fixed32(WireWriter *writer, uint32_t value);
void wire_put_fixed64(WireWriter *writer, uint64_t value);

// What has been written, unless memory ran out.
MUST_USE Status wire_written(const WireWriter *writer, Span *bytes);

#endif
