// The rules that optimize_graph() applies, a file for each.
#ifndef THAW_RUNTIME_REWRITE_RULES_H
#define THAW_RUNTIME_REWRITE_RULES_H

#include "runtime/rewrite/rewriter.h"

RewriteRule drop_needless_work;  // needless.c
RewriteRule write_in_order;      // recurrences.c
RewriteRule keep_channels_last;  // channels_last.c
RewriteRule recognize_formula;   // formulas.c
RewriteRule absorb_operands;     // operands.c
RewriteRule fuse_attention;      // attention.c
RewriteRule recognize_dilation;  // dilations.c
RewriteRule multiply_blocks;     // transposed.c
RewriteRule convolve_forwards;   // input_gradients.c
RewriteRule sum_columns;         // column_sums.c
RewriteRule absorb_borders;      // borders.c
RewriteRule fuse_epilogue;       // epilogues.c
RewriteRule skip_dropped_pixels; // subsampling.c
RewriteRule fuse_prologue;       // prologues.c
RewriteRule fuse_separable;      // separables.c
RewriteRule fuse_elementwise;    // fusion.c

// loops.c. It does the bodies too, and must come before the rules above, which leave the bodies'
// lists of captures out of date.
MUST_USE Status rewrite_loops(Graph *graph);
// Whether the node cannot fail, so that it may run before a loop that takes no step.
bool is_safe_to_hoist(const Node *node);

// recurrences.c. Builds values to use in place of the loop's outputs, or gives NULL.
Value *fuse_recurrence(Builder *b, const Node *loop);

MUST_USE Status drop_unused_values(Graph *graph); // unused.c. It does the bodies too.

MUST_USE Status cut_batches(Graph *graph); // batches.c

#endif
