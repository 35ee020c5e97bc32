#include "ops/core/inline.h"

#include "ops/control/control.h"
#include "ops/core/basic.h"

typedef struct {
  const Node *node;
  int32_t body;
  const Value *inputs;
} BodyCopy;

static void copy_body(Builder *b, const Value *arguments, Value *results, const void *context) {
  const BodyCopy *copy = context;
  const Graph *graph = copy->node->bodies[copy->body];
  const Value *captured = copy->inputs + first_capture(copy->node, copy->body);
  const int64_t own = graph->parameters.count - graph->captures.count;
  Value *all = BUILDER_NEW(b, Value, graph->parameters.count);
  for (int64_t i = 0; all != NULL && i < graph->parameters.count; i++) {
    all[i] = i < own ? arguments[i] : captured[i - own];
  }
  inline_graph(b, graph, all, results);
}

static void copy_control(Builder *b, const Node *node, const Value *inputs, Value *results) {
  BodyCopy *copies = BUILDER_NEW(b, BodyCopy, node->body_count);
  Body *bodies = BUILDER_NEW(b, Body, node->body_count);
  if (!builder_ok(b)) return;
  for (int32_t i = 0; i < node->body_count; i++) {
    copies[i] = (BodyCopy){node, i, inputs};
    bodies[i] = (Body){copy_body, &copies[i]};
  }
  if (node->op == &OP_IF) {
    op_if(b, inputs[0], bodies, node->body_count, results, node->output_count);
  } else {
    op_loop(b, bodies[0], bodies[1], inputs, results, node->output_count);
  }
}

static void copy_plain(Builder *b, const Node *node, const Value *inputs, Value *results) {
  const NodeSpec spec = {.op = node->op,
                         .params = node->params,
                         .params_size = node->params_size,
                         .inputs = inputs,
                         .input_count = node->input_count,
                         .outputs = node->outputs};
  emit_many(b, &spec, results, node->output_count);
  if (node->has_effects && builder_ok(b)) {
    b->graph->nodes.items[b->graph->nodes.count - 1]->has_effects = true;
  }
  for (int32_t i = 0; i < node->output_count && builder_ok(b); i++) {
    value_refine(results[i], &node->outputs[i].shape);
  }
}

void inline_node(Builder *b, const Node *node, const Value *inputs, Value *results) {
  const Node *origin = b->origin;
  b->origin = node;
  if (node->op == &OP_CONSTANT) {
    results[0] = op_constant(b, &node->outputs[0]);
  } else if (node->body_count > 0) {
    copy_control(b, node, inputs, results);
  } else {
    copy_plain(b, node, inputs, results);
  }
  for (int32_t i = 0; i < node->output_count && !builder_ok(b); i++) {
    results[i] = harmless_value();
  }
  b->origin = origin;
}

static Status copy_nodes(Builder *b, const Graph *graph, const Value *arguments, Arena *scratch,
                         Value *results) {
  const Value **copies;
  TRY_ALLOC(copies = ARENA_NEW(scratch, const Value *, graph->nodes.count));
  for (int64_t i = 0; i < graph->parameters.count; i++) {
    copies[graph->parameters.items[i]->id] = &arguments[i];
  }
  for (int64_t id = 0; id < graph->nodes.count && builder_ok(b); id++) {
    const Node *node = graph->nodes.items[id];
    if (node->op == &OP_PARAMETER) continue;
    Value *values;
    TRY_ALLOC(values = ARENA_NEW(scratch, Value, node->input_count + node->output_count));
    for (int32_t i = 0; i < node->input_count; i++) {
      values[i] = copies[node->inputs[i].node->id][node->inputs[i].index];
    }
    inline_node(b, node, values, values + node->input_count);
    copies[id] = values + node->input_count;
  }
  for (int64_t i = 0; i < graph->results.count && builder_ok(b); i++) {
    results[i] = copies[graph->results.items[i].node->id][graph->results.items[i].index];
  }
  return OK;
}

void inline_graph(Builder *b, const Graph *graph, const Value *arguments, Value *results) {
  Arena scratch = {0};
  if (builder_ok(b)) builder_check(b, copy_nodes(b, graph, arguments, &scratch, results));
  for (int64_t i = 0; i < graph->results.count && !builder_ok(b); i++) {
    results[i] = harmless_value();
  }
  arena_free(&scratch);
}
