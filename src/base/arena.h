// Memory that is freed all at once. A zeroed Arena is empty and ready.
#ifndef THAW_BASE_ARENA_H
#define THAW_BASE_ARENA_H

#include "base/bytes.h"
#include "base/status.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct {
  ArenaBlock *newest;
} Arena;

// All of these give NULL when memory runs out or the size overflows, and never for a size of 0.
void *arena_zeroed(Arena *arena, size_t count, size_t size);
void *arena_uninitialized(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_text(Arena *arena, Span bytes); // Adds the final NUL.
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

#define ARENA_NEW(arena, Type, count) ((Type *)arena_zeroed(arena, (size_t)(count), sizeof(Type)))
#define ARENA_COPY(arena, items, count) arena_copy(arena, items, (size_t)(count), sizeof *(items))

// Forgets everything, but keeps the largest block for the next use.
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

#endif
