// What the tests of arithmetic share: seeded numbers, comparisons, and a run for each kernel table.
#ifndef THAW_ENGINE_TESTS_NUMBERS_H
#define THAW_ENGINE_TESTS_NUMBERS_H

#include <math.h>
#include <stdio.h>

#include "base/threads.h"
#include "kernels/kernels.h"
#include "tensor/cast.h"

static int32_t failures = 0;

static inline void expect(bool holds, const char *what) {
  if (!holds && failures++ < 20) {
    printf("FAILED with %s kernels on %d threads: %s\n", kernels()->name, threads_count(), what);
  }
}

static inline void expect_ok(Status status) {
  expect(status == OK, status == OK ? "" : status->message);
  status_free(status);
}

static inline bool is_close(double got, double wanted, double tolerance) {
  return got == wanted || (isnan(got) && isnan(wanted)) ||
         (isfinite(wanted) && fabs(got - wanted) <= tolerance);
}

// From `lowest` to `highest`, both included.
static inline int64_t random_integer(int64_t lowest, int64_t highest) {
  static uint64_t state = 1;
  state = state * UINT64_C(6364136223846793005) + 1;
  return lowest + (int64_t)((state >> 33) % (uint64_t)(highest - lowest + 1));
}

// From -1 to 1.
static inline float random_float(void) {
  return (float)random_integer(-(1 << 23), 1 << 23) * 0x1p-23F;
}

static inline Tensor random_tensor(const Shape *shape) {
  Tensor tensor = {0};
  expect_ok(tensor_create(DTYPE_FLOAT32, shape, &tensor));
  for (int64_t i = 0, count = tensor_count(&tensor); i < count; i++) tensor.f32[i] = random_float();
  return tensor;
}

static inline void expect_close(const Tensor *got, const Tensor *wanted, double tolerance,
                                const char *what) {
  bool close =
      tensor_has_data(got) && tensor_has_data(wanted) && shape_equal(&got->shape, &wanted->shape);
  for (int64_t i = 0, count = tensor_count(got); close && i < count; i++) {
    close = is_close(tensor_number(got, i), tensor_number(wanted, i), tolerance);
  }
  expect(close, what);
}

// Gives the program's exit status.
static inline int run_with_each_table(void (*test)(void)) {
  for (int32_t rank = 0; kernels_choose(rank); rank++) {
    threads_set_count(rank == 0 ? 2 : 1);
    test();
    printf("%s: %d failures so far\n", kernels()->name, failures);
#ifdef ONLY_BEST_TABLE // For a slow emulator.
    break;
#endif
  }
  threads_stop();
  buffers_free_spares();
  return failures > 0;
}

#endif
