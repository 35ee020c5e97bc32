// Functions of each string. A Span that is given here must last as long as the graph.
#ifndef THAW_OPS_TEXT_STRINGS_H
#define THAW_OPS_TEXT_STRINGS_H

#include "ops/core/builder.h"
#include "ops/text/numbers.h"

Value op_string(Builder *b, Span text); // A scalar constant, with a copy of the bytes.

typedef enum {
  EDIT_LOWER, // Of ASCII letters.
  EDIT_UPPER,
  EDIT_UNICODE_LOWER,
  EDIT_UNICODE_UPPER,
  EDIT_STRIP,
  EDIT_ENCODE_BASE64, // With the alphabet for URLs.
  EDIT_ENCODE_PADDED_BASE64,
  EDIT_DECODE_BASE64,
} EditKind;

Value op_edit_strings(Builder *b, EditKind kind, Value x);

typedef enum { UNIT_BYTE, UNIT_CHARACTER } TextUnit;

Value op_string_length(Builder *b, Value x, TextUnit unit); // As int32.
// The three are broadcast. A negative position counts from the end.
Value op_substring(Builder *b, Value x, Value position, Value length, TextUnit unit);
// Joins along the last axis.
Value op_join_strings(Builder *b, Value x, Span separator);
// Joins the slices along the first axis that have one id in the vector `segments`, for each id from
// 0 up to the scalar `count`. Empty strings at the start get no separator.
Value op_join_segments(Builder *b, Value x, Value segments, Value count, Span separator);

Value op_format_numbers(Builder *b, Value x, NumberFormat format);
Value op_parse_numbers(Builder *b, Value x, DType dtype);

typedef struct {
  DType dtype;
  bool is_big_endian;
  // Each string is cut or padded with zeros to this size. If it is UNKNOWN, all must have one size.
  int64_t size;
} RawParams;

// The bytes of strings as numbers, along a new last axis.
Value op_decode_raw(Builder *b, Value x, RawParams params);

#endif
