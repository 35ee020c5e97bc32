// Runs a task's steps over rows of its data.
#ifndef THAW_TRAINING_TRAINER_H
#define THAW_TRAINING_TRAINER_H

#include "runtime/compile.h"
#include "training/step.h"

// Zero it, and fill in the first five fields. What they point to lives in `arena`, or outlives it.
typedef struct {
  Task task;
  Tensor *columns;
  int64_t batch_size;
  bool fills_batches; // The model takes no other size, so a short batch repeats its rows.
  double size_power;  // In the total, a batch's loss is weighted by this power of its size.

  Arena arena;
  struct {
    Plan *plan;
    int64_t row_count;
  } steps[2]; // For a whole batch, and for the latest short one.
} Trainer;

void trainer_release(Trainer *trainer);

// Takes the rows, which count from 0, a batch at a time. `totals` has room for a step's results. It
// gets the weighted sum of the batches' losses, and then the metrics' sums. Training stops as soon
// as the loss is not finite.
MUST_USE Status trainer_run(Trainer *trainer, const int32_t *rows, int64_t row_count,
                            double *totals);

#endif
