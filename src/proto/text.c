#include "proto/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/host.h"
#include "base/limits.h"
#include "proto/text_scanner.h"

// A length is written before it is known, so it is padded to the most that protobuf allows.
enum { LENGTH_BYTES = 5 };
enum { ANY_TYPE_URL = 1, ANY_VALUE = 2 };

// Throughout, a NULL descriptor stands for something that the schema lacks, which is only skipped.
typedef ProtobufCMessageDescriptor MessageType;
typedef ProtobufCFieldDescriptor FieldType;

typedef struct {
  Scanner scanner;
  WireWriter wire;
  const MessageType *const *any_types;
  int32_t depth;
} Translator;

// A word that ends in NUL. One that is too long for any name or number is left empty.
typedef struct {
  char text[128];
} Word;

static Word word_of(Span bytes) {
  Word word;
  const size_t size = bytes.size < sizeof word.text ? bytes.size : 0;
  if (size > 0) memcpy(word.text, bytes.data, size);
  word.text[size] = '\0';
  return word;
}

static void put_tag(WireWriter *wire, uint32_t number, ProtobufCWireType type) {
  wire_put_varint(wire, (uint64_t)number << 3 | type);
}

// Gives where the field's contents start.
static size_t begin_sized(WireWriter *wire, uint32_t number) {
  put_tag(wire, number, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
  wire_extend(wire, LENGTH_BYTES);
  return wire->size;
}

static void end_sized(WireWriter *wire, size_t start) {
  if (wire->failed) return;
  const size_t size = wire->size - start;
  for (size_t i = 0; i < LENGTH_BYTES; i++) {
    const size_t continues = i + 1 < LENGTH_BYTES ? 0x80 : 0;
    wire->data[start - LENGTH_BYTES + i] = (uint8_t)((size >> 7 * i & 0x7f) | continues);
  }
}

static bool parse_signed(const char *text, int64_t most, uint64_t *bits) {
  char *end;
  errno = 0;
  const int64_t value = strtoll(text, &end, 0);
  *bits = (uint64_t)value;
  return errno == 0 && end != text && *end == '\0' && value <= most && value >= -most - 1;
}

static bool parse_unsigned(const char *text, uint64_t most, uint64_t *bits) {
  char *end;
  errno = 0;
  *bits = strtoull(text, &end, 0);
  return errno == 0 && end != text && *end == '\0' && text[0] != '-' && *bits <= most;
}

static bool parse_real(const char *text, ProtobufCType type, uint64_t *bits) {
  char *end;
  if (type == PROTOBUF_C_TYPE_FLOAT) {
    const union {
      float value;
      uint32_t bits;
    } parsed = {strtof(text, &end)};
    *bits = parsed.bits;
  } else {
    const double value = strtod(text, &end);
    memcpy(bits, &value, sizeof value);
  }
  return end != text && (*end == '\0' || text_equal(end, "f") || text_equal(end, "F"));
}

static bool parse_bool(const char *text, uint64_t *bits) {
  static const char *const SPELLINGS[] = {"false", "true", "False", "True", "f", "t", "0", "1"};
  for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++) {
    *bits = i % 2;
    if (text_equal(text, SPELLINGS[i])) return true;
  }
  return false;
}

static bool parse_enum(const char *text, const ProtobufCEnumDescriptor *type, uint64_t *bits) {
  const ProtobufCEnumValue *named = protobuf_c_enum_descriptor_get_value_by_name(type, text);
  if (named == NULL) return parse_signed(text, INT32_MAX, bits);
  *bits = (uint64_t)(int64_t)named->value;
  return true;
}

static bool parse_number(const char *text, const FieldType *field, uint64_t *bits) {
  switch (field->type) {
  case PROTOBUF_C_TYPE_INT32:
  case PROTOBUF_C_TYPE_SINT32:
  case PROTOBUF_C_TYPE_SFIXED32: return parse_signed(text, INT32_MAX, bits);
  case PROTOBUF_C_TYPE_INT64:
  case PROTOBUF_C_TYPE_SINT64:
  case PROTOBUF_C_TYPE_SFIXED64: return parse_signed(text, INT64_MAX, bits);
  case PROTOBUF_C_TYPE_UINT32:
  case PROTOBUF_C_TYPE_FIXED32: return parse_unsigned(text, UINT32_MAX, bits);
  case PROTOBUF_C_TYPE_UINT64:
  case PROTOBUF_C_TYPE_FIXED64: return parse_unsigned(text, UINT64_MAX, bits);
  case PROTOBUF_C_TYPE_FLOAT:
  case PROTOBUF_C_TYPE_DOUBLE: return parse_real(text, field->type, bits);
  case PROTOBUF_C_TYPE_BOOL: return parse_bool(text, bits);
  case PROTOBUF_C_TYPE_ENUM: return parse_enum(text, field->descriptor, bits);
  default: return false;
  }
}

static void put_number(WireWriter *wire, const FieldType *field, uint64_t bits) {
  switch (field->type) {
  case PROTOBUF_C_TYPE_FLOAT:
  case PROTOBUF_C_TYPE_FIXED32:
  case PROTOBUF_C_TYPE_SFIXED32:
    put_tag(wire, field->id, PROTOBUF_C_WIRE_TYPE_32BIT);
    wire_put_fixed32(wire, (uint32_t)bits);
    break;
  case PROTOBUF_C_TYPE_DOUBLE:
  case PROTOBUF_C_TYPE_FIXED64:
  case PROTOBUF_C_TYPE_SFIXED64:
    put_tag(wire, field->id, PROTOBUF_C_WIRE_TYPE_64BIT);
    wire_put_fixed64(wire, bits);
    break;
  default: {
    const bool zigzag =
        field->type == PROTOBUF_C_TYPE_SINT32 || field->type == PROTOBUF_C_TYPE_SINT64;
    put_tag(wire, field->id, PROTOBUF_C_WIRE_TYPE_VARINT);
    wire_put_varint(wire, zigzag ? bits << 1 ^ (0 - (bits >> 63)) : bits);
  }
  }
}

static Status fail_value(const Scanner *scanner, const FieldType *field, Span found) {
  char what[MAX_FACT_BYTES];
  snprintf(what, sizeof what, "a value that suits `%s`, not `%.*s`", field->name,
           BYTES_SHOWN(found));
  return scanner_expected(scanner, what);
}

static Status translate_fields(Translator *translator, const MessageType *type, int32_t closer);

static Status translate_message(Translator *translator, uint32_t number, const MessageType *type) {
  Scanner *scanner = &translator->scanner;
  const bool braces = scanner_accept(scanner, '{');
  if (!braces && !scanner_accept(scanner, '<')) return scanner_expected(scanner, "`{`");
  if (++translator->depth >= MAX_MESSAGE_DEPTH) {
    return fail(ERROR_LIMIT, "Messages are nested more than %d deep.", MAX_MESSAGE_DEPTH);
  }
  const size_t start = type != NULL ? begin_sized(&translator->wire, number) : 0;
  TRY(translate_fields(translator, type, braces ? '}' : '>'));
  scanner->at++;
  if (type != NULL) end_sized(&translator->wire, start);
  translator->depth--;
  return OK;
}

static Status skip_value(Translator *translator) {
  Scanner *scanner = &translator->scanner;
  const int32_t next = scanner_peek(scanner);
  if (next == '{' || next == '<') return translate_message(translator, 0, NULL);
  // A writer that has failed drops what it is given.
  if (scanner_at_string(scanner)) return scanner_string(scanner, &(WireWriter){.failed = true});
  return scanner_word(scanner).size > 0 ? OK : scanner_expected(scanner, "a value");
}

static Status translate_value(Translator *translator, const FieldType *field) {
  TRY(host_check_interrupt(16));
  if (field == NULL) return skip_value(translator);
  if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
    return translate_message(translator, field->id, field->descriptor);
  }
  if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES) {
    const size_t start = begin_sized(&translator->wire, field->id);
    TRY(scanner_string(&translator->scanner, &translator->wire));
    end_sized(&translator->wire, start);
    return OK;
  }
  const Span found = scanner_word(&translator->scanner);
  const Word word = word_of(found);
  uint64_t bits;
  if (!parse_number(word.text, field, &bits)) return fail_value(&translator->scanner, field, found);
  put_number(&translator->wire, field, bits);
  return OK;
}

// One value, or a list of them in brackets.
static Status translate_values(Translator *translator, const FieldType *field) {
  Scanner *scanner = &translator->scanner;
  const bool colon = scanner_accept(scanner, ':');
  const int32_t next = scanner_peek(scanner);
  if (!colon && next != '{' && next != '<' && next != '[') {
    return scanner_expected(scanner, "`:` or `{` after a field's name");
  }
  if (!scanner_accept(scanner, '[')) return translate_value(translator, field);
  if (scanner_accept(scanner, ']')) return OK;
  do {
    TRY(translate_value(translator, field));
  } while (scanner_accept(scanner, ','));
  return scanner_accept(scanner, ']') ? OK : scanner_expected(scanner, "`,` or `]`");
}

static const MessageType *find_any_type(const Translator *translator, Span url) {
  const Word word = word_of(url);
  const char *dot = strrchr(word.text, '.');
  if (dot == NULL || translator->any_types == NULL) return NULL;
  for (const MessageType *const *type = translator->any_types; *type != NULL; type++) {
    if (text_equal(dot + 1, (*type)->short_name)) return *type;
  }
  return NULL;
}

// A field whose name is in brackets: the contents of an Any, or an extension.
static Status translate_bracketed(Translator *translator, const MessageType *type) {
  Scanner *scanner = &translator->scanner;
  const Span url = scanner_word(scanner);
  if (!scanner_accept(scanner, ']')) return scanner_expected(scanner, "`]`");
  const bool in_any = type != NULL && text_equal(type->short_name, "Any");
  const MessageType *contents = in_any ? find_any_type(translator, url) : NULL;
  if (contents == NULL) return translate_values(translator, NULL);

  const size_t start = begin_sized(&translator->wire, ANY_TYPE_URL);
  wire_put_bytes(&translator->wire, url);
  end_sized(&translator->wire, start);
  scanner_accept(scanner, ':');
  return translate_message(translator, ANY_VALUE, contents);
}

static Status translate_field(Translator *translator, const MessageType *type) {
  Scanner *scanner = &translator->scanner;
  if (scanner_accept(scanner, '[')) return translate_bracketed(translator, type);
  const Span name = scanner_word(scanner);
  if (name.size == 0) {
    return scanner_expected(scanner, translator->depth > 0 ? "a field's name or a closing bracket"
                                                           : "a field's name");
  }
  const Word word = word_of(name);
  return translate_values(
      translator,
      type == NULL ? NULL : protobuf_c_message_descriptor_get_field_by_name(type, word.text));
}

// Stops in front of `closer`.
static Status translate_fields(Translator *translator, const MessageType *type, int32_t closer) {
  while (scanner_peek(&translator->scanner) != closer) {
    TRY(translate_field(translator, type));
    if (!scanner_accept(&translator->scanner, ',')) scanner_accept(&translator->scanner, ';');
  }
  return OK;
}

Status proto_text_to_wire(Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                          const ProtobufCMessageDescriptor *const any_types[], Span text,
                          Span *wire) {
  Translator translator = {scanner_start(text), {.arena = arena}, any_types, 0};
  TRY(translate_fields(&translator, descriptor, END_OF_TEXT));
  return wire_written(&translator.wire, wire);
}
