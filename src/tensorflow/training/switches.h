// Finds the bool inputs that put a graph in its training form, and has them follow the run's mode.
// One is known by what its branches hold: random numbers, or the moments of a batch.
#ifndef THAW_TENSORFLOW_TRAINING_SWITCHES_H
#define THAW_TENSORFLOW_TRAINING_SWITCHES_H

#include "tensorflow/normalizations.h"

bool may_be_switch(const Node *node);

// A switch that is fed keeps what it is given.
MUST_USE Status prepare_switches(Source *source, const FlatGraph *graph,
                                 const Normalizations *found);

#endif
