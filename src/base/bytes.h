// A borrowed run of bytes, which may hold NUL and need not end in one.
#ifndef THAW_BASE_BYTES_H
#define THAW_BASE_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  const uint8_t *data;
  size_t size;
} Span;

// The two arguments of a "%.*s", cut to a length that suits a message.
#define BYTES_SHOWN(bytes)                                                                         \
  (int)((bytes).size < 200 ? (bytes).size : 200), (bytes).size > 0 ? (const char *)(bytes).data : ""

// The bytes of an object, such as a pointer that is a key in a Map.
#define BYTES_OF(object) ((Span){(const uint8_t *)&(object), sizeof(object)})

static inline Span bytes_of(const char *text) {
  return (Span){(const uint8_t *)text, strlen(text)};
}

static inline bool bytes_equal(Span a, Span b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool text_equal(const char *a, const char *b) {
  return strcmp(a, b) == 0;
}

// Orders as unsigned bytes, a prefix first.
int32_t bytes_compare(Span a, Span b);

// The index of `word` among `words`, which are separated by spaces and may be NULL. Or -1.
int32_t find_word(const char *words, Span word);

// For tables in memory only: the value may change between releases.
uint64_t bytes_hash(Span bytes);

bool bytes_are_utf8(Span bytes);

#endif
