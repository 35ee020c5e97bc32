#include "lowering/survey.h"

#include "ops/basic.h"

static void build_in(Builder *b, Lowering *lowering, const Request *request, const Tensor *inputs) {
  Value *feeds = BUILDER_NEW(b, Value, request->feed_count);
  Value *results = BUILDER_NEW(b, Value, request->fetch_count);
  if (!builder_ok(b)) return;
  for (int32_t i = 0; i < request->feed_count; i++) feeds[i] = op_parameter(b, &inputs[i]);
  lower_request(b, lowering, request, feeds, results);
  b->graph->results.items = results;
  b->graph->results.count = b->graph->results.capacity = request->fetch_count;
}

Status survey_build(const Source *source, const Request *request, const Tensor *inputs,
                    Observer *observer, Module *module, Graph **graph) {
  TRY(module_add_graph(module, NULL, graph));
  Builder builder = {.graph = *graph};
  build_in(&builder, &(Lowering){.source = source, .observer = observer}, request, inputs);
  return builder.status;
}

Status survey_describe(const Source *source, const Request *request, const Tensor *inputs,
                       Observer *observer, Tensor *descriptions) {
  Module module = {0};
  Graph *graph;
  Status status = survey_build(source, request, inputs, observer, &module, &graph);
  for (int32_t i = 0; i < request->fetch_count && status == OK; i++) {
    descriptions[i] = tensor_describe(value_type(graph->results.items[i]));
  }
  module_free(&module);
  return status;
}

typedef struct {
  const Request *request;
  Arena *arena;
  NodeList *found; // Also the queue of nodes whose dependencies are yet to be added.
  Map seen;
} Search;

// Notes a node or a graph by its address, and tells whether it is new.
static Status note(Search *search, const void *object, bool *is_new) {
  const Span key = {(const uint8_t *)&object, sizeof object};
  *is_new = map_get(&search->seen, key) == NOT_FOUND;
  if (!*is_new) return OK;
  const uint8_t *lasting;
  TRY_ALLOC(lasting = ARENA_COPY(search->arena, key.data, key.size));
  return map_put(search->arena, &search->seen, (Span){lasting, key.size}, 0);
}

static Status reach_node(Search *search, Node *node) {
  bool is_new;
  TRY(note(search, node, &is_new));
  return is_new ? VECTOR_PUSH(search->arena, search->found, node) : OK;
}

static Status reach_value(Search *search, Value value) {
  for (int32_t i = 0; i < search->request->feed_count; i++) {
    if (value_equal(search->request->feeds[i], value)) return OK;
  }
  return reach_node(search, value.node);
}

static Status reach_function(Search *search, const Graph *function) {
  bool is_new = false;
  if (function != NULL) TRY(note(search, function, &is_new));
  for (int64_t i = 0; is_new && i < function->results.count; i++) {
    TRY(reach_value(search, function->results.items[i]));
  }
  for (int64_t i = 0; is_new && i < function->targets.count; i++) {
    TRY(reach_node(search, function->targets.items[i]));
  }
  return OK;
}

static Status reach_dependencies(Search *search, const Node *node) {
  for (int32_t i = 0; i < node->control_count; i++) {
    TRY(reach_value(search, (Value){node->controls[i], 0}));
  }
  if (node->replacement != NULL && !node->replacement->restates) node = node->replacement;
  for (int32_t i = 0; i < node->input_count; i++) TRY(reach_value(search, node->inputs[i]));
  for (int32_t i = 0; i < node->body_count; i++) TRY(reach_function(search, node->bodies[i]));
  for (int32_t at = 0; at < node->attr_count; at++) {
    const Attr *attr = &node->attrs[at];
    for (int64_t i = 0; attr->kind == ATTR_FUNCTION && i < attr->count; i++) {
      const char *name = (const char *)attr->strings[i].data;
      TRY(reach_function(search, module_find_function(node->graph->module, name)));
    }
  }
  return OK;
}

Status survey_reachable(const Request *request, Arena *arena, NodeList *nodes) {
  Search search = {.request = request, .arena = arena, .found = nodes};
  for (int32_t i = 0; i < request->fetch_count; i++) TRY(reach_value(&search, request->fetches[i]));
  for (int32_t i = 0; i < request->target_count; i++) TRY(reach_node(&search, request->targets[i]));
  for (int64_t i = 0; i < nodes->count; i++) TRY(reach_dependencies(&search, nodes->items[i]));
  return OK;
}
