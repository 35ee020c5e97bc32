#include "graph/graph.h"

#include "base/host.h"

// In the units of host_check_interrupt().
enum { WORK_PER_NODE = 200 };

void module_free(Module *module) {
  for (int64_t i = 0; i < module->buffers.count; i++) buffer_release(module->buffers.items[i]);
  arena_free(&module->arena);
  *module = (Module){0};
}

Status module_keep_tensor(Module *module, const Tensor *tensor) {
  TRY(VECTOR_PUSH(&module->arena, &module->buffers, tensor->buffer));
  tensor_share(tensor);
  return OK;
}

Status module_add_graph(Module *module, const char *name, Graph **graph) {
  Arena *arena = &module->arena;
  TRY_ALLOC(*graph = ARENA_NEW(arena, Graph, 1));
  **graph = (Graph){.module = module, .name = ""};
  TRY(VECTOR_PUSH(arena, &module->graphs, *graph));
  if (name == NULL) return OK;
  TRY_ALLOC((*graph)->name = arena_text(arena, bytes_of(name)));
  return map_put(arena, &module->function_names, bytes_of((*graph)->name),
                 module->graphs.count - 1);
}

Graph *module_find_function(const Module *module, const char *name) {
  const int64_t position = map_get(&module->function_names, bytes_of(name));
  return position == NOT_FOUND ? NULL : module->graphs.items[position];
}

Status graph_add_node(Graph *graph, int32_t input_count, Node **node) {
  Arena *arena = &graph->module->arena;
  if (++graph->module->node_count > MAX_NODES) {
    return fail(ERROR_LIMIT, "The model has more than the limit of %d nodes.", MAX_NODES);
  }
  TRY(host_check_interrupt(WORK_PER_NODE));
  TRY_ALLOC(*node = ARENA_NEW(arena, Node, 1));
  **node = (Node){.graph = graph,
                  .id = (int32_t)graph->nodes.count,
                  .name = "",
                  .op_name = "",
                  .input_count = input_count};
  TRY_ALLOC((*node)->inputs = ARENA_NEW(arena, Value, input_count));
  return VECTOR_PUSH(arena, &graph->nodes, *node);
}

Status graph_add_named_node(Graph *graph, const char *name, const char *op_name,
                            int32_t input_count, Node **node) {
  Arena *arena = &graph->module->arena;
  if (graph_find_node(graph, bytes_of(name)) != NULL) {
    return fail(ERROR_FORMAT, "Two nodes are named `%s`.", name);
  }
  TRY(graph_add_node(graph, input_count, node));
  TRY_ALLOC((*node)->name = arena_text(arena, bytes_of(name)));
  TRY_ALLOC((*node)->op_name = arena_text(arena, bytes_of(op_name)));
  return map_put(arena, &graph->node_names, bytes_of((*node)->name), (*node)->id);
}

Node *graph_find_node(const Graph *graph, Span name) {
  const int64_t position = map_get(&graph->node_names, name);
  return position == NOT_FOUND ? NULL : graph->nodes.items[position];
}

Value graph_find_value(const Graph *graph, Span name) {
  int64_t index = 0, scale = 1;
  size_t end = name.size;
  for (; end > 0 && name.data[end - 1] >= '0' && name.data[end - 1] <= '9'; end--, scale *= 10) {
    if (scale > MAX_NODE_OUTPUTS) break;
    index += scale * (name.data[end - 1] - '0');
  }
  if (end > 0 && end < name.size && name.data[end - 1] == ':' && index < MAX_NODE_OUTPUTS) {
    Node *node = graph_find_node(graph, (Span){name.data, end - 1});
    if (node != NULL) return (Value){node, (int32_t)index};
  }
  return (Value){graph_find_node(graph, name), 0};
}

Status node_new_replacement(const Node *node, const Translator *translator, int32_t input_count,
                            Node **replacement) {
  Arena *arena = &node->graph->module->arena;
  Node other = {.graph = node->graph,
                .id = node->id,
                .name = node->name,
                .op_name = node->op_name,
                .input_count = input_count,
                .translator = translator};
  TRY_ALLOC(other.inputs = ARENA_NEW(arena, Value, input_count));
  TRY_ALLOC(*replacement = ARENA_COPY(arena, &other, 1));
  return OK;
}

Status node_new_form(const Node *node, const Translator *translator, int32_t input_count,
                     Node **form) {
  TRY(node_new_replacement(node, translator, input_count, form));
  (*form)->controls = node->controls;
  (*form)->control_count = node->control_count;
  return OK;
}

bool node_has_op(const Node *node, const char *ops) {
  return find_word(ops, bytes_of(node->op_name)) != NOT_FOUND;
}

const Attr *node_find_attr(const Node *node, const char *name) {
  for (int32_t i = 0; i < node->attr_count; i++) {
    if (text_equal(node->attrs[i].name, name)) return &node->attrs[i];
  }
  return NULL;
}

const Attr *node_single_attr(const Node *node, const char *name, AttrKind kind) {
  const Attr *attr = node_find_attr(node, name);
  return attr != NULL && attr->kind == kind && attr->count == 1 ? attr : NULL;
}

const Graph *node_function(const Node *node, const char *name) {
  const Attr *attr = node_single_attr(node, name, ATTR_FUNCTION);
  if (attr == NULL) return NULL;
  return module_find_function(node->graph->module, (const char *)attr->strings[0].data);
}
