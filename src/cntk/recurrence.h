// The source node that runs one of a network's loops.
#ifndef THAW_CNTK_RECURRENCE_H
#define THAW_CNTK_RECURRENCE_H

#include "cntk/nodes.h"

typedef struct {
  int64_t offset;
  int32_t result; // The one that it delays.
} Delay;

// The node's one body is a step. Its parameters are the step's mark, the operands from outside the
// loop, and what each delay gives. Its results are a step of each of the node's outputs.
//
// A state's shape cannot be inferred, since it depends on itself. But a file describes a value in
// every cycle. So `probe` is the same graph, with those values as its last parameters instead.
typedef struct {
  Direction direction;
  const OperandFacts *operands; // Those from outside, and then each delay's initial state.
  int32_t outer_count;
  const Delay *delays;
  int32_t delay_count;
  const Graph *probe;
  const Tensor *described; // A sample of each value that the file describes.
} RecurrenceParams;

// (operands..., steps), with RecurrenceParams
extern const Translator CNTK_RECURRENCE;

#endif
