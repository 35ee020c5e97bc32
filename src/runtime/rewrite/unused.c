// Drops the results of branches and the values of loops that nothing needs, with all that only they
// need. A loop of a training graph also carries what only its loss or its gradient reads.
#include "ops/control/control.h"
#include "ops/core/basic.h"
#include "runtime/rewrite/rules.h"

typedef struct GraphUse GraphUse;

typedef struct {
  bool is_needed;
  bool *outputs;     // Whether each is needed.
  int32_t *indices;  // Of the outputs, once the others are dropped.
  int32_t parameter; // Its index among the graph's, if it is one.
  GraphUse *bodies;
} NodeUse;

struct GraphUse {
  Graph *graph;
  NodeUse *nodes;
  // For a body.
  const GraphUse *outer;
  Node *owner;
  int32_t first_capture;
};

// An index of NOT_FOUND means that the node must run, though no output is needed.
typedef struct {
  const GraphUse *use;
  Value value;
} Need;

typedef struct {
  Arena arena;
  VECTOR(Need) pending;
} Marker;

static Status need(Marker *marker, const GraphUse *use, Value value) {
  return VECTOR_PUSH(&marker->arena, &marker->pending, (Need){use, value});
}

static Status prepare(Marker *marker, GraphUse *use) {
  const Graph *graph = use->graph;
  TRY_ALLOC(use->nodes = ARENA_NEW(&marker->arena, NodeUse, graph->nodes.count));
  for (int32_t i = 0; i < graph->parameters.count; i++) {
    use->nodes[graph->parameters.items[i]->id].parameter = i;
  }
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    Node *node = graph->nodes.items[id];
    NodeUse *own = &use->nodes[id];
    TRY_ALLOC(own->outputs = ARENA_NEW(&marker->arena, bool, node->output_count));
    TRY_ALLOC(own->indices = ARENA_NEW(&marker->arena, int32_t, node->output_count));
    TRY_ALLOC(own->bodies = ARENA_NEW(&marker->arena, GraphUse, node->body_count));
    if (node->has_effects || (node->op == &OP_PARAMETER && use->owner == NULL)) {
      TRY(need(marker, use, (Value){node, NOT_FOUND}));
    }
    for (int32_t i = 0, first = first_capture(node, 0); i < node->body_count; i++) {
      own->bodies[i] = (GraphUse){node->bodies[i], NULL, use, node, first};
      first += (int32_t)node->bodies[i]->captures.count;
      TRY(prepare(marker, &own->bodies[i]));
    }
  }
  return OK;
}

static int32_t carried_count(const Graph *body) {
  return (int32_t)(body->parameters.count - body->captures.count);
}

static Status mark_parameter(Marker *marker, const GraphUse *use, int32_t index) {
  const int32_t capture = index - carried_count(use->graph);
  return need(marker, use->outer,
              capture < 0 ? (Value){use->owner, index}
                          : use->owner->inputs[use->first_capture + capture]);
}

static Status mark_node(Marker *marker, const GraphUse *use, const Node *node) {
  const NodeUse *own = &use->nodes[node->id];
  if (node->op == &OP_IF) return need(marker, use, node->inputs[0]);
  if (node->op == &OP_LOOP) return need(marker, &own->bodies[0], node->bodies[0]->results.items[0]);
  if (node->op == &OP_PARAMETER && use->owner != NULL) {
    return mark_parameter(marker, use, own->parameter);
  }
  for (int32_t i = 0; i < node->input_count; i++) TRY(need(marker, use, node->inputs[i]));
  return OK;
}

// The bodies from this one on have a result for each output.
static int32_t first_giver(const Node *node) {
  return node->op == &OP_LOOP ? 1 : 0;
}

static Status mark_output(Marker *marker, const GraphUse *use, const Node *node, int32_t index) {
  for (int32_t i = first_giver(node); i < node->body_count; i++) {
    TRY(need(marker, &use->nodes[node->id].bodies[i], node->bodies[i]->results.items[index]));
  }
  return node->op == &OP_LOOP ? need(marker, use, node->inputs[index]) : OK;
}

static Status mark(Marker *marker) {
  while (marker->pending.count > 0) {
    const Need next = marker->pending.items[--marker->pending.count];
    const Node *node = next.value.node;
    NodeUse *own = &next.use->nodes[node->id];
    if (!own->is_needed) TRY(mark_node(marker, next.use, node));
    own->is_needed = true;
    if (next.value.index == NOT_FOUND || own->outputs[next.value.index]) continue;
    own->outputs[next.value.index] = true;
    TRY(mark_output(marker, next.use, node, next.value.index));
  }
  return OK;
}

// Keeps the needed parameters of a body, and adds the inputs for its captures to its node's.
static void keep_parameters(const GraphUse *use, const bool *outputs) {
  Graph *body = use->graph;
  Node *owner = use->owner;
  const int64_t count = body->parameters.count, carried = carried_count(body);
  body->parameters.count = body->captures.count = 0;
  body->captured = (Map){0};
  for (int64_t i = 0; i < count; i++) {
    Node *parameter = body->parameters.items[i];
    bool *is_needed = &use->nodes[parameter->id].is_needed;
    if (i < carried) *is_needed = outputs[i];
    if (!*is_needed) continue;
    body->parameters.items[body->parameters.count++] = parameter;
    if (i < carried) continue;
    const Value input = owner->inputs[use->first_capture + i - carried];
    owner->inputs[owner->input_count++] = body->captures.items[body->captures.count++] = input;
  }
}

static void keep_outputs(Node *node, const NodeUse *own) {
  int32_t kept = 0;
  for (int32_t i = 0; i < node->output_count; i++) {
    if (!own->outputs[i]) continue;
    node->outputs[kept] = node->outputs[i];
    if (node->op == &OP_LOOP) node->inputs[kept] = node->inputs[i];
    for (int32_t k = first_giver(node); k < node->body_count; k++) {
      node->bodies[k]->results.items[kept] = node->bodies[k]->results.items[i];
    }
    own->indices[i] = kept++;
  }
  node->output_count = kept;
  node->input_count = node->op == &OP_LOOP ? kept : 1;
  for (int32_t k = 0; k < node->body_count; k++) {
    if (k >= first_giver(node)) node->bodies[k]->results.count = kept;
    keep_parameters(&own->bodies[k], own->outputs);
  }
}

static void renumber(const GraphUse *use, Value *values, int64_t count) {
  for (Value *value = values; count > 0; value++, count--) {
    if (value->node->body_count > 0)
      value->index = use->nodes[value->node->id].indices[value->index];
  }
}

static void sweep(const GraphUse *use) {
  Graph *graph = use->graph;
  const int64_t count = graph->nodes.count;
  for (int64_t id = 0; id < count; id++) {
    Node *node = graph->nodes.items[id];
    if (!use->nodes[id].is_needed) continue;
    if (node->body_count > 0) keep_outputs(node, &use->nodes[id]);
    renumber(use, node->inputs, node->input_count);
    for (int32_t i = 0; i < node->body_count; i++) {
      renumber(use, node->bodies[i]->captures.items, node->bodies[i]->captures.count);
      sweep(&use->nodes[id].bodies[i]);
    }
  }
  renumber(use, graph->results.items, graph->results.count);
  graph->nodes.count = 0;
  for (int64_t id = 0; id < count; id++) {
    if (!use->nodes[id].is_needed) continue;
    graph->nodes.items[id]->id = (int32_t)graph->nodes.count;
    graph->nodes.items[graph->nodes.count++] = graph->nodes.items[id];
  }
}

Status drop_unused_values(Graph *graph) {
  Marker marker = {0};
  GraphUse use = {.graph = graph};
  Status status = prepare(&marker, &use);
  for (int64_t i = 0; i < graph->results.count && status == OK; i++) {
    status = need(&marker, &use, graph->results.items[i]);
  }
  if (status == OK) status = mark(&marker);
  if (status == OK) sweep(&use);
  arena_free(&marker.arena);
  return status;
}
