// A TensorFlow graph and its functions as source nodes.
#ifndef THAW_TENSORFLOW_IMPORT_H
#define THAW_TENSORFLOW_IMPORT_H

#include "graph/source.h"
#include "proto/tensor_proto.h"
#include "tensorflow/container.h"

// Fills an empty source, which borrows nothing from the container. No slot is bound yet.
MUST_USE Status tensorflow_import(const Container *container, ByteOrder order, Source *source);

#endif
