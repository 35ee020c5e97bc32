#include "ops/text/numbers.h"

#include <errno.h>
#include <stdlib.h>

#include "ops/text/spans.h"
#include "tensor/cast.h"

bool number_can_format(DType dtype) {
  return dtype_is_number(dtype) || dtype == DTYPE_BOOL || dtype == DTYPE_STRING;
}

// `format` is made of characters that the caller has checked, never of a file's text.
static const char *format_float(Arena *arena, const NumberFormat *format, double x) {
  const char *pattern = arena_format(arena, "%%%s*.*%c", format->flag, format->conversion);
  const int32_t width = format->width > 0 ? format->width : 0;
  return pattern == NULL ? NULL : arena_format(arena, pattern, width, format->precision, x);
}

static const char *format_complex(Arena *arena, const NumberFormat *format, const Tensor *x,
                                  int64_t index) {
  const char *parts[2];
  for (int64_t i = 0; i < 2; i++) {
    const int64_t at = 2 * index + i;
    parts[i] = format_float(arena, format, x->dtype == DTYPE_COMPLEX64 ? x->f32[at] : x->f64[at]);
    if (parts[i] == NULL) return NULL;
  }
  return arena_format(arena, "(%s,%s)", parts[0], parts[1]);
}

static const char *format_integer(Arena *arena, const NumberFormat *format, const Tensor *x,
                                  int64_t index) {
  const bool is_unsigned = x->dtype == DTYPE_UINT64;
  const char *pattern = arena_format(arena, "%%%s*ll%c", format->flag, is_unsigned ? 'u' : 'd');
  const int32_t width = format->width > 0 ? format->width : 0;
  if (pattern == NULL) return NULL;
  return is_unsigned ? arena_format(arena, pattern, width, (unsigned long long)x->u64[index])
                     : arena_format(arena, pattern, width, (long long)tensor_integer(x, index));
}

static Status pad_string(Arena *arena, const NumberFormat *format, Span text, Span *padded) {
  *padded = text;
  if (format->width <= (int64_t)text.size) return OK;
  uint8_t *bytes;
  TRY(span_allocate(arena, format->width, &bytes));
  *padded = (Span){bytes, (size_t)format->width};
  memset(bytes, ' ', padded->size);
  const size_t start = format->flag[0] == '-' ? 0 : padded->size - text.size;
  if (text.size > 0) memcpy(bytes + start, text.data, text.size);
  return OK;
}

Status number_format(Arena *arena, const NumberFormat *format, const Tensor *x, int64_t index,
                     Span *text) {
  if (x->dtype == DTYPE_STRING) return pad_string(arena, format, x->strings[index], text);
  const char *made;
  if (x->dtype == DTYPE_BOOL) {
    made = x->u8[index] ? "true" : "false";
  } else if (dtype_is_complex(x->dtype)) {
    made = format_complex(arena, format, x, index);
  } else if (dtype_is_float(x->dtype)) {
    made = format_float(arena, format, tensor_number(x, index));
  } else {
    made = format_integer(arena, format, x, index);
  }
  TRY_ALLOC(made);
  *text = bytes_of(made);
  return OK;
}

bool number_can_parse(DType dtype) {
  return dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT64 || dtype == DTYPE_INT32 ||
         dtype == DTYPE_INT64 || dtype == DTYPE_UINT32 || dtype == DTYPE_UINT64;
}

static bool parse_integer(const char *text, char **end, const Tensor *x, int64_t index) {
  errno = 0;
  if (x->dtype == DTYPE_UINT64) {
    x->u64[index] = strtoull(text, end, 10);
    return errno == 0 && *text != '-';
  }
  const int64_t number = strtoll(text, end, 10);
  cast_elements(DTYPE_INT64, &number, x->dtype, x->bytes + (size_t)index * dtype_size(x->dtype), 1);
  return errno == 0 && tensor_integer(x, index) == number;
}

Status number_parse(Arena *arena, Span text, const Tensor *x, int64_t index) {
  const Span digits = span_strip(text);
  char *start, *end;
  TRY_ALLOC(start = arena_text(arena, digits));
  bool fits = true;
  if (x->dtype == DTYPE_FLOAT32) {
    x->f32[index] = strtof(start, &end);
  } else if (x->dtype == DTYPE_FLOAT64) {
    x->f64[index] = strtod(start, &end);
  } else {
    fits = parse_integer(start, &end, x, index);
  }
  if (fits && digits.size > 0 && end == start + digits.size) return OK;
  return fail(ERROR_ARGUMENT, "Can't read \"%.*s\" as %s.", BYTES_SHOWN(text),
              dtype_name(x->dtype));
}
