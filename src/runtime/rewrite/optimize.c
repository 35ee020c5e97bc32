#include "runtime/rewrite/optimize.h"

#include "runtime/rewrite/rules.h"

// Each pass leaves the next one less to look through.
static RewriteRule *const PASSES[] = {
    drop_needless_work,  write_in_order, keep_channels_last, recognize_formula,
    absorb_operands,     fuse_attention, recognize_dilation, multiply_blocks,
    convolve_forwards,   sum_columns,    absorb_borders,     fuse_epilogue,
    skip_dropped_pixels, fuse_prologue,  fuse_separable,     fuse_elementwise,
};

static Status apply_rules(Graph *graph) {
  for (size_t i = 0; i < COUNT_OF(PASSES); i++) TRY(rewrite_graph(graph, PASSES[i], NULL));
  TRY(cut_batches(graph));
  TRY(rewrite_graph(graph, sum_columns, NULL)); // For the slices that have one example.
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph->nodes.items[id];
    for (int32_t i = 0; i < node->body_count; i++) TRY(apply_rules(node->bodies[i]));
  }
  return OK;
}

Status optimize_graph(Graph *graph) {
  TRY(drop_unused_values(graph));
  TRY(rewrite_loops(graph));
  TRY(drop_unused_values(graph));
  return apply_rules(graph);
}
