// CNTK's models, through to a run.
#include "proto/cntk.pb-c.h"
#include "support/exercise.h"
#include "support/mutate.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned int seed) {
  return mutate_message(&cntk__dictionary__descriptor, change_any_field, data, size, capacity,
                        seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  status_free(trial_run(exercise_cntk, (Span){data, size}, NULL));
  return 0;
}
