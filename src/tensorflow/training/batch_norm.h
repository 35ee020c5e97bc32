// Lets a run's mode decide, layer by layer, whether batch normalization trains.
//
// A file has one training form for all its layers. So each node there that measures the batch is
// given a form that reads the moving average instead, for the runs that do not move that.
#ifndef THAW_TENSORFLOW_TRAINING_BATCH_NORM_H
#define THAW_TENSORFLOW_TRAINING_BATCH_NORM_H

#include "tensorflow/normalizations.h"

// It also lists the main graph's `updates`.
MUST_USE Status prepare_batch_norm(Source *source, const FlatGraph *graph,
                                   const Normalizations *found);

#endif
