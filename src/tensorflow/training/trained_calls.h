// Has a SavedModel's signatures run the model's training traces in the modes that train, and gives
// the main graph a node for each term that the file adds to the loss.
#ifndef THAW_TENSORFLOW_TRAINING_TRAINED_CALLS_H
#define THAW_TENSORFLOW_TRAINING_TRAINED_CALLS_H

#include "tensorflow/training/prepare.h"

MUST_USE Status prepare_trained_calls(const SavedObjects *objects, Source *source,
                                      TrainingFacts *facts);

#endif
