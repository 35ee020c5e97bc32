// Runs a task's steps on batches, which it takes from blocks of rows.
#ifndef THAW_TRAINING_TRAINER_H
#define THAW_TRAINING_TRAINER_H

#include "runtime/compile.h"
#include "training/step.h"

// All of the data's rows, or only those of a few batches. Objective says what the columns are.
typedef struct {
  Tensor *columns;
  int32_t column_count;
} RowBlock;

// Zero it, and fill in the first four fields. What they point to lives in `arena`, or outlives it.
typedef struct {
  Task task;
  int64_t batch_size;
  bool fills_batches; // The model takes no other size, so a short batch repeats its rows.
  double size_power;  // In the total, a batch's loss is weighted by this power of its size.

  Arena arena;
  RowBlock layout; // The first block's scalars, and its other columns without a number of rows.
  struct {
    Plan *plan;
    int64_t row_count;
  } steps[2]; // For a whole batch, and for the latest short one.
} Trainer;

void trainer_release(Trainer *trainer);

// Takes the block's `rows`, which count from 0, a batch at a time. A block must be like the first
// in all but its number of rows. `totals` is as long as a step's result, and each batch adds its
// weighted loss and then the metrics' sums. Training stops as soon as the loss is not finite.
MUST_USE Status trainer_run(Trainer *trainer, const RowBlock *block, const int32_t *rows,
                            int64_t row_count, double *totals);

#endif
