#include "base/memory.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

static _Atomic int64_t live_blocks = 0;
static _Atomic int64_t until_failure = -1;

static bool must_fail(void) {
  return until_failure >= 0 && until_failure-- == 0;
}

static void *counted(void *block) {
  if (block != NULL) live_blocks++;
  return block;
}

void *memory_zeroed(size_t count, size_t size) {
  return must_fail() ? NULL : counted(calloc(count > 0 ? count : 1, size > 0 ? size : 1));
}

void *memory_uninitialized(size_t size) {
  return must_fail() ? NULL : counted(malloc(size > 0 ? size : 1));
}

void memory_free(void *block) {
  if (block != NULL) live_blocks--;
  free(block);
}

int64_t memory_live_blocks(void) {
  return live_blocks;
}

int64_t memory_fail_after(int64_t count) {
  return atomic_exchange(&until_failure, count);
}
