#include "lowering/reachable.h"

typedef struct {
  const Graph *graph;
  bool is_called;
  bool *is_reached; // By node.
} GraphMarks;

typedef struct {
  Arena *arena;
  NodeList *found; // Also the queue of nodes whose dependencies are yet to be added.
  Map feeds;       // By their ValueKey.
  Map indices;     // Among `marks`, by the graph's address.
  VECTOR(GraphMarks *) marks;
} Search;

// A Value without padding.
typedef struct {
  const Node *node;
  intptr_t index;
} ValueKey;

static Status note_feeds(Search *search, const Request *request) {
  ValueKey *keys;
  TRY_ALLOC(keys = ARENA_NEW(search->arena, ValueKey, request->feed_count));
  for (int32_t i = 0; i < request->feed_count; i++) {
    keys[i] = (ValueKey){request->feeds[i].node, request->feeds[i].index};
    TRY(map_put(search->arena, &search->feeds, BYTES_OF(keys[i]), i));
  }
  return OK;
}

static Status find_marks(Search *search, const Graph *graph, GraphMarks **marks) {
  const int64_t index = map_get(&search->indices, BYTES_OF(graph));
  if (index != NOT_FOUND) {
    *marks = search->marks.items[index];
    return OK;
  }
  TRY_ALLOC(*marks = ARENA_NEW(search->arena, GraphMarks, 1));
  (*marks)->graph = graph;
  TRY_ALLOC((*marks)->is_reached = ARENA_NEW(search->arena, bool, graph->nodes.count));
  TRY(VECTOR_PUSH(search->arena, &search->marks, *marks));
  return map_put(search->arena, &search->indices, BYTES_OF((*marks)->graph),
                 search->marks.count - 1);
}

static Status reach_node(Search *search, Node *node) {
  GraphMarks *marks;
  TRY(find_marks(search, node->graph, &marks));
  if (marks->is_reached[node->id]) return OK;
  marks->is_reached[node->id] = true;
  return VECTOR_PUSH(search->arena, search->found, node);
}

static Status reach_value(Search *search, Value value) {
  const ValueKey key = {value.node, value.index};
  return map_get(&search->feeds, BYTES_OF(key)) == NOT_FOUND ? reach_node(search, value.node) : OK;
}

static Status reach_function(Search *search, const Graph *function) {
  if (function == NULL) return OK;
  GraphMarks *marks;
  TRY(find_marks(search, function, &marks));
  if (marks->is_called) return OK;
  marks->is_called = true;
  for (int64_t i = 0; i < function->results.count; i++) {
    TRY(reach_value(search, function->results.items[i]));
  }
  for (int64_t i = 0; i < function->targets.count; i++) {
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

Status find_reachable(const Request *request, Arena *arena, NodeList *nodes) {
  Search search = {.arena = arena, .found = nodes};
  TRY(note_feeds(&search, request));
  for (int32_t i = 0; i < request->fetch_count; i++) TRY(reach_value(&search, request->fetches[i]));
  for (int32_t i = 0; i < request->target_count; i++) TRY(reach_node(&search, request->targets[i]));
  for (int64_t i = 0; i < nodes->count; i++) TRY(reach_dependencies(&search, nodes->items[i]));
  return OK;
}
