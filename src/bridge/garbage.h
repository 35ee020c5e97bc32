// R collects garbage when its own heap fills, and does not see what the engine holds for the
// objects in it. This makes up for that.
#ifndef THAW_BRIDGE_GARBAGE_H
#define THAW_BRIDGE_GARBAGE_H

#include <stdint.h>

// Counts memory other than tensors, which a finalizer will free. A negative count takes it back.
void garbage_expect(int64_t bytes);

// Runs R's collector if the engine has come to hold much more than after the last time.
void collect_if_garbage_is_likely(void);

#endif
