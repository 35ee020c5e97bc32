#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/pages.h"

// Comes before each block.
typedef struct {
  _Alignas(max_align_t) int64_t bytes;
} Header;

static _Atomic int64_t live_blocks = 0, live_bytes = 0;
static _Atomic int64_t most_bytes = INT64_MAX;
static _Atomic int64_t until_failure = -1;
static _Atomic int64_t allowance = INT64_MAX, held_at_start = 0;
static _Atomic int64_t refused_count = 0, refused_size = 0, used_at_refusal = 0;

void memory_allow(int64_t bytes) {
  const int64_t held = live_bytes;
  allowance = bytes;
  held_at_start = held;
  most_bytes = bytes < INT64_MAX - held ? held + bytes : INT64_MAX;
}

int64_t memory_default_allowance(void) {
  static int64_t usable = 0;
  if (usable == 0) usable = pages_usable_bytes();
  return usable / 2 < MAX_CALL_BYTES ? usable / 2 : MAX_CALL_BYTES;
}

static void note_refusal(size_t count, size_t size) {
  refused_count = count < INT64_MAX ? (int64_t)count : INT64_MAX;
  refused_size = size < INT64_MAX ? (int64_t)size : INT64_MAX;
  used_at_refusal = live_bytes - held_at_start;
}

MemoryRefusal memory_last_refusal(void) {
  const double bytes = (double)refused_count * (double)refused_size;
  const int64_t used = used_at_refusal;
  return (MemoryRefusal){bytes, allowance, used, bytes + (double)used > (double)allowance};
}

int64_t memory_room(void) {
  return most_bytes - live_bytes;
}

bool memory_has_room(size_t count, size_t size) {
  ptrdiff_t bytes;
  if (!__builtin_mul_overflow(count, size, &bytes) && bytes <= memory_room()) return true;
  note_refusal(count, size);
  return false;
}

static bool may_allocate(size_t count, size_t size) {
  const bool must_fail = until_failure >= 0 && until_failure-- == 0;
  return !must_fail && memory_has_room(count, size);
}

static void *counted(Header *header, size_t bytes) {
  if (header == NULL) {
    note_refusal(1, bytes);
    return NULL;
  }
  header->bytes = (int64_t)bytes;
  live_blocks++;
  live_bytes += header->bytes;
  return header + 1;
}

void *memory_zeroed(size_t count, size_t size) {
  if (!may_allocate(count, size)) return NULL;
  return counted(calloc(1, sizeof(Header) + count * size), count * size);
}

void *memory_uninitialized(size_t size) {
  return may_allocate(1, size) ? counted(malloc(sizeof(Header) + size), size) : NULL;
}

void memory_free(void *block) {
  if (block == NULL) return;
  Header *header = (Header *)block - 1;
  live_blocks--;
  live_bytes -= header->bytes;
  free(header);
}

int64_t memory_live_blocks(void) {
  return live_blocks;
}

int64_t memory_fail_after(int64_t count) {
  return atomic_exchange(&until_failure, count);
}
