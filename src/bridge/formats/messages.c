// TensorFlow's messages as R lists, for the writer to patch. A message is opened one level at a
// time, so whatever is left closed is written back byte for byte.
#include "bridge/entry_points.h"
#include "bridge/fields.h"
#include "bridge/values.h"
#include "proto/saved_model.pb-c.h"
#include "proto/text.h"
#include "proto/wire.h"

typedef ProtobufCMessageDescriptor MessageType;
typedef ProtobufCFieldDescriptor FieldType;

// The element that holds, in wire format, the fields that are numbers or unknown.
static const char OTHER_FIELDS[] = ".other";

static Status find_type(SEXP name, const MessageType **type) {
  static const MessageType *const TYPES[] = {
      &tf__attr_entry__descriptor,
      &tf__attr_value__descriptor,
      &tf__attr_list__descriptor,
      &tf__function_def__descriptor,
      &tf__graph_def__descriptor,
      &tf__function_def_library__descriptor,
      &tf__meta_graph_def__descriptor,
      &tf__name_attr_list__descriptor,
      &tf__node_def__descriptor,
      &tf__op_def__descriptor,
      &tf__saved_model__descriptor,
      &tf__op_def__arg_def__descriptor,
      &tf__text_entry__descriptor,
      &tf__variable_def__descriptor,
      &tf__meta_info_def__descriptor,
      &tf__op_list__descriptor,
      &tf__collection_entry__descriptor,
      &tf__collection_def__descriptor,
      &tf__collection_def__any_list__descriptor,
      &tf__collection_def__bytes_list__descriptor,
      &tf__any__descriptor,
      &tf__asset_file_def__descriptor,
      &tf__saver_def__descriptor,
      &tf__signature_entry__descriptor,
      &tf__signature_def__descriptor,
      &tf__tensor_info_entry__descriptor,
      &tf__tensor_info__descriptor,
  };
  for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
    *type = TYPES[i];
    if (text_equal((*type)->short_name, text_at(name, 0))) return OK;
  }
  return fail(ERROR_ARGUMENT, "There is no message `%s`.", text_at(name, 0));
}

// The index of a field that gets a list element of its own, or -1 if it goes in OTHER_FIELDS.
static int64_t opened_index(const MessageType *type, const WireField *found) {
  const FieldType *field = protobuf_c_message_descriptor_get_field(type, found->number);
  const bool is_opened =
      field != NULL && found->type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED &&
      (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES ||
       field->type == PROTOBUF_C_TYPE_MESSAGE);
  return is_opened ? field - type->fields : -1;
}

// A message that occurs twice stands for the two merged, which is their bytes joined.
static SEXP joined_bytes(SEXP first, Span second) {
  const Span earlier = raw_bytes(first);
  SEXP joined = Rf_allocVector(RAWSXP, (R_xlen_t)(earlier.size + second.size));
  if (earlier.size > 0) memcpy(RAW(joined), earlier.data, earlier.size);
  if (second.size > 0) memcpy(RAW(joined) + earlier.size, second.data, second.size);
  return joined;
}

static void set_field(SEXP list, int64_t index, const FieldType *field, int64_t *filled,
                      Span bytes) {
  const bool repeats = field->label == PROTOBUF_C_LABEL_REPEATED;
  if (field->type == PROTOBUF_C_TYPE_STRING) {
    SET_STRING_ELT(VECTOR_ELT(list, index), repeats ? (*filled)++ : 0, bytes_to_r_char(bytes));
  } else if (repeats) {
    SET_VECTOR_ELT(VECTOR_ELT(list, index), (*filled)++, bytes_to_raw(bytes));
  } else if (field->type == PROTOBUF_C_TYPE_MESSAGE && VECTOR_ELT(list, index) != R_NilValue) {
    SET_VECTOR_ELT(list, index, joined_bytes(VECTOR_ELT(list, index), bytes));
  } else {
    SET_VECTOR_ELT(list, index, bytes_to_raw(bytes));
  }
}

static SEXP empty_fields(Scope *scope, const MessageType *type, const int64_t counts[]) {
  SEXP list = scope_keep(scope, Rf_allocVector(VECSXP, type->n_fields + 1));
  SEXP names = scope_keep(scope, Rf_allocVector(STRSXP, type->n_fields + 1));
  for (uint32_t i = 0; i < type->n_fields; i++) {
    const FieldType *field = &type->fields[i];
    const bool repeats = field->label == PROTOBUF_C_LABEL_REPEATED;
    SET_STRING_ELT(names, i, Rf_mkChar(field->name));
    if (field->type == PROTOBUF_C_TYPE_STRING) {
      list_add_vector(list, i, STRSXP, repeats ? counts[i] : counts[i] > 0);
    } else if (repeats) {
      list_add_vector(list, i, VECSXP, counts[i]);
    }
  }
  SET_STRING_ELT(names, type->n_fields, Rf_mkChar(OTHER_FIELDS));
  Rf_setAttrib(list, R_NamesSymbol, names);
  return list;
}

// Gives a list with a character vector for each field of text, and raw or a list of raw for each
// field of bytes or messages.
Status entry_message_open(Scope *scope, SEXP type_name, SEXP bytes) {
  const Span wire = bytes == R_NilValue ? (Span){0} : raw_bytes(bytes);
  const MessageType *type;
  int64_t *counts, *filled;
  TRY(find_type(type_name, &type));
  TRY_ALLOC(counts = ARENA_NEW(scope_arena(scope), int64_t, type->n_fields));
  TRY_ALLOC(filled = ARENA_NEW(scope_arena(scope), int64_t, type->n_fields));
  WireField found;
  for (Span rest = wire; rest.size > 0;) {
    if (!wire_take_field(&rest, &found)) return fail(ERROR_FORMAT, "A message is damaged.");
    if (opened_index(type, &found) >= 0) counts[opened_index(type, &found)]++;
  }
  SEXP list = empty_fields(scope, type, counts);
  WireWriter other = {.arena = scope_arena(scope)};
  for (Span rest = wire, start = wire; wire_take_field(&rest, &found); start = rest) {
    const int64_t index = opened_index(type, &found);
    if (index >= 0) {
      set_field(list, index, &type->fields[index], &filled[index], found.bytes);
    } else {
      wire_put_bytes(&other, (Span){start.data, start.size - rest.size});
    }
  }
  Span kept;
  TRY(wire_written(&other, &kept));
  SET_VECTOR_ELT(list, type->n_fields, bytes_to_raw(kept));
  return scope_return(scope, list);
}

static Status close_message(Arena *arena, const MessageType *type, SEXP message, Span *wire);

static void put_sized(WireWriter *out, const FieldType *field, Span bytes) {
  wire_put_varint(out, field->id << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
  wire_put_varint(out, bytes.size);
  wire_put_bytes(out, bytes);
}

static Status put_item(WireWriter *out, const FieldType *field, SEXP item) {
  Span bytes;
  TRY(close_message(out->arena, field->descriptor, item, &bytes));
  put_sized(out, field, bytes);
  return OK;
}

static Status put_field(WireWriter *out, const FieldType *field, SEXP value) {
  const bool is_list = TYPEOF(value) == VECSXP && field->label == PROTOBUF_C_LABEL_REPEATED;
  if (TYPEOF(value) == RAWSXP || (TYPEOF(value) == VECSXP && !is_list)) {
    return put_item(out, field, value);
  }
  for (R_xlen_t i = 0; i < Rf_xlength(value); i++) {
    if (is_list) {
      TRY(put_item(out, field, VECTOR_ELT(value, i)));
    } else if (TYPEOF(value) == STRSXP && field->type == PROTOBUF_C_TYPE_ENUM) {
      wire_put_varint(out, field->id << 3);
      wire_put_varint(out, dtype_from_name(text_at(value, i)));
    } else if (TYPEOF(value) == STRSXP) {
      put_sized(out, field, bytes_of(text_at(value, i)));
    } else {
      wire_put_varint(out, field->id << 3);
      wire_put_varint(out, (uint64_t)(int64_t)INTEGER(value)[i]);
    }
  }
  return OK;
}

static Status close_message(Arena *arena, const MessageType *type, SEXP message, Span *wire) {
  if (TYPEOF(message) == RAWSXP) {
    *wire = raw_bytes(message);
    return OK;
  }
  SEXP names = Rf_getAttrib(message, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); i++) {
    const char *name = text_at(names, i);
    const bool is_known = text_equal(name, OTHER_FIELDS) ||
                          protobuf_c_message_descriptor_get_field_by_name(type, name) != NULL;
    if (!is_known) return fail_unknown_field(name, type->short_name);
  }
  WireWriter out = {.arena = arena};
  // These go first, since a SavedModel is recognized by the version number that it starts with.
  SEXP other = list_element(message, OTHER_FIELDS);
  if (other != R_NilValue) wire_put_bytes(&out, raw_bytes(other));
  for (uint32_t i = 0; i < type->n_fields; i++) {
    TRY(put_field(&out, &type->fields[i], list_element(message, type->fields[i].name)));
  }
  if (out.size > INT32_MAX) {
    return fail(ERROR_LIMIT, "The graph is larger than 2 GiB, which TensorFlow cannot read.");
  }
  return wire_written(&out, wire);
}

// Gives the message as raw. Inner messages may be raw or lists, numbers are integers or logicals,
// and a dtype is its name.
Status entry_message_close(Scope *scope, SEXP type_name, SEXP message) {
  const MessageType *type;
  Span wire;
  TRY(find_type(type_name, &type));
  TRY(close_message(scope_arena(scope), type, message, &wire));
  return scope_return(scope, bytes_to_raw(wire));
}

// Gives the message's text format, as raw.
Status entry_message_text(Scope *scope, SEXP type_name, SEXP bytes) {
  const MessageType *type;
  Span text;
  TRY(find_type(type_name, &type));
  TRY(proto_wire_to_text(scope_arena(scope), type, raw_bytes(bytes), &text));
  return scope_return(scope, bytes_to_raw(text));
}
