#include "graph/inner_values.h"

Graph *called_function(const Node *node) {
  const Graph *function = node_function(node, "f");
  const bool is_call = text_equal(node->op_name, "PartitionedCall") ||
                       text_equal(node->op_name, "StatefulPartitionedCall");
  if (function == NULL || !is_call || node->replacement != NULL) return NULL;
  return module_find_function(function->module, function->name);
}

// Gives the value's index among the outputs of a call to the function.
static Status expose(Graph *function, Value value, int32_t *index) {
  Arena *arena = &function->module->arena;
  for (int64_t i = function->exposed.count; i < function->results.count; i++) {
    TRY(VECTOR_PUSH(arena, &function->exposed, function->results.items[i]));
  }
  for (*index = 0; *index < function->exposed.count; ++*index) {
    if (value_equal(function->exposed.items[*index], value)) return OK;
  }
  return VECTOR_PUSH(arena, &function->exposed, value);
}

static Status find_at_depth(Graph *graph, Span name, int32_t depth, Value *value) {
  *value = graph_find_value(graph, name);
  if (value->node != NULL || depth > MAX_CALL_DEPTH) return OK;
  const uint8_t *separator = memchr(name.data, CALL_SEPARATOR, name.size);
  if (separator == NULL) return OK;
  const size_t length = (size_t)(separator - name.data);
  Node *call = graph_find_node(graph, (Span){name.data, length});
  Graph *function = call != NULL ? called_function(call) : NULL;
  if (function == NULL) return OK;
  Value inner;
  TRY(find_at_depth(function, (Span){separator + 1, name.size - length - 1}, depth + 1, &inner));
  if (inner.node == NULL) return OK;
  value->node = call;
  return expose(function, inner, &value->index);
}

Status graph_find_fetch(Graph *graph, Span name, Value *value) {
  return find_at_depth(graph, name, 0, value);
}

Value innermost_value(Value value) {
  for (int32_t depth = 0; depth <= MAX_CALL_DEPTH; depth++) {
    const Graph *function = called_function(value.node);
    if (function == NULL || value.index < function->results.count) break;
    if (value.index < function->exposed.count) value = function->exposed.items[value.index];
  }
  return value;
}
