// The translation of one source node whose inputs are lowered.
#ifndef THAW_LOWERING_NODE_H
#define THAW_LOWERING_NODE_H

#include "lowering/lower.h"

typedef struct {
  Value *outputs;
  int64_t output_count;
  Value failure; // If it has a node, the translation failed, and it stands for any other output.
} Lowered;

// It may change `inputs`. Only a fatal error is left in the builder.
Lowered lower_node(Builder *b, Lowering *lowering, const Node *node, Value *inputs, Arena *scratch);

// For a translator: adds the outputs that another node has for these inputs, which it may change.
void translate_as(Translation *t, const Node *node, Value *inputs);

// The value of a reference variable; any other value itself.
Value dereference(Builder *b, Value value);
// What is known of that, without building it. Any elements are borrowed.
Tensor dereferenced_type(Value value);

#endif
