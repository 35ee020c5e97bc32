// A model as its file or its builder states it: a main graph, functions, and the variables that
// its nodes are bound to.
#ifndef THAW_GRAPH_SOURCE_H
#define THAW_GRAPH_SOURCE_H

#include "graph/graph.h"
#include "variables/variable.h"

typedef struct {
  const char *slot;
  Variable *variable;
  // For a constant whose weight was transposed on import: axis `i` of the file's tensor is axis
  // `file_axes[i]` of the variable. Otherwise NULL. Binding the slot again keeps it.
  const int32_t *file_axes;
  int32_t file_rank;
} Binding;

// Zero it, then add the main graph.
typedef struct {
  Module module;
  Graph *main;
  VECTOR(Binding) bindings;
  Map slots;
  bool has_training_form; // Something in it follows the mode of a run.
} Source;

void source_free(Source *source);

// A slot is named after its node, led by "function/" if the node is in one. A node that needs
// several adds a `suffix` for each. NULL when memory runs out.
const char *slot_name(Arena *arena, const Node *node, const char *suffix);

// Adds or replaces a binding, and retains the variable.
MUST_USE Status source_bind(Source *source, const char *slot, Variable *variable);
const Binding *source_find_binding(const Source *source, const char *slot);

#endif
