// The backward pass over one graph: applies each node's gradient rule, from the last to the first.
#ifndef THAW_TRAINING_SWEEP_H
#define THAW_TRAINING_SWEEP_H

#include "training/gradient.h"
#include "training/relevance.h"

typedef struct {
  Builder *builder; // Its graph is the one that is walked, or a new body inside that.
  Graph *graph;
  const Relevance *relevance;
  int64_t node_count;
  Gradient ***value_sums;   // By node and output. Several values may share one.
  Gradient **variable_sums; // By index among the varied ones. The caller fills in those it reads.
  Value empty_tape;         // Made when a loop first needs it.
} Sweep;

// False if the builder fails.
bool sweep_begin(Builder *b, Graph *graph, const Relevance *relevance, Sweep *sweep);

// Makes `sum` collect a value's gradient, if it is relevant.
void sweep_collect(Sweep *sweep, Value value, Gradient *sum);
// NULL for a value that is not relevant.
Gradient *sweep_sum(Sweep *sweep, Value value);
// Does nothing for a value that is not relevant.
void sweep_seed(Sweep *sweep, Value value, Value seed);

// Afterwards the graph's nodes may have other ids.
void sweep_run(Sweep *sweep);

#endif
