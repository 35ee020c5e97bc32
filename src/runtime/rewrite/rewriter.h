// One pass over a core graph, which offers each value to a rule and drops what is no longer used.
#ifndef THAW_RUNTIME_REWRITE_REWRITER_H
#define THAW_RUNTIME_REWRITE_REWRITER_H

#include "ops/math/elementwise.h"

typedef struct NodeFacts NodeFacts;

typedef struct {
  Builder *builder; // What it builds takes the place of the node in hand.
  Arena *scratch;
  VECTOR(NodeFacts) facts; // By node.
  int64_t original_count;  // The nodes after these are those that the rule has built.
  void *state;             // The rule's own.
} Rewriter;

// Gives a value of the same dtype and shape to use instead; or the value itself. The node's inputs
// have had their turn. A rule sees only plain nodes: with one float32 output that is not empty, no
// effects, and all shapes known.
typedef Value RewriteRule(Rewriter *r, Value value);

// It leaves the bodies alone.
MUST_USE Status rewrite_graph(Graph *graph, RewriteRule *rule, void *state);

// How often the outputs of its node are used.
int64_t use_count(const Rewriter *r, Value value);

// Whether its shape rule has seen all that it needs.
bool has_known_inputs(const Node *node);

// Whether the value comes from a plain node of that op.
bool made_by(Value value, const Op *op);

// Whether the value's node can be fused into `user`: nothing else needs it, and it would not be
// computed more often.
bool can_absorb(const Rewriter *r, Value user, Value value);

// Whether it is constant-folded: it depends only on constants and variables.
bool is_folded(const Rewriter *r, Value value);

bool is_unary(Value value, UnaryKind kind);
bool is_binary(Value value, BinaryKind kind);
bool is_reshape(Value value);

static inline Value operand(Value value, int32_t index) {
  return value.node->inputs[index];
}

// Whether it is a float32 constant whose elements are all one number, which it then gives.
bool is_number(Value value, float *number);

// The value that it is a view of, through any reshapes.
Value before_reshapes(Value value);

// Whether broadcasting `part` to `whole` only repeats its elements, end to end.
bool spans_last_axes(const Shape *part, const Shape *whole);

// Where the value starts on the last axis of its node's first input; or UNKNOWN, if it is anything
// but some of those columns.
int64_t first_column(Value value);

// The tensor whose slices the list holds, or a value with no node.
Value unstacked_tensor(Value list);

// Emits a node of the same op and name as the value's, with other params and inputs.
Value emit_variant(Builder *b, Value value, const void *params, const Value *inputs, int32_t count);

#endif
