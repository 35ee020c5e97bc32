// TensorFlow's files in protobuf's text format, through to a run.
#include "support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  status_free(trial_run(exercise_tensorflow, (Span){data, size}, NULL));
  return 0;
}
