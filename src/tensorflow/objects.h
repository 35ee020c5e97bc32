// The Python objects that a TensorFlow 2 SavedModel records: its layers, lists and functions.
#ifndef THAW_TENSORFLOW_OBJECTS_H
#define THAW_TENSORFLOW_OBJECTS_H

#include "tensorflow/slots.h"

// A function as it was traced for some arguments. It takes their tensors, and then its captures.
typedef Tf__SavedObjectGraph__ConcreteFunction Trace;

typedef struct {
  const Tf__SavedObjectGraph *graph; // NULL if the file has none.
  Arena *arena;
  Map traces;    // Their indices, by name.
  Value *values; // What stands for each object in the main graph, if anything does.
} SavedObjects;

// The result lives in the slots' arena.
MUST_USE Status objects_read(const Container *container, const Graph *main, const Slots *slots,
                             SavedObjects *objects);

// These give NULL for what is not there, and take NULL for an object.
const Tf__SavedObject *objects_at(const SavedObjects *objects, int64_t id);
const Tf__SavedObject *objects_root(const SavedObjects *objects);
const Tf__SavedObject *objects_child(const SavedObjects *objects, const Tf__SavedObject *parent,
                                     const char *name);
const Trace *objects_trace(const SavedObjects *objects, const char *name);
const char *object_first_trace(const Tf__SavedObject *function); // Its name.

// Fills a value for each of the trace's captures, and tells whether the main graph has them all.
bool objects_find_captures(const SavedObjects *objects, const Trace *trace, Value *captures);

#endif
