// Turns a core graph into one that gives the same results, to rounding, in less time.
#ifndef THAW_RUNTIME_REWRITE_OPTIMIZE_H
#define THAW_RUNTIME_REWRITE_OPTIMIZE_H

#include "graph/graph.h"

// It changes the graph and its bodies in place. Afterwards they can only be planned.
MUST_USE Status optimize_graph(Graph *graph);

#endif
