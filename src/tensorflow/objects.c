#include "tensorflow/objects.h"

const Tf__SavedObject *objects_at(const SavedObjects *objects, int64_t id) {
  const bool exists = objects->graph != NULL && id >= 0 && (size_t)id < objects->graph->n_nodes;
  return exists ? objects->graph->nodes[id] : NULL;
}

const Tf__SavedObject *objects_root(const SavedObjects *objects) {
  return objects_at(objects, 0);
}

const Tf__SavedObject *objects_child(const SavedObjects *objects, const Tf__SavedObject *parent,
                                     const char *name) {
  for (size_t i = 0; parent != NULL && i < parent->n_children; i++) {
    const Tf__SavedObject__Reference *child = parent->children[i];
    if (text_equal(child->local_name, name)) return objects_at(objects, child->node_id);
  }
  return NULL;
}

const Trace *objects_trace(const SavedObjects *objects, const char *name) {
  const int64_t index = name != NULL ? map_get(&objects->traces, bytes_of(name)) : NOT_FOUND;
  return index == NOT_FOUND ? NULL : objects->graph->concrete_functions[index]->value;
}

const char *object_first_trace(const Tf__SavedObject *function) {
  if (function != NULL && function->bare_concrete_function != NULL) {
    return function->bare_concrete_function->concrete_function_name;
  }
  const bool has_one = function != NULL && function->function != NULL &&
                       function->function->n_concrete_functions > 0;
  return has_one ? function->function->concrete_functions[0] : NULL;
}

bool objects_find_captures(const SavedObjects *objects, const Trace *trace, Value *captures) {
  for (size_t i = 0; i < trace->n_bound_inputs; i++) {
    const int32_t id = trace->bound_inputs[i];
    if (objects_at(objects, id) == NULL || objects->values[id].node == NULL) return false;
    captures[i] = objects->values[id];
  }
  return true;
}

// Tables and assets are known only by being passed to the functions that initialize them.
static void locate_captures(SavedObjects *objects, const Node *call) {
  const Graph *called = node_function(call, "f");
  const Trace *trace = called != NULL ? objects_trace(objects, called->name) : NULL;
  if (trace == NULL || trace->n_bound_inputs > (size_t)call->input_count) return;
  const Value *captured = call->inputs + call->input_count - trace->n_bound_inputs;
  for (size_t i = 0; i < trace->n_bound_inputs; i++) {
    const int32_t id = trace->bound_inputs[i];
    if (objects_at(objects, id) != NULL) objects->values[id] = captured[i];
  }
}

Status objects_read(const Container *container, const Graph *main, const Slots *slots,
                    SavedObjects *objects) {
  const Tf__SavedObjectGraph *graph = container->meta->object_graph_def;
  *objects = (SavedObjects){graph, .arena = slots->arena};
  if (graph == NULL) return OK;
  for (size_t i = 0; i < graph->n_concrete_functions; i++) {
    const char *name = graph->concrete_functions[i]->key;
    TRY(map_put(objects->arena, &objects->traces, bytes_of(name), (int64_t)i));
  }
  TRY_ALLOC(objects->values = ARENA_NEW(objects->arena, Value, graph->n_nodes));
  for (int64_t i = 0; i < main->nodes.count; i++) locate_captures(objects, main->nodes.items[i]);
  for (int64_t i = 0; i < slots->all.count; i++) {
    const Slot *slot = &slots->all.items[i];
    if (slot->object == 0) continue;
    objects->values[slot->object] = graph_find_value(main, bytes_of(slot->name));
  }
  for (size_t id = 0; id < graph->n_nodes; id++) {
    const Tf__SavedObject__SavedConstant *constant = graph->nodes[id]->constant;
    if (constant != NULL)
      objects->values[id] = graph_find_value(main, bytes_of(constant->operation));
  }
  return OK;
}
