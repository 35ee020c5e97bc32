#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): asks for POSIX under -std=c11
#include "base/clock.h"

#include <time.h>

static double read_clock(clockid_t clock) {
  struct timespec now = {0};
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double clock_seconds(void) {
  return read_clock(CLOCK_MONOTONIC);
}

double clock_unix_seconds(void) {
  return read_clock(CLOCK_REALTIME);
}
