#include "base/map.h"

struct MapSlot {
  Span key;
  uint64_t hash; // Never 0, which marks an empty slot.
  int64_t position;
};

static uint64_t hash_of(Span key) {
  return bytes_hash(key) | UINT64_C(1) << 63;
}

// The slot that holds the key, or the empty one where it belongs.
static MapSlot *find_slot(const Map *map, Span key, uint64_t hash) {
  for (size_t at = hash;; at++) {
    MapSlot *slot = &map->slots[at & (map->capacity - 1)];
    if (slot->hash == 0 || (slot->hash == hash && bytes_equal(slot->key, key))) return slot;
  }
}

static Status grow(Arena *arena, Map *map) {
  Map larger = {.count = map->count, .capacity = map->capacity > 0 ? 2 * map->capacity : 8};
  TRY_ALLOC(larger.slots = ARENA_NEW(arena, MapSlot, larger.capacity));
  for (size_t i = 0; i < map->capacity; i++) {
    const MapSlot *slot = &map->slots[i];
    if (slot->hash != 0) *find_slot(&larger, slot->key, slot->hash) = *slot;
  }
  *map = larger;
  return OK;
}

Status map_reserve(Arena *arena, Map *map, size_t count) {
  while (4 * (map->count + count) > 3 * map->capacity) TRY(grow(arena, map));
  return OK;
}

Status map_put(Arena *arena, Map *map, Span key, int64_t position) {
  TRY(map_reserve(arena, map, 1));
  const uint64_t hash = hash_of(key);
  MapSlot *slot = find_slot(map, key, hash);
  map->count += slot->hash == 0;
  *slot = (MapSlot){key, hash, position};
  return OK;
}

int64_t map_get(const Map *map, Span key) {
  if (map->count == 0) return NOT_FOUND;
  const MapSlot *slot = find_slot(map, key, hash_of(key));
  return slot->hash == 0 ? NOT_FOUND : slot->position;
}
