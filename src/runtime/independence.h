// Which outputs of a request have independent rows, so that a batch may be split, padded or thinned
// without changing them. It is derived op by op, and what cannot be shown counts as mixed. A check
// that a graph makes, such as an assertion, may fail a run but is no part of any answer.
#ifndef THAW_RUNTIME_INDEPENDENCE_H
#define THAW_RUNTIME_INDEPENDENCE_H

#include "graph/graph.h"

typedef enum {
  VERDICT_MIXED,
  VERDICT_CONSTANT, // It depends on no batched input, nor on their number of rows.
  // Its first axis is the batch. Each row is one function of the same row of the batched inputs.
  VERDICT_INDEPENDENT,
} Verdict;

typedef struct {
  Verdict verdict;
  const Node *cause; // Of VERDICT_MIXED.
  Tensor type;       // Its description, which may tell more than the graph does.
} OutputRows;

typedef struct {
  OutputRows *outputs; // The caller's, with room for each of the graph's results.
  bool writes_state;
  int64_t row_bytes; // The most that one row takes in any value on the way.
} Independence;

// `graph` is a core graph that has not been rewritten. `is_batched` marks the parameters whose
// first axis is the batch: of one size for all, which is UNKNOWN unless the graph is built for one.
MUST_USE Status derive_independence(const Graph *graph, const bool *is_batched,
                                    Independence *found);

#endif
