// Finds trees of nodes: source nodes by their framework's op names, core nodes by their Op's.
//
// A pattern is written as in "Add|BiasAdd(MatMul(., Const), Const)". `.` is any one input, `...` is
// any number of them (at most once for each op), `|` separates names of which any will do, and a
// name without brackets takes any inputs. Matching never backtracks.
#ifndef THAW_GRAPH_PATTERN_H
#define THAW_GRAPH_PATTERN_H

#include "graph/graph.h"

typedef enum { TERM_OP, TERM_ONE, TERM_MANY } TermKind;

typedef struct {
  TermKind kind;
  Span names;
  int32_t input_count; // The terms in its brackets, or UNKNOWN if it has no brackets.
  int32_t end;         // The first term that is not inside it.
} Term;

// Terms are numbered in the order written, so the root is term 0.
typedef struct {
  Term terms[MAX_PATTERN_TERMS];
  int32_t term_count, op_count;
} Pattern;

// The pattern borrows the text.
MUST_USE Status pattern_parse(const char *text, Pattern *pattern);

// What one term matched.
typedef struct {
  const Value *inputs; // Among those of the node around it: one, or `count` for `...`.
  int32_t count;
  Value value; // For an op: the output of the node that has it, past any Identity.
} Capture;

typedef struct {
  Capture captures[MAX_PATTERN_TERMS];
} Match;

bool node_is_identity(const Node *node);

// For each node of a source graph, by id: the node itself or, if it `passes_on` its first input,
// the value's origin. An origin that lies behind one of `cuts` has no node, so no op matches it.
MUST_USE Status pattern_trace(const Graph *graph, bool (*passes_on)(const Node *node),
                              const Value *cuts, int32_t cut_count, Arena *arena, Value **origins);

bool pattern_can_start_at(const Pattern *pattern, const Node *root);

// With `origins`, which may be NULL, the nodes that pass a value on are looked through.
bool pattern_match(const Pattern *pattern, Node *root, const Value *origins, Match *match);

#endif
