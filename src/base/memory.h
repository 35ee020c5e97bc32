// All of the engine's heap memory comes from here, so that tests can count it and make it fail.
#ifndef THAW_BASE_MEMORY_H
#define THAW_BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

// Both give NULL when memory runs out or the size overflows, and never for a size of 0.
void *memory_zeroed(size_t count, size_t size);
void *memory_uninitialized(size_t size);
void memory_free(void *block);

#define NEW(Type, count) ((Type *)memory_zeroed((size_t)(count), sizeof(Type)))

// Blocks that are allocated and not yet freed.
int64_t memory_live_blocks(void);

// Lets `count` allocations succeed and fails the next. A negative count fails none.
// Returns what was left of the count before.
int64_t memory_fail_after(int64_t count);

#endif
