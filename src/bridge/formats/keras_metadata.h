// What a SavedModel from Keras 2 records of its layers, for R/tensorflow-keras.R.
#ifndef THAW_BRIDGE_FORMATS_KERAS_METADATA_H
#define THAW_BRIDGE_FORMATS_KERAS_METADATA_H

#include "bridge/scope.h"
#include "tensorflow/objects.h"

// Sets an element of `list` to columns for the Keras objects: the `id` of each, the slots of its
// own `weights` by their names, and its `metadata`, which is empty since TensorFlow 2.5.
void keras_objects_to_r(const SavedObjects *objects, SEXP list, R_xlen_t index);

#endif
