#include "ops/text/strings.h"

#include "base/host.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"
#include "ops/math/elementwise.h"
#include "ops/text/letter_case.h"
#include "ops/text/spans.h"

// In the units of host_check_interrupt().
enum { WORK_PER_STRING = 100 };

Value op_string(Builder *b, Span text) {
  Tensor tensor = {0};
  builder_check(b, tensor_from(DTYPE_STRING, &SCALAR_SHAPE, &text, &tensor));
  const Value value = op_constant(b, &tensor);
  tensor_release(&tensor);
  return value;
}

// An op that computes each element of its output from the inputs' elements at the same position.
typedef struct {
  Status (*compute)(const Call *call, int64_t index);
  DType dtype;
  union {
    EditKind kind;
    TextUnit unit;
    NumberFormat format;
  };
} EachParams;

static const EachParams *params_of(const Call *call) {
  return call->params;
}

static Status infer_each(const Call *call) {
  call->outputs[0] = tensor_description(params_of(call)->dtype, &call->inputs[0].shape);
  return OK;
}

static Status run_each(const Call *call) {
  const int64_t count = tensor_count(&call->outputs[0]);
  for (int64_t i = 0; i < count; i++) {
    TRY(params_of(call)->compute(call, i));
    TRY(host_check_interrupt(WORK_PER_STRING));
  }
  return OK;
}

static const Op OP_EACH_STRING = {.name = "each_string",
                                  .infer = infer_each,
                                  .run = run_each,
                                  .any_rank = true,
                                  .keeps_axis = keeps_broadcast_axes};

static Value each_string(Builder *b, Value x, EachParams params) {
  builder_check(b, require_strings(value_type(builder_capture(b, x))));
  return emit(b, &(NodeSpec){.op = &OP_EACH_STRING, PARAMS(params), INPUTS(x)});
}

static Status change_case(Arena *arena, Span text, uint8_t first, Span *result) {
  uint8_t *bytes;
  TRY(span_allocate(arena, (int64_t)text.size, &bytes));
  for (size_t i = 0; i < text.size; i++) {
    const bool changes = text.data[i] >= first && text.data[i] <= first + ('z' - 'a');
    bytes[i] = changes ? text.data[i] ^ ('a' - 'A') : text.data[i];
  }
  *result = (Span){bytes, text.size};
  return OK;
}

static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static Status encode_base64(Arena *arena, Span text, bool pads, Span *result) {
  const size_t digits = (4 * text.size + 2) / 3, size = pads ? (digits + 3) / 4 * 4 : digits;
  uint8_t *bytes;
  TRY(span_allocate(arena, (int64_t)size, &bytes));
  memset(bytes, '=', size);
  for (size_t i = 0; i < digits; i++) {
    const size_t at = 6 * i / 8;
    const uint32_t pair =
        (uint32_t)text.data[at] << 8 | (at + 1 < text.size ? text.data[at + 1] : 0);
    bytes[i] = (uint8_t)BASE64[pair >> (10 - 6 * i % 8) & 63];
  }
  *result = (Span){bytes, size};
  return OK;
}

static Status fail_base64_digit(Span text, size_t index) {
  const uint8_t byte = text.data[index];
  const char *hint = "";
  if (byte == '+' || byte == '/') hint = "\nWrite `-` for `+`, and `_` for `/`.";
  if (byte == '\n' || byte == '\r') hint = "\nRemove its line breaks.";
  return fail(ERROR_ARGUMENT, "A string is not web-safe base64: byte %lld is 0x%02X.%s",
              (long long)index + 1, (unsigned)byte, hint);
}

static Status decode_base64(Arena *arena, Span text, Span *result) {
  size_t digits = text.size, size = 0;
  while (text.size % 4 == 0 && digits > 0 && digits + 2 > text.size &&
         text.data[digits - 1] == '=') {
    digits--;
  }
  uint8_t *bytes;
  TRY(span_allocate(arena, (int64_t)digits, &bytes));
  uint32_t bits = 0;
  for (size_t i = 0; i < digits; i++) {
    const char *digit = memchr(BASE64, text.data[i], sizeof BASE64 - 1);
    if (digit == NULL) return fail_base64_digit(text, i);
    bits = bits << 6 | (uint32_t)(digit - BASE64);
    if (i % 4 > 0) bytes[size++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
  }
  if (digits % 4 == 1) return fail(ERROR_ARGUMENT, "A string of base64 is cut short.");
  *result = (Span){bytes, size};
  return OK;
}

static Status edit_one(const Call *call, int64_t index) {
  const EditKind kind = params_of(call)->kind;
  const Span text = call->inputs[0].strings[index];
  Span *result = &call->outputs[0].strings[index];
  switch (kind) {
  case EDIT_LOWER: return change_case(call->scratch, text, 'A', result);
  case EDIT_UPPER: return change_case(call->scratch, text, 'a', result);
  case EDIT_UNICODE_LOWER: return utf8_change_case(call->scratch, text, CASE_LOWER, result);
  case EDIT_UNICODE_UPPER: return utf8_change_case(call->scratch, text, CASE_UPPER, result);
  case EDIT_STRIP: *result = span_strip(text); return OK;
  case EDIT_DECODE_BASE64: return decode_base64(call->scratch, text, result);
  default: return encode_base64(call->scratch, text, kind == EDIT_ENCODE_PADDED_BASE64, result);
  }
}

Value op_edit_strings(Builder *b, EditKind kind, Value x) {
  return each_string(b, x, (EachParams){edit_one, DTYPE_STRING, .kind = kind});
}

static int64_t length_in(Span text, TextUnit unit) {
  return unit == UNIT_BYTE ? (int64_t)text.size : utf8_length(text);
}

static Status measure_one(const Call *call, int64_t index) {
  const int64_t length = length_in(call->inputs[0].strings[index], params_of(call)->unit);
  call->outputs[0].i32[index] = (int32_t)length;
  return OK;
}

Value op_string_length(Builder *b, Value x, TextUnit unit) {
  return each_string(b, x, (EachParams){measure_one, DTYPE_INT32, .unit = unit});
}

static Status cut_one(const Call *call, int64_t index) {
  const TextUnit unit = params_of(call)->unit;
  const Span text = call->inputs[0].strings[index];
  const int64_t size = length_in(text, unit), position = call->inputs[1].i64[index];
  if (position < -size || position > size) {
    return fail(ERROR_ARGUMENT, "Position %lld is out of range for \"%.*s\".", (long long)position,
                BYTES_SHOWN(text));
  }
  const int64_t first = position < 0 ? position + size : position;
  int64_t length = call->inputs[2].i64[index];
  if (length > size - first || (length < 0 && unit == UNIT_BYTE)) length = size - first;
  const size_t begin = unit == UNIT_BYTE ? (size_t)first : utf8_skip(text, 0, first);
  const size_t end = unit == UNIT_BYTE ? begin + (size_t)length : utf8_skip(text, begin, length);
  call->outputs[0].strings[index] = span_part(text, begin, end);
  return OK;
}

Value op_substring(Builder *b, Value x, Value position, Value length, TextUnit unit) {
  builder_check(b, require_strings(value_type(x)));
  const Value none = op_zeros(b, DTYPE_INT64, op_shape_of(b, x));
  position = op_add(b, op_cast(b, position, DTYPE_INT64), none);
  length = op_broadcast_like(b, op_cast(b, length, DTYPE_INT64), position);
  x = op_broadcast_like(b, x, position);
  const EachParams params = {cut_one, DTYPE_STRING, .unit = unit};
  return emit(b, &(NodeSpec){.op = &OP_EACH_STRING, PARAMS(params), INPUTS(x, position, length)});
}

static Status format_one(const Call *call, int64_t index) {
  return number_format(call->scratch, &params_of(call)->format, &call->inputs[0], index,
                       &call->outputs[0].strings[index]);
}

Value op_format_numbers(Builder *b, Value x, NumberFormat format) {
  if (!number_can_format(value_dtype(x))) builder_check(b, fail_dtype(value_dtype(x)));
  const EachParams params = {format_one, DTYPE_STRING, .format = format};
  return emit(b, &(NodeSpec){.op = &OP_EACH_STRING, PARAMS(params), INPUTS(x)});
}

static Status parse_one(const Call *call, int64_t index) {
  return number_parse(call->scratch, call->inputs[0].strings[index], &call->outputs[0], index);
}

Value op_parse_numbers(Builder *b, Value x, DType dtype) {
  if (!number_can_parse(dtype)) builder_check(b, fail_dtype(dtype));
  return each_string(b, x, (EachParams){.compute = parse_one, .dtype = dtype});
}

static Status infer_join(const Call *call) {
  call->outputs[0] = tensor_describe(&call->inputs[0]);
  if (call->outputs[0].shape.rank-- == 0) return fail(ERROR_SHAPE, "There is no axis to join.");
  return require_strings(&call->inputs[0]);
}

static Status run_join(const Call *call) {
  const Tensor *x = &call->inputs[0];
  const int64_t width = x->shape.dims[x->shape.rank - 1];
  for (int64_t i = tensor_count(&call->outputs[0]) - 1; i >= 0; i--) {
    TRY(span_join(call->scratch, x->strings + i * width, width, *(const Span *)call->params,
                  &call->outputs[0].strings[i]));
  }
  return OK;
}

static const Op OP_JOIN_STRINGS = {
    .name = "join_strings", .infer = infer_join, .run = run_join, .keeps_axis = keeps_all_but_last};

Value op_join_strings(Builder *b, Value x, Span separator) {
  return emit(b, &(NodeSpec){.op = &OP_JOIN_STRINGS, PARAMS(separator), INPUTS(x)});
}

static Status infer_join_segments(const Call *call) {
  const Tensor *x = &call->inputs[0], *segments = &call->inputs[1], *count = &call->inputs[2];
  TRY(require_rank(segments, 1, "The segment ids"));
  TRY(require_rank(count, 0, "The number of segments"));
  if (x->shape.rank == 0 || !size_compatible(x->shape.dims[0], segments->shape.dims[0])) {
    return fail(ERROR_SHAPE, "There must be a segment id for each slice.");
  }
  call->outputs[0] = tensor_describe(x);
  call->outputs[0].shape.dims[0] =
      tensor_has_data(count) && count->i64[0] >= 0 ? count->i64[0] : UNKNOWN;
  return require_strings(x);
}

static Status run_join_segments(const Call *call) {
  const Tensor *x = &call->inputs[0], *y = &call->outputs[0];
  const int64_t width = shape_span(&x->shape, 1, x->shape.rank);
  SpanList *parts;
  TRY_ALLOC(parts = ARENA_NEW(call->scratch, SpanList, tensor_count(y)));
  for (int64_t i = 0, count = tensor_count(x); i < count; i++) {
    const int64_t id = call->inputs[1].i64[i / width];
    if (id < 0 || id >= y->shape.dims[0]) {
      return fail(ERROR_ARGUMENT, "Segment id %lld is out of range.", (long long)id);
    }
    SpanList *own = &parts[id * width + i % width];
    if (own->count > 0 || x->strings[i].size > 0) {
      TRY(VECTOR_PUSH(call->scratch, own, x->strings[i]));
    }
  }
  for (int64_t i = tensor_count(y) - 1; i >= 0; i--) {
    TRY(span_join(call->scratch, parts[i].items, parts[i].count, *(const Span *)call->params,
                  &y->strings[i]));
  }
  return OK;
}

static const Op OP_JOIN_SEGMENTS = {.name = "join_segments",
                                    .infer = infer_join_segments,
                                    .run = run_join_segments,
                                    .value_inputs = INPUT_BIT(2)};

Value op_join_segments(Builder *b, Value x, Value segments, Value count, Span separator) {
  segments = op_cast(b, segments, DTYPE_INT64);
  count = op_cast(b, count, DTYPE_INT64);
  return emit(b,
              &(NodeSpec){.op = &OP_JOIN_SEGMENTS, PARAMS(separator), INPUTS(x, segments, count)});
}

static Status infer_decode_raw(const Call *call) {
  const RawParams *params = call->params;
  const DType dtype = params->dtype;
  if (!dtype_is_number(dtype) && dtype != DTYPE_BOOL) return fail_dtype(dtype);
  const int64_t count =
      params->size == UNKNOWN ? UNKNOWN : params->size / (int64_t)dtype_size(dtype);
  call->outputs[0] = tensor_description(dtype, &call->inputs[0].shape);
  TRY(shape_append(&call->outputs[0].shape, count));
  return require_strings(&call->inputs[0]);
}

static Status run_decode_raw(const Call *call) {
  const RawParams *params = call->params;
  const Tensor *x = &call->inputs[0];
  Tensor *y = &call->outputs[0];
  const bool pads = params->size != UNKNOWN;
  const size_t own = tensor_count(x) > 0 ? x->strings[0].size : 0;
  const size_t size = pads ? (size_t)params->size : own, unit = dtype_size(y->dtype);
  y->shape.dims[x->shape.rank] = (int64_t)(size / unit);
  TRY(tensor_allocate(y));
  // Each number's size is a power of two, so this mask reverses its bytes.
  const size_t part = dtype_is_complex(y->dtype) ? unit / 2 : unit;
  const size_t flip = params->is_big_endian ? part - 1 : 0;
  uint8_t *next = y->bytes;
  for (const Span *text = x->strings; text < x->strings + tensor_count(x); text++) {
    if ((!pads && text->size != size) || size % unit != 0) {
      return fail(ERROR_SHAPE, "The strings must have one length, a multiple of %zu bytes.", unit);
    }
    for (size_t i = 0; i < size; i++) {
      const uint8_t byte = (i ^ flip) < text->size ? text->data[i ^ flip] : 0;
      *next++ = y->dtype == DTYPE_BOOL ? byte != 0 : byte;
    }
  }
  return OK;
}

static const Op OP_DECODE_RAW = {.name = "decode_raw",
                                 .infer = infer_decode_raw,
                                 .run = run_decode_raw,
                                 .allocates = true,
                                 .keeps_axis = keeps_first_input};

Value op_decode_raw(Builder *b, Value x, RawParams params) {
  return emit(b, &(NodeSpec){.op = &OP_DECODE_RAW, PARAMS(params), INPUTS(x)});
}
