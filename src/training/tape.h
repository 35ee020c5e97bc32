// What a branch or a loop's step leaves behind for its gradient: a stack with a record of values
// for each time that it ran. A tape is a list, so an outer loop can record an inner one's.
#ifndef THAW_TRAINING_TAPE_H
#define THAW_TRAINING_TAPE_H

#include "ops/core/builder.h"

typedef struct {
  const Value *values; // Of one body.
  int32_t count;
} TapeRecord;

// A tape with no records, at the end of that graph.
Value empty_tape(Builder *b, Graph *graph);
// Renumbers the nodes of its graph, so that a node with no inputs comes first.
void move_to_front(Node *node);

// These two change a node that is already built, and give its new last output, the tape. The first
// takes a record for each branch. The second takes an empty tape, which must end up before the
// loop.
Value tape_branches(Builder *b, Node *node, const TapeRecord *records);
Value tape_loop(Builder *b, Node *node, TapeRecord record, Value empty);

// Gives the tape without its last record, and the values that were in that.
Value op_tape_pop(Builder *b, Value tape, TapeRecord record, Value *values);

#endif
