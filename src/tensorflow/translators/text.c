// Strings: editing, splitting, matching and converting them.
#include "lowering/attributes.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/text/csv.h"
#include "ops/text/printing.h"
#include "ops/text/regex.h"
#include "ops/text/scripts.h"
#include "ops/text/spans.h"
#include "ops/text/strings.h"
#include "ops/text/tokens.h"
#include "tensorflow/translators.h"

static void translate_edit(Translation *t) {
  add_output(t, op_edit_strings(t->builder, (EditKind)t->variant, t->inputs[0]));
}

static void translate_case(Translation *t) {
  EditKind kind = (EditKind)t->variant;
  if (attr_string(t, "encoding", "").size > 0) {
    attr_choice(t, "encoding", "utf-8", 0);
    kind = kind == EDIT_LOWER ? EDIT_UNICODE_LOWER : EDIT_UNICODE_UPPER;
  }
  add_output(t, op_edit_strings(t->builder, kind, t->inputs[0]));
}

static void translate_encode_base64(Translation *t) {
  const EditKind kind = attr_bool(t, "pad", false) ? EDIT_ENCODE_PADDED_BASE64 : EDIT_ENCODE_BASE64;
  add_output(t, op_edit_strings(t->builder, kind, t->inputs[0]));
}

static TextUnit unit_attr(Translation *t) {
  return (TextUnit)attr_choice(t, "unit", "BYTE UTF8_CHAR", UNIT_BYTE);
}

static void translate_length(Translation *t) {
  add_output(t, op_string_length(t->builder, t->inputs[0], unit_attr(t)));
}

static void translate_substr(Translation *t) {
  add_output(t, op_substring(t->builder, t->inputs[0], t->inputs[1], t->inputs[2], unit_attr(t)));
}

static void translate_join(Translation *t) {
  Builder *b = t->builder;
  Value widest = t->inputs[0], *parts = BUILDER_NEW(b, Value, t->input_count);
  for (int32_t i = 0; i < t->input_count; i++) {
    if (value_rank(t->inputs[i]) > 0) widest = t->inputs[i];
  }
  for (int32_t i = 0; i < t->input_count && parts != NULL; i++) {
    const Value x = t->inputs[i];
    parts[i] = value_rank(x) == 0 ? op_broadcast_like(b, x, widest) : x;
  }
  if (parts == NULL) return;
  const Value stacked = op_stack(b, parts, t->input_count, value_rank(widest));
  add_output(t, op_join_strings(b, stacked, attr_string(t, "separator", "")));
}

// The first of the axes runs fastest through each joined string.
static void translate_reduce_join(Translation *t) {
  Builder *b = t->builder;
  const Integers axes = integers_input(t, 1);
  const int32_t rank = value_rank(t->inputs[0]);
  Permutation joined_last = {.rank = rank};
  bool is_joined[MAX_RANK] = {false};
  for (int64_t i = 0; i < axes.count && builder_ok(b); i++) {
    const int32_t axis = resolve_axis(t, axes.items[i], rank);
    if (is_joined[axis]) builder_fail(b, ERROR_ARGUMENT, "An axis is named twice.");
    is_joined[axis] = true;
    if (builder_ok(b)) joined_last.axes[rank - 1 - i] = axis;
  }
  int32_t kept = 0;
  for (int32_t axis = 0; axis < rank; axis++) {
    if (!is_joined[axis]) joined_last.axes[kept++] = axis;
  }
  Value x = op_merge_axes(b, op_transpose(b, t->inputs[0], &joined_last), kept, rank);
  x = op_join_strings(b, x, attr_string(t, "separator", ""));
  const bool keeps_axes = attr_bool(t, "keep_dims", false);
  for (int32_t axis = 0; axis < rank && keeps_axes; axis++) {
    if (is_joined[axis]) x = op_expand(b, x, axis);
  }
  add_output(t, x);
}

static void translate_segment_join(Translation *t) {
  Builder *b = t->builder;
  const int32_t rank = value_rank(t->inputs[1]);
  add_output(t, op_join_segments(b, op_merge_axes(b, t->inputs[0], 0, rank),
                                 op_merge_axes(b, t->inputs[1], 0, rank), t->inputs[2],
                                 attr_string(t, "separator", "")));
}

static void translate_csv(Translation *t) {
  const int32_t count = t->input_count - 1;
  const Span delimiter = attr_string(t, "field_delim", ",");
  const Integers selected = attr_ints(t, "select_cols");
  if (delimiter.size != 1 || (selected.count > 0 && selected.count != count)) {
    builder_fail(t->builder, ERROR_ARGUMENT,
                 "`field_delim` must be one byte, and `select_cols` must go with the defaults.");
  }
  Value *results = add_outputs(t, count);
  if (results == NULL) return;
  const CsvParams params = {delimiter.data[0], attr_bool(t, "use_quote_delim", true),
                            attr_string(t, "na_value", ""),
                            selected.count > 0 ? selected.items : NULL};
  op_parse_csv(t->builder, t->inputs[0], params, t->inputs + 1, results, count);
}

static int32_t format_size_attr(Translation *t, const char *name) {
  const int64_t size = attr_int(t, name, -1);
  if (size <= MAX_NUMBER_WIDTH) return size < 0 ? -1 : (int32_t)size;
  builder_fail(t->builder, ERROR_LIMIT, "`%s` is past the limit of %d.", name, MAX_NUMBER_WIDTH);
  return -1;
}

static void translate_as_string(Translation *t) {
  const bool is_scientific = attr_bool(t, "scientific", false);
  const bool is_shortest = attr_bool(t, "shortest", false);
  NumberFormat format = {.conversion = is_shortest     ? 'g'
                                       : is_scientific ? 'e'
                                                       : 'f',
                         .width = format_size_attr(t, "width"),
                         .precision = format_size_attr(t, "precision")};
  const Span fill = attr_string(t, "fill", "");
  if (fill.size > 1 || (fill.size == 1 && strchr(" +-0#", fill.data[0]) == NULL)) {
    builder_fail(t->builder, ERROR_UNSUPPORTED, "`fill` must be a space or one of `+-0#`.");
  }
  // C leaves `#` undefined for integers.
  const bool is_flag =
      fill.size == 1 && (fill.data[0] != '#' || !dtype_is_integer(value_dtype(t->inputs[0])));
  if (is_flag) format.flag[0] = (char)fill.data[0];
  add_output(t, op_format_numbers(t->builder, t->inputs[0], format));
}

static void translate_to_number(Translation *t) {
  const DType dtype = attr_dtype(t, "out_type", DTYPE_FLOAT32);
  add_output(t, op_parse_numbers(t->builder, t->inputs[0], dtype));
}

static void translate_decode_raw(Translation *t) {
  const int64_t size = t->input_count > 1 ? integer_input(t, 1) : UNKNOWN;
  if (t->input_count > 1 && size < 1) {
    builder_fail(t->builder, ERROR_ARGUMENT, "`fixed_length` must be positive.");
  }
  const RawParams params = {attr_dtype(t, "out_type", DTYPE_UNKNOWN),
                            !attr_bool(t, "little_endian", true), size};
  add_output(t, op_decode_raw(t->builder, t->inputs[0], params));
}

static void translate_format(Translation *t) {
  Builder *b = t->builder;
  const Span placeholder = attr_string(t, "placeholder", "%s");
  const int64_t edge = attr_int(t, "summarize", 3);
  Span rest = attr_string(t, "template", "%s"), text;
  Value *parts = BUILDER_NEW(b, Value, 2 * t->input_count + 1);
  if (placeholder.size == 0) builder_fail(b, ERROR_ARGUMENT, "`placeholder` must not be empty.");
  for (int64_t i = 0; i <= t->input_count && builder_ok(b); i++) {
    if (span_take_until(&rest, placeholder, &text) != (i < t->input_count)) {
      builder_fail(b, ERROR_ARGUMENT, "`template` must have a placeholder for each input.");
    }
    parts[2 * i] = op_string(b, text);
    if (i < t->input_count) parts[2 * i + 1] = op_print_tensor(b, t->inputs[i], edge);
  }
  if (!builder_ok(b)) return;
  add_output(t, op_join_strings(b, op_stack(b, parts, 2 * t->input_count + 1, 0), bytes_of("")));
}

// An input, or else the attribute that the op's static form has in its place.
static Value text_operand(Translation *t, int32_t input, const char *name) {
  return input < t->input_count ? t->inputs[input]
                                : op_string(t->builder, attr_string(t, name, ""));
}

static void translate_full_match(Translation *t) {
  add_output(t, op_regex_matches(t->builder, t->inputs[0], text_operand(t, 1, "pattern")));
}

static void translate_replace(Translation *t) {
  const Value pattern = text_operand(t, 1, "pattern"), rewrite = text_operand(t, 2, "rewrite");
  add_output(t, op_regex_replace(t->builder, t->inputs[0], pattern, rewrite,
                                 attr_bool(t, "replace_global", true)));
}

static void add_split(Translation *t, SplitParams params) {
  Value *results = add_outputs(t, 3);
  if (results != NULL) op_split_strings(t->builder, t->inputs[0], t->inputs[1], params, results);
}

static void translate_split(Translation *t) {
  add_split(t, (SplitParams){true, .skips_empty = attr_bool(t, "skip_empty", true)});
}

static void translate_split_v2(Translation *t) {
  add_split(t, (SplitParams){.most_splits = attr_int(t, "maxsplit", -1)});
}

static void translate_ngrams(Translation *t) {
  const Integers widths = attr_ints(t, "ngram_widths");
  const NgramParams params = {.widths = widths.items,
                              .width_count = widths.count,
                              .separator = attr_string(t, "separator", ""),
                              .left_pad = attr_string(t, "left_pad", ""),
                              .right_pad = attr_string(t, "right_pad", ""),
                              .pad_width = attr_int(t, "pad_width", 0),
                              .keeps_short = attr_bool(t, "preserve_short_sequences", false)};
  Value *results = add_outputs(t, 2);
  if (results != NULL) op_ngrams(t->builder, t->inputs[0], t->inputs[1], params, results);
}

static void require_utf8(Translation *t, const char *encoding) {
  attr_choice(t, encoding, "UTF-8 utf-8 UTF8 utf8", 0);
}

static UnicodeParams unicode_attrs(Translation *t, const char *encoding) {
  require_utf8(t, encoding);
  return (UnicodeParams){
      .policy = (BrokenPolicy)attr_choice(t, "errors", "strict replace ignore", BROKEN_REPLACED),
      .replacement = (int32_t)attr_int(t, "replacement_char", 0xFFFD),
      .breaks_controls = attr_bool(t, "replace_control_characters", false),
      .splits_dtype = attr_dtype(t, "Tsplits", DTYPE_INT64)};
}

static void translate_unicode_decode(Translation *t) {
  const UnicodeParams params = unicode_attrs(t, "input_encoding");
  Value *results = add_outputs(t, 3);
  if (results != NULL) op_decode_characters(t->builder, t->inputs[0], params, results);
}

static void translate_unicode_encode(Translation *t) {
  const UnicodeParams params = unicode_attrs(t, "output_encoding");
  add_output(t, op_encode_characters(t->builder, t->inputs[0], t->inputs[1], params));
}

// From UTF-8 to UTF-8, which is how a tokenizer mends broken text.
static void translate_unicode_transcode(Translation *t) {
  Builder *b = t->builder;
  require_utf8(t, "output_encoding");
  UnicodeParams params = unicode_attrs(t, "input_encoding");
  params.fails_at_controls = params.breaks_controls && params.policy == BROKEN_FAILS;
  Value decoded[3];
  op_decode_characters(b, t->inputs[0], params, decoded);
  params.policy = BROKEN_DROPPED; // The one policy that keeps noncharacters.
  const Value texts = op_encode_characters(b, decoded[1], decoded[0], params);
  add_output(t, op_reshape_like(b, texts, t->inputs[0]));
}

static void translate_unicode_script(Translation *t) {
  add_output(t, op_unicode_script(t->builder, t->inputs[0]));
}

#define SPLIT_OUTPUTS .outputs = "indices:int64 values shape:int64"
#define DECODED "row_splits:Tsplits=int64 char_values:int32"

static const Translator TRANSLATORS[] = {
    {"StringLower", translate_case, 1, EDIT_LOWER, ANY_RANK},
    {"StringUpper", translate_case, 1, EDIT_UPPER, ANY_RANK},
    {"StringStrip", translate_edit, 1, EDIT_STRIP, ANY_RANK},
    {"EncodeBase64", translate_encode_base64, 1, ANY_RANK},
    {"DecodeBase64", translate_edit, 1, EDIT_DECODE_BASE64, ANY_RANK},
    {"StringLength", translate_length, 1, ANY_RANK, .outputs = "output:int32"},
    {"Substr", translate_substr, .least_inputs = 3},
    {"StringJoin", translate_join, 1, .is_variadic = true},
    {"ReduceJoin", translate_reduce_join, .least_inputs = 2},
    {"UnsortedSegmentJoin", translate_segment_join, .least_inputs = 3},
    {"DecodeCSV", translate_csv, 2, .is_variadic = true, ANY_RANK, .outputs = "output:OUT_TYPE"},
    {"AsString", translate_as_string, 1, ANY_RANK, .outputs = "output:string"},
    {"StringToNumber", translate_to_number, 1, ANY_RANK, .outputs = "output:out_type=float32"},
    {"DecodeRaw", translate_decode_raw, 1, .outputs = "output:out_type"},
    {"DecodePaddedRaw", translate_decode_raw, 2, .outputs = "output:out_type"},
    {"StringFormat", translate_format, 0, .is_variadic = true, ANY_RANK,
     .outputs = "output:string"},
    {"RegexFullMatch", translate_full_match, 2, ANY_RANK, .outputs = "output:bool"},
    {"StaticRegexFullMatch", translate_full_match, 1, ANY_RANK, .outputs = "output:bool"},
    {"RegexReplace", translate_replace, 3, ANY_RANK},
    {"StaticRegexReplace", translate_replace, 1, ANY_RANK},
    {"StringSplit", translate_split, 2, ANY_RANK, SPLIT_OUTPUTS},
    {"StringSplitV2", translate_split_v2, 2, ANY_RANK, SPLIT_OUTPUTS},
    {"StringNGrams", translate_ngrams, 2, .outputs = "ngrams ngrams_splits:@1"},
    {"UnicodeDecode", translate_unicode_decode, 1, .outputs = DECODED},
    {"UnicodeDecodeWithOffsets", translate_unicode_decode, 1,
     .outputs = DECODED " char_to_byte_starts:int64"},
    {"UnicodeEncode", translate_unicode_encode, 2, .outputs = "output:string"},
    {"UnicodeTranscode", translate_unicode_transcode, 1, .outputs = "output:string"},
    {"UnicodeScript", translate_unicode_script, 1, ANY_RANK, .outputs = "output:int32"},
};

DEFINE_FAMILY(text, TRANSLATORS);
