// A hash table from bytes to a position in some array. A zeroed Map is empty and ready.
#ifndef THAW_BASE_MAP_H
#define THAW_BASE_MAP_H

#include "base/arena.h"

enum { NOT_FOUND = -1 };

typedef struct MapSlot MapSlot;

typedef struct {
  MapSlot *slots;
  size_t count, capacity;
} Map;

// Adds or replaces. The key's bytes are borrowed. To remove a key, put NOT_FOUND.
MUST_USE Status map_put(Arena *arena, Map *map, Span key, int64_t position);
// Makes room, so that the next `count` calls of map_put() cannot fail.
MUST_USE Status map_reserve(Arena *arena, Map *map, size_t count);
int64_t map_get(const Map *map, Span key);

#endif
