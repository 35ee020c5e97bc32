// Honours the gradients that a file gives some of its nodes, with `tf.custom_gradient` or by
// overriding an op's. Where the file lacks the function, taking that gradient is an error.
#ifndef THAW_TENSORFLOW_TRAINING_CUSTOM_GRADIENTS_H
#define THAW_TENSORFLOW_TRAINING_CUSTOM_GRADIENTS_H

#include "tensorflow/objects.h"

MUST_USE Status prepare_custom_gradients(const Container *container, const SavedObjects *objects,
                                         Source *source);

#endif
