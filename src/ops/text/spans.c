#include "ops/text/spans.h"

#include "base/host.h"

Span span_strip(Span text) {
  size_t begin = 0, end = text.size;
  while (begin < end && is_white_space(text.data[begin])) begin++;
  while (begin < end && is_white_space(text.data[end - 1])) end--;
  return span_part(text, begin, end);
}

bool span_take_until(Span *rest, Span separator, Span *taken) {
  for (size_t at = 0; separator.size > 0 && at + separator.size <= rest->size; at++) {
    if (rest->data[at] != separator.data[0]) continue;
    if (memcmp(rest->data + at, separator.data, separator.size) != 0) continue;
    *taken = span_part(*rest, 0, at);
    *rest = span_part(*rest, at + separator.size, rest->size);
    return true;
  }
  *taken = *rest;
  *rest = (Span){0};
  return false;
}

Status span_allocate(Arena *arena, int64_t size, uint8_t **bytes) {
  if (size > MAX_STRING_BYTES) {
    return fail(ERROR_LIMIT, "A string is past the limit of %d bytes.", MAX_STRING_BYTES);
  }
  TRY_ALLOC(*bytes = arena_uninitialized(arena, (size_t)size, 1));
  return host_check_interrupt(size);
}

static uint8_t *append(uint8_t *end, Span text) {
  if (text.size > 0) memcpy(end, text.data, text.size);
  return end + text.size;
}

Status span_join(Arena *arena, const Span *parts, int64_t count, Span separator, Span *joined) {
  int64_t size = size_multiply(count > 0 ? count - 1 : 0, (int64_t)separator.size);
  for (int64_t i = 0; i < count; i++) size = size_add(size, (int64_t)parts[i].size);
  uint8_t *end = NULL;
  TRY(span_allocate(arena, size, &end));
  *joined = (Span){end, (size_t)size};
  for (int64_t i = 0; i < count; i++) end = append(i > 0 ? append(end, separator) : end, parts[i]);
  return host_check_interrupt(count);
}

Status require_strings(const Tensor *tensor) {
  if (tensor->dtype == DTYPE_STRING) return OK;
  return fail(ERROR_DTYPE, "The operand must be strings, not %s.", dtype_name(tensor->dtype));
}

static bool continues(uint8_t byte) {
  return (byte & 0xC0) == 0x80;
}

int64_t utf8_length(Span text) {
  int64_t length = 0;
  for (size_t i = 0; i < text.size; i++) length += !continues(text.data[i]);
  return length;
}

size_t utf8_skip(Span text, size_t from, int64_t count) {
  for (; count > 0 && from < text.size; count--) {
    from++;
    while (from < text.size && continues(text.data[from])) from++;
  }
  return from;
}

int32_t utf8_decode(Span text, size_t *position) {
  const uint8_t lead = text.data[(*position)++];
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return -1;
  const int32_t more = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  // The second byte's range rules out long forms, surrogates and codes past the last.
  uint8_t lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  uint8_t highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  int32_t code = lead & (0x3F >> more);
  for (int32_t i = 0; i < more; i++, lowest = 0x80, highest = 0xBF) {
    if (*position == text.size || text.data[*position] < lowest || text.data[*position] > highest)
      return -1;
    code = code << 6 | (text.data[(*position)++] & 0x3F);
  }
  return code;
}

size_t utf8_encode(int32_t code, uint8_t *bytes) {
  static const uint8_t LEADS[] = {0x00, 0xC0, 0xE0, 0xF0};
  if (code < 0 || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return 0;
  const size_t more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  for (size_t i = more; i > 0; i--, code >>= 6) bytes[i] = (uint8_t)(0x80 | (code & 0x3F));
  bytes[0] = (uint8_t)(LEADS[more] | code);
  return more + 1;
}
