#include "base/vector.h"

void *vector_with_room(Arena *arena, void *items, size_t size, int64_t count, int64_t *capacity) {
  if (count < *capacity) return items;
  const int64_t larger = count > 0 ? 2 * count : 4;
  void *moved = arena_uninitialized(arena, (size_t)larger, size);
  if (moved == NULL) return items;
  *capacity = larger;
  return count > 0 ? memcpy(moved, items, (size_t)count * size) : moved;
}
