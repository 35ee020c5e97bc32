// Growing arrays that live in an arena. A zeroed vector is empty and ready.
#ifndef THAW_BASE_VECTOR_H
#define THAW_BASE_VECTOR_H

#include "base/arena.h"

#define VECTOR(Type)                                                                               \
  struct {                                                                                         \
    Type *items;                                                                                   \
    int64_t count, capacity;                                                                       \
  }

// Appends an item and gives a Status. It names `vector` more than once.
#define VECTOR_PUSH(arena, vector, ...)                                                            \
  (((vector)->items = vector_with_room(arena, (vector)->items, sizeof *(vector)->items,            \
                                       (vector)->count, &(vector)->capacity)),                     \
   (vector)->count < (vector)->capacity                                                            \
       ? ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, OK)                 \
       : fail_memory())

// The items, moved to a larger array if they fill this one and memory allows.
void *vector_with_room(Arena *arena, void *items, size_t size, int64_t count, int64_t *capacity);

#endif
