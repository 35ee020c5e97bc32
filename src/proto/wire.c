#include "proto/wire.h"

bool wire_take_varint(Span *rest, uint64_t *value) {
  *value = 0;
  for (size_t i = 0; i < rest->size && i < MAX_VARINT_BYTES; i++) {
    *value |= (uint64_t)(rest->data[i] & 0x7f) << 7 * i;
    if (rest->data[i] < 0x80) {
      *rest = (Span){rest->data + i + 1, rest->size - i - 1};
      return true;
    }
  }
  return false;
}

bool wire_take_bytes(Span *rest, uint64_t size, Span *bytes) {
  if (size > rest->size) return false;
  *bytes = (Span){rest->data, (size_t)size};
  if (size > 0) *rest = (Span){rest->data + size, rest->size - (size_t)size};
  return true;
}

bool wire_take_fixed32(Span *rest, uint32_t *value) {
  Span bytes;
  if (!wire_take_bytes(rest, sizeof *value, &bytes)) return false;
  *value = 0;
  for (size_t i = 0; i < sizeof *value; i++) *value |= (uint32_t)bytes.data[i] << 8 * i;
  return true;
}

bool wire_take_field(Span *rest, WireField *field) {
  uint64_t tag;
  if (!wire_take_varint(rest, &tag) || tag > UINT32_MAX || tag >> 3 == 0) return false;
  *field = (WireField){.number = (uint32_t)(tag >> 3), .type = (ProtobufCWireType)(tag & 7)};
  switch (field->type) {
  case PROTOBUF_C_WIRE_TYPE_VARINT: return wire_take_varint(rest, &field->value);
  case PROTOBUF_C_WIRE_TYPE_64BIT: return wire_take_bytes(rest, 8, &field->bytes);
  case PROTOBUF_C_WIRE_TYPE_32BIT: return wire_take_bytes(rest, 4, &field->bytes);
  case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
    return wire_take_varint(rest, &field->value) &&
           wire_take_bytes(rest, field->value, &field->bytes);
  default: return false;
  }
}

static bool grow(WireWriter *writer, size_t needed) {
  const size_t capacity = needed > 2 * writer->capacity ? needed + 64 : 2 * writer->capacity;
  uint8_t *data = arena_uninitialized(writer->arena, capacity, 1);
  if (data == NULL) return false;
  if (writer->size > 0) memcpy(data, writer->data, writer->size);
  writer->data = data;
  writer->capacity = capacity;
  return true;
}

uint8_t *wire_extend(WireWriter *writer, size_t size) {
  if (!writer->failed && size >= writer->capacity - writer->size) {
    writer->failed = !grow(writer, writer->size + size + 1);
  }
  if (writer->failed) return NULL;
  writer->size += size;
  return writer->data + writer->size - size;
}

void wire_put_bytes(WireWriter *writer, Span bytes) {
  uint8_t *address = wire_extend(writer, bytes.size);
  if (address != NULL && bytes.size > 0) memcpy(address, bytes.data, bytes.size);
}

void wire_put_varint(WireWriter *writer, uint64_t value) {
  uint8_t bytes[MAX_VARINT_BYTES];
  size_t size = 0;
  for (; value >= 0x80; value >>= 7) bytes[size++] = (uint8_t)(value | 0x80);
  bytes[size++] = (uint8_t)value;
  wire_put_bytes(writer, (Span){bytes, size});
}

void wire_put_fixed32(WireWriter *writer, uint32_t value) {
  uint8_t bytes[sizeof value];
  for (size_t i = 0; i < sizeof value; i++) bytes[i] = (uint8_t)(value >> 8 * i);
  wire_put_bytes(writer, (Span){bytes, sizeof bytes});
}

void wire_put_fixed64(WireWriter *writer, uint64_t value) {
  wire_put_fixed32(writer, (uint32_t)value);
  wire_put_fixed32(writer, (uint32_t)(value >> 32));
}

Status wire_written(const WireWriter *writer, Span *bytes) {
  *bytes = (Span){writer->data, writer->size};
  return writer->failed ? fail_memory() : OK;
}
