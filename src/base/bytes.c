#include "base/bytes.h"

int32_t bytes_compare(Span a, Span b) {
  const size_t shared = a.size < b.size ? a.size : b.size;
  const int32_t order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
  return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
  return hash ^ (hash >> 29);
}

uint64_t bytes_hash(Span bytes) {
  uint64_t hash = bytes.size;
  uint64_t word = 0;
  size_t at = 0;
  for (; at + sizeof word <= bytes.size; at += sizeof word) {
    memcpy(&word, bytes.data + at, sizeof word);
    hash = mix(hash, word);
  }
  for (word = 0; at < bytes.size; at++) word = word << 8 | bytes.data[at];
  return mix(mix(hash, word), 0);
}

bool bytes_are_utf8(Span bytes) {
  static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
  for (size_t at = 0; at < bytes.size;) {
    const uint8_t lead = bytes.data[at++];
    if (lead < 0x80) continue;
    const size_t more = (size_t)(lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
    if (more == 0 || lead > 0xF4 || more > bytes.size - at) return false;
    uint32_t point = lead & (0x3FU >> more);
    for (const size_t end = at + more; at < end; at++) {
      if ((bytes.data[at] & 0xC0) != 0x80) return false;
      point = point << 6 | (bytes.data[at] & 0x3FU);
    }
    if (point < least[more] || point > 0x10FFFF || (point >> 11) == 0x1B) return false;
  }
  return true;
}

int32_t find_word(const char *words, Span word) {
  for (int32_t index = 0; words != NULL && *words != '\0'; index++) {
    const size_t length = strcspn(words, " ");
    if (bytes_equal((Span){(const uint8_t *)words, length}, word)) return index;
    words += length + (words[length] == ' ');
  }
  return -1;
}
