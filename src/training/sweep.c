#include "training/sweep.h"

#include "base/host.h"
#include "ops/state/state.h"
#include "training/shortcuts.h"
#include "training/tape.h"

// In the units of host_check_interrupt().
enum { WORK_PER_NODE = 1000 };

bool sweep_begin(Builder *b, Graph *graph, const Relevance *relevance, Sweep *sweep) {
  if (!builder_ok(b)) return false;
  *sweep = (Sweep){.builder = b, .graph = graph, .relevance = relevance};
  sweep->node_count = graph->nodes.count;
  sweep->value_sums = BUILDER_NEW(b, Gradient **, graph->nodes.count);
  sweep->variable_sums = BUILDER_NEW(b, Gradient *, relevance_varied(relevance)->variable_count);
  for (int64_t id = 0; id < graph->nodes.count && builder_ok(b); id++) {
    sweep->value_sums[id] = BUILDER_NEW(b, Gradient *, graph->nodes.items[id]->output_count);
  }
  return builder_ok(b);
}

void sweep_collect(Sweep *sweep, Value value, Gradient *sum) {
  if (is_relevant(sweep->relevance, value)) sweep->value_sums[value.node->id][value.index] = sum;
}

Gradient *sweep_sum(Sweep *sweep, Value value) {
  if (!is_relevant(sweep->relevance, value)) return NULL;
  // All reads of a variable share its sum, which can therefore stay sparse.
  const int32_t index = relevance_variable_index(sweep->relevance, value_variable(value));
  if (index != NOT_FOUND) return sweep->variable_sums[index];
  Gradient **sum = &sweep->value_sums[value.node->id][value.index];
  if (*sum == NULL) {
    *sum = BUILDER_NEW(sweep->builder, Gradient, 1);
    if (*sum != NULL) (*sum)->of = value;
  }
  return *sum;
}

void sweep_seed(Sweep *sweep, Value value, Value seed) {
  Gradient *sum = sweep_sum(sweep, value);
  if (sum != NULL) gradient_add(sweep->builder, sum, seed);
}

// NULL if all of them are zero.
static const Value *output_gradients(Sweep *sweep, Node *node) {
  Value *gradients = NULL;
  for (int32_t i = 0; i < node->output_count; i++) {
    Gradient *sum =
        is_relevant(sweep->relevance, (Value){node, i}) ? sweep->value_sums[node->id][i] : NULL;
    if (sum == NULL || gradient_is_zero(sum)) continue;
    if (gradients == NULL) gradients = BUILDER_NEW(sweep->builder, Value, node->output_count);
    if (gradients != NULL) gradients[i] = gradient_dense(sweep->builder, sum);
  }
  return gradients;
}

// A rule that needs a rank which only the run will tell is applied during the run instead.
static void apply_or_defer(GradientRule *rule, const Backward *r) {
  Builder *b = r->builder;
  const int32_t count = r->node->input_count;
  Gradient *before = BUILDER_NEW(b, Gradient, count);
  if (before == NULL) return;
  for (int32_t i = 0; i < count; i++) {
    if (wants(r, i)) before[i] = *r->sums[i];
  }
  rule(r);
  if (!b->lacks_facts || r->node->body_count > 0) return;
  status_free(builder_take_status(b));
  for (int32_t i = 0; i < count; i++) {
    if (wants(r, i)) *r->sums[i] = before[i];
  }
  defer_rule(r);
}

static void visit(Sweep *sweep, Node *node) {
  Builder *b = sweep->builder;
  const Value *gradients = output_gradients(sweep, node);
  Gradient **sums = gradients != NULL ? BUILDER_NEW(b, Gradient *, node->input_count) : NULL;
  if (sums == NULL) return;
  for (int32_t i = 0; i < node->input_count; i++) sums[i] = sweep_sum(sweep, node->inputs[i]);
  const Backward r = {b, sweep, node, node->inputs, gradients, sums};
  GradientRule *rule = find_gradient_rule(node->op);
  if (builder_ok(b) && !take_shortcut(&r))
    apply_or_defer(rule != NULL ? rule : refuse_gradient, &r);
}

void sweep_run(Sweep *sweep) {
  Builder *b = sweep->builder;
  const Node *origin = b->origin;
  for (int64_t id = sweep->node_count - 1; id >= 0 && builder_ok(b); id--) {
    Node *node = sweep->graph->nodes.items[id];
    if (node->input_count == 0) continue;
    b->origin = node;
    visit(sweep, node);
    b->status = status_in_node(b->status, node);
    builder_check(b, host_check_interrupt(WORK_PER_NODE));
  }
  b->origin = origin;
  if (sweep->empty_tape.node != NULL && builder_ok(b)) move_to_front(sweep->empty_tape.node);
}
