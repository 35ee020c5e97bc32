#include "base/host.h"

enum { WORK_BETWEEN_CHECKS = 1 << 20 };

static const Host *installed = NULL;

void host_install(const Host *host) {
  installed = host;
}

Status host_check_interrupt(int64_t work) {
  static int64_t unchecked = 0;
  unchecked += work;
  if (unchecked < WORK_BETWEEN_CHECKS) return OK;
  unchecked = 0;
  return installed == NULL ? OK : installed->check_interrupt();
}

Status host_random_seed(uint64_t *seed) {
  static uint64_t counter = 0;
  if (installed != NULL) return installed->random_seed(seed);
  *seed = ++counter;
  return OK;
}
