// Tables, and the V1 checkpoints that they hold.
#include "support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  status_free(trial_run(exercise_table, (Span){data, size}, NULL));
  return 0;
}
