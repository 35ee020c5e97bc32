// The rules that optimize_graph() applies, a file for each.
#ifndef THAW_RUNTIME_REWRITE_RULES_H
#define THAW_RUNTIME_REWRITE_RULES_H

#include "runtime/rewrite/rewriter.h"

Rule drop_needless_work; // needless.c
Rule keep_channels_last; // channels_last.c
Rule recognize_formula;  // formulas.c
Rule absorb_operands;    // operands.c
Rule absorb_finish;      // finishes.c
Rule join_chain;         // chains.c

// loops.c. It does the bodies too, and must come first: it needs their captures as they were built.
MUST_USE Status hoist_from_loops(Graph *graph);

MUST_USE Status drop_unused_values(Graph *graph); // unused.c. It does the bodies too.

MUST_USE Status cut_batches(Graph *graph); // batches.c

#endif
