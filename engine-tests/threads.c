// The pool does each item once, whatever its size, and survives a stop, a fork and an interrupt.
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): asks for POSIX under -std=c11
#include "base/host.h"
#include "base/subnormals.h"
#include "numbers.h"

enum { MOST_ITEMS = 500, HEAVY = 1 << 24 };

static int32_t visits[MOST_ITEMS], visitors[MOST_ITEMS];
static SubnormalMode modes[MOST_ITEMS];

static void visit(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)context;
  for (int64_t i = begin; i < end; i++) {
    visits[i]++;
    visitors[i] = thread;
    modes[i] = subnormals_mode();
  }
}

static void check_loops(void) {
  for (int32_t trial = 0; trial < 200; trial++) {
    const SubnormalMode before = trial % 2 == 0 ? subnormals_flush() : subnormals_mode();
    const int64_t count = random_integer(0, MOST_ITEMS);
    memset(visits, 0, sizeof visits);
    expect_ok(parallel_for(count, INT64_C(1) << random_integer(0, 22), visit, NULL));
    for (int64_t i = 0; i < MOST_ITEMS; i++) {
      expect(visits[i] == (i < count), "each item is done once");
      expect(i >= count || visitors[i] < threads_count(), "threads are numbered from 0");
      expect(i >= count || modes[i] == subnormals_mode(), "all treat subnormal numbers alike");
    }
    subnormals_set_mode(before);
  }
}

// qemu 7.2 aborts when the child of a program with threads starts one.
#if defined(_WIN32) || defined(UNDER_QEMU)
static void test_fork(void) {}
#else
#include <sys/wait.h>
#include <unistd.h>

static void test_fork(void) {
  const pid_t child = fork();
  if (child == 0) {
    check_loops();
    threads_stop();
    _exit(failures > 0);
  }
  int outcome = 1;
  waitpid(child, &outcome, 0);
  expect(outcome == 0, "loops run in a forked child");
}
#endif

static Status interrupt(void) {
  return fail(ERROR_UNWINDING, "Interrupted.");
}

static void test_interrupt(void) {
  static const Host host = {.check_interrupt = interrupt};
  host_install(&host);
  memset(visits, 0, sizeof visits);
  Status status = parallel_for(MOST_ITEMS, HEAVY, visit, NULL);
  expect(status != OK && visits[MOST_ITEMS - 1] == 0, "an interrupt ends a long loop early");
  status_free(status);
  host_install(NULL);
}

int main(void) {
  for (int32_t threads = 4; threads > 0; threads--) {
    threads_set_count(threads);
    check_loops();
    test_interrupt();
    if (threads == 2) test_fork();
    if (threads == 3) threads_stop();
    check_loops();
  }
  threads_stop();
  return failures > 0;
}
