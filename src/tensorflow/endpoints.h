// The inputs and outputs of a graph, where the file does not list them or leaves their order open.
#ifndef THAW_TENSORFLOW_ENDPOINTS_H
#define THAW_TENSORFLOW_ENDPOINTS_H

#include "lowering/reachable.h"
#include "lowering/shape_inference.h"
#include "tensorflow/container.h"

// The nodes that nothing uses, bar those that train, save, initialize or log.
MUST_USE Status tensorflow_likely_outputs(const Graph *graph, Arena *arena, NodeList *outputs);

// The placeholders of a signature's call in the order in which Keras takes them. None, if the
// model is not from Keras or does not show the order.
MUST_USE Status tensorflow_keras_inputs(const Container *container, const Node *call, Arena *arena,
                                        NodeList *inputs);

#endif
