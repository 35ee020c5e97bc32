// Cutting and joining the bytes of strings.
#ifndef THAW_OPS_TEXT_SPANS_H
#define THAW_OPS_TEXT_SPANS_H

#include "base/vector.h"
#include "tensor/tensor.h"

typedef VECTOR(Span) SpanList;

// The bytes from `begin` up to `end`.
static inline Span span_part(Span text, size_t begin, size_t end) {
  return begin < end ? (Span){text.data + begin, end - begin} : (Span){0};
}

static inline bool is_white_space(uint8_t byte) {
  return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

Span span_strip(Span text);

// Takes the bytes before the first `separator` off `rest`, and that too. Without one, takes all
// and gives false.
bool span_take_until(Span *rest, Span separator, Span *taken);

// Room for a string, within the limit on a tensor's size.
MUST_USE Status span_allocate(Arena *arena, int64_t size, uint8_t **bytes);
MUST_USE Status span_join(Arena *arena, const Span *parts, int64_t count, Span separator,
                          Span *joined);

MUST_USE Status require_strings(const Tensor *tensor);

// UTF-8. A character starts at each byte that does not continue one.
int64_t utf8_length(Span text);
// The position that is `count` characters after `from`, or the end.
size_t utf8_skip(Span text, size_t from, int64_t count);
// Reads the character at `*position` and moves past it. A broken one gives -1.
int32_t utf8_decode(Span text, size_t *position);
// Writes up to four bytes, and gives their number: 0 for a code that is not a character's.
size_t utf8_encode(int32_t code, uint8_t *bytes);

#endif
