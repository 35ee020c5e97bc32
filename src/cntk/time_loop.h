// A loop over the steps of a batch of sequences.
#ifndef THAW_CNTK_TIME_LOOP_H
#define THAW_CNTK_TIME_LOOP_H

#include "cntk/operators.h"

// Inside the loop, everything is a sequence of one step: (batch, 1, ...).
typedef struct {
  Direction direction;
  Value steps;
  const Value *sequences;
  int32_t sequence_count;
  // A state goes back to its initial value wherever a step is not there. So a backward loop starts
  // afresh at each sequence's own end, and nothing grows without bound after a forward one's.
  const Value *initial;
  int32_t state_count;
  const Tensor *outputs; // Descriptions of one step of each.
  int32_t output_count;
  // Takes the step's mark, a step of each sequence and the states. Gives the states and the
  // outputs.
  Body step;
} TimeLoop;

// Gives the whole sequence of each output.
void run_time_loop(Builder *b, const TimeLoop *loop, Value *outputs);

#endif
