// R as the engine's host: its interrupts and its random numbers.
#ifndef THAW_BRIDGE_HOST_H
#define THAW_BRIDGE_HOST_H

#include "base/status.h"

void install_r_host(void);

// Sets the number of threads from `options(thaw.threads)`. Call it before long work.
MUST_USE Status apply_thread_option(void);

// Starts a new allowance, from `options(thaw.max_memory)`.
MUST_USE Status apply_memory_option(void);

#endif
