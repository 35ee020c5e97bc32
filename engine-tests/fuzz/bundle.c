// V2 checkpoints: an index, followed by its data.
#include "support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  status_free(trial_run(exercise_bundle, (Span){data, size}, NULL));
  return 0;
}
