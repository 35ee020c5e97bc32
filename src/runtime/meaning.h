// What the last operators of a core graph show of its values: whether they are probabilities,
// logits or plain values.
#ifndef THAW_RUNTIME_MEANING_H
#define THAW_RUNTIME_MEANING_H

#include "graph/graph.h"

typedef enum {
  MEANING_UNKNOWN,
  MEANING_PROBABILITIES,
  MEANING_BINARY_PROBABILITIES,
  MEANING_LOGITS,
  MEANING_LINEAR, // A matmul or a convolution with no activation after it.
  MEANING_VALUES,
} Meaning;

// Fills in a meaning for each node, by its id.
void derive_meanings(const Graph *graph, Meaning *meanings);

#endif
