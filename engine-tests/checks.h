// What the tests of file formats share. A test's main() ends with `return failed_checks > 0`.
#ifndef THAW_ENGINE_TESTS_CHECKS_H
#define THAW_ENGINE_TESTS_CHECKS_H

#include <stdbool.h>
#include <stdio.h>

#include "base/status.h"

static int32_t failed_checks = 0;

static inline bool check_at(bool holds, const char *what, int32_t line) {
  if (!holds && failed_checks++ < 20) printf("FAILED on line %d: %s\n", line, what);
  return holds;
}

// Frees the status.
static inline bool succeeds_at(Status status, int32_t line) {
  const bool succeeded = check_at(status == OK, status == OK ? "" : status->message, line);
  status_free(status);
  return succeeded;
}

static inline bool fails_with(ErrorKind kind, Status status) {
  const bool matches = status != OK && status->kind == kind;
  status_free(status);
  return matches;
}

#define CHECK(condition) check_at(condition, #condition, __LINE__)
#define CHECK_OK(call) succeeds_at(call, __LINE__)

#endif
