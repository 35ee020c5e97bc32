// The rules that optimize_graph() applies, a file for each.
#ifndef THAW_RUNTIME_REWRITE_RULES_H
#define THAW_RUNTIME_REWRITE_RULES_H

#include "runtime/rewrite/rewriter.h"

RewriteRule drop_needless_work;  // needless.c
RewriteRule keep_channels_last;  // channels_last.c
RewriteRule recognize_formula;   // formulas.c
RewriteRule absorb_operands;     // operands.c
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

// loops.c. It does the bodies too, and must come first: it needs their captures as they were built.
MUST_USE Status hoist_from_loops(Graph *graph);

MUST_USE Status drop_unused_values(Graph *graph); // unused.c. It does the bodies too.

MUST_USE Status cut_batches(Graph *graph); // batches.c

#endif
