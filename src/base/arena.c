#include "base/arena.h"

#include <stdio.h>

#include "base/memory.h"

struct ArenaBlock {
  ArenaBlock *older;
  size_t used, capacity;
  _Alignas(max_align_t) uint8_t bytes[];
};

// The address sanitizer sees an overrun only if each allocation is a block of its own.
#ifdef THAW_SANITIZE
enum { ALIGNMENT = 1, FIRST_BLOCK = 0, LARGEST_BLOCK = 0 };
#else
enum { ALIGNMENT = _Alignof(max_align_t), FIRST_BLOCK = 1024, LARGEST_BLOCK = 1 << 20 };
#endif

static ArenaBlock *add_block(Arena *arena, size_t needed) {
  size_t capacity = arena->newest == NULL ? FIRST_BLOCK : 2 * arena->newest->capacity;
  if (capacity > LARGEST_BLOCK) capacity = LARGEST_BLOCK;
  if (capacity < needed) capacity = needed;
  ArenaBlock *block = memory_uninitialized(sizeof *block + capacity);
  if (block == NULL) return NULL;
  *block = (ArenaBlock){.older = arena->newest, .capacity = capacity};
  return arena->newest = block;
}

void *arena_uninitialized(Arena *arena, size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) return NULL;
  bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  ArenaBlock *block = arena->newest;
  const bool can_share = LARGEST_BLOCK > 0 && block != NULL;
  if (!can_share || bytes >= block->capacity - block->used) block = add_block(arena, bytes);
  if (block == NULL) return NULL;
  block->used += bytes;
  return block->bytes + block->used - bytes;
}

void *arena_zeroed(Arena *arena, size_t count, size_t size) {
  void *items = arena_uninitialized(arena, count, size);
  return items == NULL ? NULL : memset(items, 0, count * size);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
  void *copy = arena_uninitialized(arena, count, size);
  return copy == NULL || count * size == 0 ? copy : memcpy(copy, items, count * size);
}

char *arena_text(Arena *arena, Span bytes) {
  char *text = ARENA_NEW(arena, char, bytes.size + 1);
  return text == NULL || bytes.size == 0 ? text : memcpy(text, bytes.data, bytes.size);
}

char *arena_format(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  char *text = length < 0 ? NULL : ARENA_NEW(arena, char, (size_t)length + 1);
  if (text == NULL) return NULL;
  va_start(arguments, format);
  vsnprintf(text, (size_t)length + 1, format, arguments);
  va_end(arguments);
  return text;
}

void arena_reset(Arena *arena) {
  ArenaBlock *kept = arena->newest;
  if (kept == NULL) return;
  for (ArenaBlock *block = kept->older, *older; block != NULL; block = older) {
    older = block->older;
    const bool larger = block->capacity > kept->capacity;
    memory_free(larger ? kept : block);
    if (larger) kept = block;
  }
  kept->older = NULL;
  kept->used = 0;
  arena->newest = kept;
}

void arena_free(Arena *arena) {
  arena_reset(arena);
  memory_free(arena->newest);
  arena->newest = NULL;
}
