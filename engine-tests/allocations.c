// Fails each allocation in turn while a file is loaded and run. No attempt may crash or leak, and
// one that succeeds must give the right results. Run it from the package's folder.
// Usage: allocations [GRAPH...]    (TensorFlow files to try in place of the usual ones)
#include "base/memory.h"
#include "checks.h"
#include "support/exercise.h"

#define FIXTURES "tests/testthat/fixtures/"

static Status tensorflow_once(Trial *trial, Span file) {
  trial->runs_once = true;
  return exercise_tensorflow(trial, file);
}

static Status cntk_once(Trial *trial, Span file) {
  trial->runs_once = true;
  return exercise_cntk(trial, file);
}

static void fail_each_allocation(Exercise *exercise, const char *path, bool must_run) {
  Arena arena = {0};
  const Span file = read_whole_file(&arena, path);
  uint32_t wanted, got;
  Status clean = trial_run(exercise, file, &wanted);
  if (must_run) check_at(clean == OK, clean == OK ? "" : clean->message, __LINE__);
  int64_t allowed = 0;
  for (bool has_failed = true; has_failed; allowed++) {
    memory_fail_after(allowed);
    Status status = trial_run(exercise, file, &got);
    has_failed = memory_fail_after(-1) < 0;
    if (clean == OK && !(status == OK ? got == wanted : status->kind == ERROR_LIMIT)) {
      printf("Allocation %d of %s: ", (int)allowed, path);
      check_at(false, status == OK ? "the results differ" : status->message, __LINE__);
    }
    status_free(status);
  }
  if (must_run) printf("%s: %d allocations\n", path, (int)allowed - 1);
  fflush(stdout);
  status_free(clean);
  arena_free(&arena);
}

int main(int count, char *paths[]) {
  for (int i = 1; i < count; i++) fail_each_allocation(tensorflow_once, paths[i], false);
  if (count > 1) return failed_checks > 0;
  fail_each_allocation(tensorflow_once, "inst/extdata/iris.pb", true);
  fail_each_allocation(tensorflow_once, "engine-tests/seeds/loop.pbtxt", true);
  fail_each_allocation(cntk_once, FIXTURES "cntk/seq-loop-two-delays/model.cntk", true);
  return failed_checks > 0;
}
