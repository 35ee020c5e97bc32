// The state in a TensorFlow graph, and where a checkpoint keeps it.
#ifndef THAW_TENSORFLOW_SLOTS_H
#define THAW_TENSORFLOW_SLOTS_H

#include "graph/source.h"
#include "tensorflow/container.h"

typedef enum {
  TRAINABLE_UNSTATED,
  TRAINABLE_NO,
  TRAINABLE_YES,      // By a flag that is on unless someone turned it off.
  TRAINABLE_UNLISTED, // It has that flag, but the model has frozen it.
  TRAINABLE_LISTED,   // The model lists it among its `trainable_variables`.
} Trainable;

// Texts are NULL where the file does not say.
typedef struct {
  const char *name;
  Tensor description;
  bool is_table;             // It holds a table's keys or its values.
  const char *shared_name;   // Slots that have the same one hold the same variable.
  VECTOR(const char *) keys; // The first gives the value and the name. A writer fills them all.
  const char *slice;         // For a part, the full shape and its slice: "13 4 5,4:0,4".
  const char *python_name;
  Trainable trainable;
  int64_t listed_at; // With TRAINABLE_LISTED, its index in that list.
  int64_t object;    // Its index in the SavedModel's object graph, or 0.
} Slot;

typedef struct {
  Arena *arena;
  VECTOR(Slot) all;
  Map names;
} Slots;

// `objects` is the checkpoint's object graph, or empty. The slots live in `slots->arena`, and also
// borrow from the source and the container.
MUST_USE Status tensorflow_find_slots(const Container *container, const Source *source,
                                      Span objects, Slots *slots);

bool node_is_variable(const Node *node);

// A slot of a node of the main graph, or NULL.
Slot *slots_find(const Slots *slots, const Node *node, const char *suffix);

// Follows the graph's restoring nodes to the slots that they fill, and notes their keys.
MUST_USE Status slots_trace_restores(const Container *container, const Source *source,
                                     Slots *slots);

#endif
