// The functions that a TensorFlow 2 SavedModel's root object has as methods, such as `__call__`.
#ifndef THAW_TENSORFLOW_SAVED_FUNCTIONS_H
#define THAW_TENSORFLOW_SAVED_FUNCTIONS_H

#include "tensorflow/arguments.h"

// One trace of a method. Its definition takes the caller's arguments, and then the captures.
typedef struct {
  const char *method;
  const Tf__FunctionDef *definition;
  const Tf__StructuredValue__Dict *named_results; // NULL unless it returns a dictionary.
  Value *captures;                                // Of the main graph.
  size_t capture_count;
  Options options;
} SavedFunction;

typedef VECTOR(SavedFunction) SavedFunctions;

// Each method's traces are in the order in which TensorFlow tries them. One that captures what the
// main graph does not have is left out. The results live in the objects' arena.
MUST_USE Status tensorflow_saved_functions(const Container *container, const SavedObjects *objects,
                                           SavedFunctions *functions);

#endif
