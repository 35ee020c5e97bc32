// Pairs the traces that a SavedModel predicts with, with those that were made for `training=True`.
#ifndef THAW_TENSORFLOW_TRAINING_TRACES_H
#define THAW_TENSORFLOW_TRAINING_TRACES_H

#include "tensorflow/objects.h"

// A function, and the values of the main graph that it captures. Those are NULL if one is missing.
typedef struct {
  Graph *function;
  const Value *captures;
  int32_t argument_count; // Its parameters before the captures.
} BoundTrace;

typedef struct {
  const Graph *inference; // The function that a signature may call.
  // These take the same arguments. They give the outputs, and then any terms of the loss.
  BoundTrace training, evaluation;
  const int32_t
      *result_order;       // For each result of `inference`, the one of theirs. NULL if unknown.
  bool is_keras_signature; // `inference` is a Keras model's own signature, with its layers inlined.
  bool is_root;            // It is a method of the object that was saved.
} TracePair;

typedef VECTOR(TracePair) TracePairs;
typedef VECTOR(BoundTrace) BoundTraces;

// These list only the pairs in which training adds something, and the penalties on weights. The
// lists live in the objects' arena.
MUST_USE Status find_trace_pairs(const SavedObjects *objects, const Module *module,
                                 TracePairs *pairs);
MUST_USE Status find_penalties(const SavedObjects *objects, const Module *module,
                               BoundTraces *penalties);

// The value before the Identity nodes that a function's results end in.
Value before_identities(Value value);

#endif
