#include "tensorflow/slots.h"

#include <inttypes.h>

#include "proto/checkpoint.pb-c.h"
#include "proto/unpack.h"
#include "tensorflow/objects.h"

bool node_is_variable(const Node *node) {
  return text_equal(node->op_name, "VariableV2") || text_equal(node->op_name, "Variable") ||
         text_equal(node->op_name, "VarHandleOp");
}

static bool is_table(const Node *node) {
  return node->translator != NULL && strstr(node->op_name, "HashTable") != NULL;
}

static Status add_slot(Slots *slots, const Node *node, const char *suffix, const char *dtype_attr,
                       const Shape *shape) {
  const Attr *dtype = node_single_attr(node, dtype_attr, ATTR_DTYPE);
  if (dtype == NULL || dtype_size(dtype->dtypes[0]) == 0) return OK;
  Slot slot = {.description = tensor_description(dtype->dtypes[0], shape),
               .is_table = *suffix != '\0'};
  TRY_ALLOC(slot.name = slot_name(slots->arena, node, suffix));
  const Attr *shared = node_single_attr(node, "shared_name", ATTR_STRING);
  if (shared != NULL && shared->strings[0].size > 0) {
    const char *name = (const char *)shared->strings[0].data;
    TRY_ALLOC(slot.shared_name = arena_format(slots->arena, "%s%s", name, suffix));
  }
  TRY(map_put(slots->arena, &slots->names, bytes_of(slot.name), slots->all.count));
  return VECTOR_PUSH(slots->arena, &slots->all, slot);
}

static Status add_node_slots(Slots *slots, const Node *node) {
  if (is_table(node)) {
    TRY(add_slot(slots, node, "/keys", "key_dtype", &UNKNOWN_SHAPE));
    return add_slot(slots, node, "/values", "value_dtype", &UNKNOWN_SHAPE);
  }
  if (!node_is_variable(node)) return OK;
  const Attr *stated = node_single_attr(node, "shape", ATTR_SHAPE);
  Shape shape = stated != NULL ? stated->shapes[0] : UNKNOWN_SHAPE;
  // The oldest op could not tell a scalar from a variable of any shape.
  if (shape.rank == 0 && text_equal(node->op_name, "Variable")) shape = UNKNOWN_SHAPE;
  return add_slot(slots, node, "", "dtype", &shape);
}

Slot *slots_find(const Slots *slots, const Node *node, const char *suffix) {
  const char *name = node != NULL ? slot_name(slots->arena, node, suffix) : NULL;
  const int64_t position = name != NULL ? map_get(&slots->names, bytes_of(name)) : NOT_FOUND;
  return position == NOT_FOUND ? NULL : &slots->all.items[position];
}

static Status note_slice(Slots *slots, const Tf__VariableDef__SaveSliceInfoDef *info, Slot *slot) {
  const Shape *shape = &slot->description.shape;
  const size_t rank = info->n_full_shape;
  if (slot->keys.count > 0 || info->n_var_offset != rank || (size_t)shape->rank != rank) return OK;
  const char *text = "";
  for (size_t i = 0; i < rank; i++) {
    TRY_ALLOC(text = arena_format(slots->arena, "%s%" PRId64 " ", text, info->full_shape[i]));
  }
  for (size_t i = 0; i < rank; i++) {
    TRY_ALLOC(text = arena_format(slots->arena, "%s%s%" PRId64 ",%" PRId64, text, i > 0 ? ":" : "",
                                  info->var_offset[i], shape->dims[i]));
  }
  slot->slice = text;
  return VECTOR_PUSH(slots->arena, &slot->keys, info->full_name);
}

// The oldest files list names, and later ones messages.
static Status read_collection(const Tf__CollectionDef *collection, const Graph *graph, Slots *slots,
                              Trainable trainable) {
  if (collection == NULL) return OK;
  const size_t name_count = collection->node_list ? collection->node_list->n_value : 0;
  const size_t message_count = collection->bytes_list ? collection->bytes_list->n_value : 0;
  for (size_t i = 0; i < name_count + message_count; i++) {
    Tf__VariableDef *item = NULL;
    if (i >= name_count) {
      const Span bytes = proto_bytes(collection->bytes_list->value[i - name_count]);
      TRY(PROTO_UNPACK(slots->arena, tf__variable_def, bytes, &item));
    }
    const char *name = item != NULL ? item->variable_name : collection->node_list->value[i];
    Slot *slot = slots_find(slots, graph_find_value(graph, bytes_of(name)).node, "");
    if (slot == NULL) continue;
    slot->trainable = trainable;
    if (item != NULL && item->save_slice_info_def != NULL) {
      TRY(note_slice(slots, item->save_slice_info_def, slot));
    }
  }
  return OK;
}

// The checkpoint and the SavedModel number their objects alike.
typedef struct {
  const Tf__SavedObjectGraph *saved;
  const Tf__CheckpointObjects *stored;
} Objects;

static const char *object_key(Objects objects, int64_t id) {
  if (id < 0 || (size_t)id >= objects.stored->n_nodes || (size_t)id >= objects.saved->n_nodes ||
      objects.saved->nodes[id]->variable == NULL || objects.stored->nodes[id]->n_attributes == 0) {
    return NULL;
  }
  return objects.stored->nodes[id]->attributes[0]->checkpoint_key;
}

static Status put_key_first(Slots *slots, Slot *slot, const char *key) {
  int64_t index = 0;
  while (index < slot->keys.count && !text_equal(slot->keys.items[index], key)) index++;
  if (index == slot->keys.count) TRY(VECTOR_PUSH(slots->arena, &slot->keys, key));
  slot->keys.items[index] = slot->keys.items[0];
  slot->keys.items[0] = key;
  return OK;
}

// A weight can be stored twice. The copy that counts is the one that a function captures.
static Status prefer_captured_keys(Objects objects, const Graph *graph, Slots *slots) {
  Map functions = {0};
  for (size_t i = 0; i < objects.saved->n_concrete_functions; i++) {
    const char *name = objects.saved->concrete_functions[i]->key;
    TRY(map_put(slots->arena, &functions, bytes_of(name), (int64_t)i));
  }
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    const Node *call = graph->nodes.items[id];
    const Attr *called = node_single_attr(call, "f", ATTR_FUNCTION);
    const int64_t position = called != NULL ? map_get(&functions, called->strings[0]) : NOT_FOUND;
    const Tf__SavedObjectGraph__ConcreteFunction *function =
        position == NOT_FOUND ? NULL : objects.saved->concrete_functions[position]->value;
    if (function == NULL || function->n_bound_inputs > (size_t)call->input_count) continue;
    const Value *captured = call->inputs + call->input_count - function->n_bound_inputs;
    for (size_t i = 0; i < function->n_bound_inputs; i++) {
      Slot *slot = slots_find(slots, captured[i].node, "");
      const char *key = object_key(objects, function->bound_inputs[i]);
      if (slot != NULL && key != NULL) TRY(put_key_first(slots, slot, key));
    }
  }
  return OK;
}

// Keras leaves the variables of a frozen layer flagged as trainable, and only out of one list.
static Status read_list(Objects objects, const char *name, Trainable trainable, Slots *slots) {
  const SavedObjects saved = {.graph = objects.saved};
  const Tf__SavedObject *list = objects_child(&saved, objects_root(&saved), name);
  Map keys = {0};
  for (size_t i = 0; list != NULL && i < list->n_children; i++) {
    const char *key = object_key(objects, list->children[i]->node_id);
    if (key != NULL) TRY(map_put(slots->arena, &keys, bytes_of(key), (int64_t)i));
  }
  for (int64_t i = 0; i < slots->all.count; i++) {
    Slot *slot = &slots->all.items[i];
    if (slot->trainable == TRAINABLE_NO) continue;
    for (int64_t k = 0; k < slot->keys.count; k++) {
      const int64_t index = map_get(&keys, bytes_of(slot->keys.items[k]));
      if (index == NOT_FOUND) continue;
      slot->trainable = trainable;
      slot->listed_at = index;
    }
  }
  return OK;
}

static Status read_lists(Objects objects, Slots *slots) {
  const SavedObjects saved = {.graph = objects.saved};
  if (objects_child(&saved, objects_root(&saved), "trainable_variables") == NULL) return OK;
  TRY(read_list(objects, "variables", TRAINABLE_UNLISTED, slots));
  return read_list(objects, "trainable_variables", TRAINABLE_LISTED, slots);
}

static Status read_objects(Objects objects, const Graph *graph, Slots *slots) {
  TRY(prefer_captured_keys(objects, graph, slots));
  Map ids = {0};
  for (int64_t id = 0; id < (int64_t)objects.saved->n_nodes; id++) {
    const char *key = object_key(objects, id);
    if (key != NULL) TRY(map_put(slots->arena, &ids, bytes_of(key), id));
  }
  for (int64_t i = 0; i < slots->all.count; i++) {
    Slot *slot = &slots->all.items[i];
    const int64_t id = slot->keys.count ? map_get(&ids, bytes_of(slot->keys.items[0])) : NOT_FOUND;
    if (id == NOT_FOUND) continue;
    const Tf__SavedObject__SavedVariable *variable = objects.saved->nodes[id]->variable;
    slot->object = id;
    slot->python_name = variable->name;
    slot->trainable = variable->trainable ? TRAINABLE_YES : TRAINABLE_NO;
  }
  return read_lists(objects, slots);
}

Status tensorflow_find_slots(const Container *container, const Source *source, Span objects,
                             Slots *slots) {
  for (int64_t g = 0; g < source->module.graphs.count; g++) {
    const Graph *graph = source->module.graphs.items[g];
    for (int64_t i = 0; i < graph->nodes.count; i++) {
      TRY(add_node_slots(slots, graph->nodes.items[i]));
    }
  }
  TRY(slots_trace_restores(container, source, slots));
  const Tf__MetaGraphDef *meta = container->meta;
  TRY(read_collection(container_collection(meta, "variables"), source->main, slots, TRAINABLE_NO));
  TRY(read_collection(container_collection(meta, "trainable_variables"), source->main, slots,
                      TRAINABLE_YES));
  if (meta->object_graph_def == NULL || objects.size == 0) return OK;
  Tf__CheckpointObjects *stored;
  TRY(PROTO_UNPACK(slots->arena, tf__checkpoint_objects, objects, &stored));
  return read_objects((Objects){meta->object_graph_def, stored}, source->main, slots);
}
