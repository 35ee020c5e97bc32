// Writes protobuf's text format.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/limits.h"
#include "proto/text.h"
#include "proto/wire.h"

typedef ProtobufCFieldDescriptor FieldType;

static void put_text(WireWriter *out, const char *text) {
  wire_put_bytes(out, bytes_of(text));
}

static void put_indent(WireWriter *out, int32_t depth) {
  for (int32_t i = 0; i < depth; i++) put_text(out, "  ");
}

static void put_name(WireWriter *out, const FieldType *field, int32_t depth, const char *after) {
  put_indent(out, depth);
  put_text(out, field->name);
  put_text(out, after);
}

static void put_string(WireWriter *out, Span bytes) {
  put_text(out, "\"");
  for (size_t i = 0; i < bytes.size; i++) {
    const uint8_t byte = bytes.data[i];
    const uint8_t octal[] = {'\\', '0' + (byte >> 6), '0' + (byte >> 3 & 7), '0' + (byte & 7)};
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    wire_put_bytes(out, is_plain ? (Span){&byte, 1} : (Span){octal, sizeof octal});
  }
  put_text(out, "\"\n");
}

// The width of one value in a packed field, or 0 for a varint.
static size_t fixed_width(const FieldType *field) {
  return field->type == PROTOBUF_C_TYPE_FLOAT ? 4 : field->type == PROTOBUF_C_TYPE_DOUBLE ? 8 : 0;
}

static void put_real(WireWriter *out, Span bytes) {
  float narrow = 0;
  double value = 0;
  memcpy(bytes.size == sizeof narrow ? (void *)&narrow : (void *)&value, bytes.data, bytes.size);
  if (bytes.size == sizeof narrow) value = narrow;
  char text[40];
  // Enough digits to give back the same bits.
  snprintf(text, sizeof text, "%.*g\n", bytes.size == sizeof narrow ? 9 : 17, value);
  put_text(out, isnan(value) ? "nan\n" : text);
}

static void put_varint(WireWriter *out, const FieldType *field, uint64_t bits) {
  const ProtobufCEnumValue *named =
      field->type == PROTOBUF_C_TYPE_ENUM
          ? protobuf_c_enum_descriptor_get_value(field->descriptor, (int)bits)
          : NULL;
  char text[40];
  if (field->type == PROTOBUF_C_TYPE_UINT64) {
    snprintf(text, sizeof text, "%" PRIu64, bits);
  } else {
    snprintf(text, sizeof text, "%" PRId64, (int64_t)bits);
  }
  const char *truth = bits != 0 ? "true" : "false";
  put_text(out, named != NULL ? named->name : field->type == PROTOBUF_C_TYPE_BOOL ? truth : text);
  put_text(out, "\n");
}

static bool put_numbers(WireWriter *out, const FieldType *field, Span packed, int32_t depth) {
  while (packed.size > 0) {
    Span bytes;
    uint64_t bits;
    put_name(out, field, depth, ": ");
    if (fixed_width(field) > 0) {
      if (!wire_take_bytes(&packed, fixed_width(field), &bytes)) return false;
      put_real(out, bytes);
    } else {
      if (!wire_take_varint(&packed, &bits)) return false;
      put_varint(out, field, bits);
    }
  }
  return true;
}

static bool put_fields(WireWriter *out, const ProtobufCMessageDescriptor *type, Span wire,
                       int32_t depth) {
  if (depth > MAX_MESSAGE_DEPTH) return false;
  for (WireField found; wire.size > 0;) {
    if (!wire_take_field(&wire, &found)) return false;
    const FieldType *field = protobuf_c_message_descriptor_get_field(type, found.number);
    if (field == NULL) continue;
    if (found.type == PROTOBUF_C_WIRE_TYPE_VARINT) {
      put_name(out, field, depth, ": ");
      put_varint(out, field, found.value);
    } else if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
      put_name(out, field, depth, " {\n");
      if (!put_fields(out, field->descriptor, found.bytes, depth + 1)) return false;
      put_indent(out, depth);
      put_text(out, "}\n");
    } else if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES) {
      put_name(out, field, depth, ": ");
      put_string(out, found.bytes);
    } else if (!put_numbers(out, field, found.bytes, depth)) {
      return false;
    }
  }
  return true;
}

Status proto_wire_to_text(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Span wire,
                          Span *text) {
  WireWriter out = {.arena = arena};
  if (!put_fields(&out, descriptor, wire, 0)) return fail(ERROR_FORMAT, "A message is damaged.");
  return wire_written(&out, text);
}
