// The op that runs whole recurrent loops. Only a plan's rewrites make it, so it has no gradient.
#ifndef THAW_OPS_NN_RECURRENCE_H
#define THAW_OPS_NN_RECURRENCE_H

#include "ops/nn/cell.h"

// Its inputs and outputs are those of each cell in turn.
extern const Op OP_RECURRENCE;

enum { MOST_CELLS = 2 };

// The cells do not depend on each other, as the two directions of a layer do not.
typedef struct {
  int32_t count;
  Cell *cells[MOST_CELLS];
} RecurrenceParams;

#endif
