#include "bridge/garbage.h"

#include <R_ext/Memory.h>

#include "base/file.h"
#include "tensor/buffer.h"

static const int64_t LEAST_GROWTH = INT64_C(128) << 20;

// A file that is held open counts as this much, so that a few dozen of them start a collection.
static const int64_t HELD_FILE_BYTES = INT64_C(4) << 20;

static int64_t expected_bytes = 0;

void garbage_expect(int64_t bytes) {
  expected_bytes = expected_bytes + bytes > 0 ? expected_bytes + bytes : 0;
}

static int64_t held_bytes(void) {
  return buffers_live_bytes() + inputs_held() * HELD_FILE_BYTES;
}

void collect_if_garbage_is_likely(void) {
  static int64_t least_held = 0; // Since the last collection.
  const int64_t held = held_bytes();
  if (held < least_held) least_held = held;
  // The threshold grows with what is held, so a growing heap causes only O(log n) collections.
  const int64_t growth = held - least_held + expected_bytes;
  if (growth < LEAST_GROWTH || growth < least_held / 2) return;
  least_held = held; // A finalizer may call the engine.
  expected_bytes = 0;
  R_gc();
  least_held = held_bytes();
}
