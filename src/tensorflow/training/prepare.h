// Readies a source for training: finds what its file says of that, and ties it to a run's mode.
#ifndef THAW_TENSORFLOW_TRAINING_PREPARE_H
#define THAW_TENSORFLOW_TRAINING_PREPARE_H

#include "tensorflow/objects.h"

// It holds for the runs that need `anchor`, a node of the main graph; or, without one, for all.
typedef struct {
  const char *text;
  const Node *anchor;
} TrainingNote;

typedef VECTOR(TrainingNote) TrainingNotes;

// A call of the main graph whose `in_training` has a trace as its body.
typedef struct {
  const Node *call;
  const int32_t *results; // For each of the call's own, the trace's.
  int64_t result_count;
} SwappedCall;

typedef struct {
  VECTOR(SwappedCall) calls;
  TrainingNotes loss_terms;  // The names of nodes whose results are added to the loss.
  TrainingNotes untrainable; // Sentences on what cannot be honoured.
  bool swaps_functions;      // Training runs other functions than predicting does.
} TrainingFacts;

// `facts` must be zeroed, and live in the objects' arena.
MUST_USE Status prepare_training(const Container *container, const SavedObjects *objects,
                                 Source *source, TrainingFacts *facts);

// The same for a graph that was built in R, which may have a switch of its own.
MUST_USE Status prepare_built_graph(Arena *scratch, Source *source);

#endif
