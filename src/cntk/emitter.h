// Makes the source nodes of a network's vertices, in the main graph or in a loop's step.
#ifndef THAW_CNTK_EMITTER_H
#define THAW_CNTK_EMITTER_H

#include "cntk/network.h"
#include "cntk/nodes.h"

typedef struct {
  const Network *network;
  Graph *graph;
  Node **nodes; // By vertex.
  Node *steps;  // In a loop's step, the mark that all sequences share. Otherwise NULL.
} Emitter;

// A node named `uid` and `suffix`, with a copy of `params`.
typedef struct {
  const char *uid, *suffix;
  const Translator *translator;
  const void *params;
  size_t params_size;
  const Value *inputs; // NULL to fill them in later.
  int32_t input_count;
} SourceSpec;

MUST_USE Status emit_node(const Emitter *emitter, const SourceSpec *spec, Node **node);

// For a primitive, a user call or its output. Inputs are filled in once all nodes are there.
MUST_USE Status emit_function(const Emitter *emitter, const Vertex *vertex);
MUST_USE Status wire_function(const Emitter *emitter, const Vertex *vertex);

// A primitive's node for another `output`, with inputs for its operands and room for `extra` more.
MUST_USE Status emit_primitive(const Emitter *emitter, const Vertex *vertex, int32_t output,
                               int32_t extra, Node **node);
void wire_operands(const Emitter *emitter, const Vertex *vertex, Node *node);

Value vertex_value(const Emitter *emitter, const Vertex *vertex);
// Its steps, or its value if it is no sequence.
Value vertex_steps(const Emitter *emitter, const Vertex *vertex);
OperandFacts vertex_facts(const Vertex *vertex);

#endif
