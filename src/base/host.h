// What the engine asks of the program that it runs in. Call these on the main thread only.
#ifndef THAW_BASE_HOST_H
#define THAW_BASE_HOST_H

#include "base/status.h"

typedef struct {
  Status (*check_interrupt)(void);
  Status (*random_seed)(uint64_t *seed);
} Host;

// Without a host, nothing interrupts and the seeds count up.
void host_install(const Host *host);

// Counts work done, in roughly elements. After a few milliseconds' worth, it asks the host whether
// the user has interrupted.
MUST_USE Status host_check_interrupt(int64_t work);

// A new seed from the host's generator, so that results follow `set.seed()`.
MUST_USE Status host_random_seed(uint64_t *seed);

#endif
