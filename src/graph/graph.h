// Graphs of one node type, at two levels. Source nodes carry a framework's op names and attributes,
// in any order. Core nodes carry an Op and its parameters, in the order that they run.
#ifndef THAW_GRAPH_GRAPH_H
#define THAW_GRAPH_GRAPH_H

#include "base/map.h"
#include "base/vector.h"
#include "graph/attr.h"

typedef struct Module Module;
typedef struct Graph Graph;
typedef struct Node Node;
typedef struct Op Op;                 // ops/core/op.h
typedef struct Translator Translator; // lowering/translator.h

// One output of a node.
typedef struct {
  Node *node;
  int32_t index;
} Value;

struct Node {
  Graph *graph;
  int32_t id;                 // Its index in the graph.
  const char *name, *op_name; // A core node has those of the source node that it came from.
  Value *inputs;
  int32_t input_count;
  // What is known of each output; a constant's has data. In a source node it may be NULL.
  Tensor *outputs;
  int32_t output_count;
  Graph **bodies;
  int32_t body_count;
  const void *params; // Its type belongs to the op or the translator.
  size_t params_size;

  // Source nodes only.
  const Translator *translator; // NULL for an op that thaw does not know.
  const Attr *attrs;
  int32_t attr_count;
  Node **controls; // Nodes that run before this one.
  int32_t control_count;
  // Lowered in this node's place, with its own inputs. Its `controls` are the nodes that it
  // bypasses, and a run that feeds one of those uses this node after all.
  Node *replacement;
  bool restates; // It is a replacement whose result needs only what the replaced node's does.
  // Unless it is replaced, these are lowered in its place in the modes that train, and in those
  // that take gradients. They have inputs of their own, and may be NULL.
  Node *in_training, *in_gradients;

  // Core nodes only.
  const Op *op;
  bool has_effects, varies; // As the op's flags, or those of a node in its bodies.
};

// A write to a statistic that a run must add if it trains, as TensorFlow 1's "update ops" are.
typedef struct {
  Node *write;
  const Node *measure; // The write happens in the runs that need this node.
  const Node *statistic;
} StatisticUpdate;

struct Graph {
  Module *module;
  const char *name; // A function's; otherwise empty.
  VECTOR(Node *) nodes;
  VECTOR(Node *) parameters;
  VECTOR(Value) results;

  // Source graphs only.
  Map node_names;
  VECTOR(Node *) targets; // Nodes that a call runs though no result needs them.
  VECTOR(Value) exposed;  // Empty, or the results and then some inner values (inner_values.h).
  VECTOR(StatisticUpdate) updates;
  bool has_cycles; // Some nodes have a value only inside a loop, as in TensorFlow 1.
  bool is_built;   // It comes from the graph builder, and not from a file.

  // Core graphs only. A body's last parameters stand for these values of its parent.
  Graph *parent;
  VECTOR(Value) captures;
  Map captured;
};

// Owns some graphs, and all that their nodes point to. A zeroed Module is empty and ready.
struct Module {
  Arena arena;
  VECTOR(Graph *) graphs;
  Map function_names;
  VECTOR(Buffer *) buffers;
  int64_t node_count;
};

void module_free(Module *module);

// The module holds a reference to the tensor's elements from now on.
MUST_USE Status module_keep_tensor(Module *module, const Tensor *tensor);

// With a name, which is copied, the graph is a function that can be found by it.
MUST_USE Status module_add_graph(Module *module, const char *name, Graph **graph);
Graph *module_find_function(const Module *module, const char *name);

// A node with no name and room for its inputs.
MUST_USE Status graph_add_node(Graph *graph, int32_t input_count, Node **node);
// A source node that can be found by its name. Both texts are copied.
MUST_USE Status graph_add_named_node(Graph *graph, const char *name, const char *op_name,
                                     int32_t input_count, Node **node);
Node *graph_find_node(const Graph *graph, Span name);
// Finds "node" or "node:1". The result's node is NULL if there is none.
Value graph_find_value(const Graph *graph, Span name);

// Both make a node that can be lowered in a source node's place, with its name and room for inputs.
// Another form keeps the node's `controls`. A replacement starts with none.
MUST_USE Status node_new_replacement(const Node *node, const Translator *translator,
                                     int32_t input_count, Node **replacement);
MUST_USE Status node_new_form(const Node *node, const Translator *translator, int32_t input_count,
                              Node **form);

// Whether the node's op is one of `ops`, which are separated by spaces.
bool node_has_op(const Node *node, const char *ops);

// These give NULL for what the node does not have.
const Attr *node_find_attr(const Node *node, const char *name);
const Attr *node_single_attr(const Node *node, const char *name, AttrKind kind);
const Graph *node_function(const Node *node, const char *name); // The one that an attribute names.

static inline bool value_equal(Value a, Value b) {
  return a.node == b.node && a.index == b.index;
}

#endif
