#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): asks for POSIX under -std=c11
#include "base/clock.h"

#include <time.h>

double clock_seconds(void) {
  struct timespec now = {0};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
