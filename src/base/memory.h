// All of the engine's heap memory comes from here, so that it can be limited, and so that tests can
// count it and make it fail.
#ifndef THAW_BASE_MEMORY_H
#define THAW_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Both give NULL when memory or the allowance runs out, and never for a size of 0.
void *memory_zeroed(size_t count, size_t size);
void *memory_uninitialized(size_t size);
void memory_free(void *block);

#define NEW(Type, count) ((Type *)memory_zeroed((size_t)(count), sizeof(Type)))

// From now on, the engine may hold at most `bytes` more than it does now. At first there is no
// limit.
void memory_allow(int64_t bytes);
// MAX_CALL_BYTES, or less on a small machine.
int64_t memory_default_allowance(void);
// The bytes that are left of the allowance.
int64_t memory_room(void);
// Whether the allowance has room for a block, which may be one that the host is to allocate.
bool memory_has_room(size_t count, size_t size);

// The latest block for which there was no room.
typedef struct {
  double bytes;
  int64_t allowance, used; // The bytes that memory_allow() gave, and how many of them were taken.
  bool is_past_allowance;  // Otherwise the system had no more to give.
} MemoryRefusal;

MemoryRefusal memory_last_refusal(void);

// Blocks that are allocated and not yet freed.
int64_t memory_live_blocks(void);

// Lets `count` allocations succeed and fails the next. A negative count fails none.
// Returns what was left of the count before.
int64_t memory_fail_after(int64_t count);

#endif
