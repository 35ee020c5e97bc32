// A source as one graph, for the searches that tell what its constants and variables are for.
//
// Each call, branch and loop has its function expanded in place. The nodes that only hand a value
// on are left out of the edges, so an operand is the node that made it, in whichever function.
#ifndef THAW_TENSORFLOW_FLAT_GRAPH_H
#define THAW_TENSORFLOW_FLAT_GRAPH_H

#include "lowering/lower.h"

typedef struct FlatNode FlatNode;

typedef struct {
  FlatNode *node;
  int32_t index; // Of an output; or, in a list of users, of the operand that it is.
} FlatValue;

// The main graph, or a function for one call.
typedef struct {
  const Graph *graph;
  FlatNode *caller; // NULL for the main graph.
  FlatNode *nodes;  // By id.
} Expansion;

struct FlatNode {
  Node *source;
  const Expansion *owner;
  Expansion *callees; // An If's are its false and its true branch. A While's is its step.
  int32_t callee_count;
  int32_t index; // Among the nodes that are reached.
  bool is_fed, is_reached;
  // Those of a branch or a loop are its functions' results. Those of a value that a loop changes
  // are its first value and its next.
  FlatValue *operands;
  int32_t operand_count;
  VECTOR(FlatValue) users;
};

typedef struct {
  Arena *arena;
  Expansion main;
  VECTOR(FlatNode *) nodes; // Those that are reached, in the file's order.
} FlatGraph;

// Set the graph's `arena`, and zero the rest. It reaches what a prediction for the request needs.
// With NULL it reaches every node, and the training forms of calls too.
MUST_USE Status flat_graph_build(const Source *source, const Request *request, FlatGraph *graph);

// The node that made a value of an expansion.
FlatValue flat_origin(const Expansion *owner, Value value);

// As node_has_op(). A node that is fed or was replaced has no op.
bool flat_has_op(const FlatNode *node, const char *ops);

bool flat_is_variable(const FlatNode *node);

// The values that branches may give for this one. Any other value has none.
int32_t flat_choice_count(FlatValue value);
FlatValue flat_choice(FlatValue value, int32_t choice);

// The value before any casts, reshapes and reads of a variable.
FlatValue flat_before_views(FlatValue value);
bool flat_is_view(const FlatNode *node);

// The node of the main graph that is, or leads to, this one.
Node *flat_outermost(const FlatNode *node);

// The value of a Const node, or else NULL.
const Literal *constant_literal(const Node *node);
const Literal *flat_literal(const FlatNode *node);

#endif
