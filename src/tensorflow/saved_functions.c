#include "tensorflow/saved_functions.h"

typedef Tf__SavedObjectGraph__ConcreteFunction Trace;

typedef struct {
  Arena *arena;
  const Tf__SavedObjectGraph *objects;
  const Tf__FunctionDefLibrary *library;
  Map traces, definitions; // Their places, by name.
  Value *values;           // What stands for each object in the main graph, if anything does.
} Finder;

static bool is_object(const Finder *finder, int64_t id) {
  return id >= 0 && (size_t)id < finder->objects->n_nodes;
}

static const Trace *find_trace(const Finder *finder, Span name) {
  const int64_t place = map_get(&finder->traces, name);
  return place == NOT_FOUND ? NULL : finder->objects->concrete_functions[place]->value;
}

static Status index_functions(Finder *finder) {
  for (size_t i = 0; i < finder->objects->n_concrete_functions; i++) {
    const char *name = finder->objects->concrete_functions[i]->key;
    TRY(map_put(finder->arena, &finder->traces, bytes_of(name), (int64_t)i));
  }
  for (size_t i = 0; i < finder->library->n_function; i++) {
    const char *name = finder->library->function[i]->signature->name;
    TRY(map_put(finder->arena, &finder->definitions, bytes_of(name), (int64_t)i));
  }
  return OK;
}

// Tables and assets are known only by being passed to the functions that initialize them.
static void locate_captures(Finder *finder, const Node *call) {
  const Attr *called = node_single_attr(call, "f", ATTR_FUNCTION);
  const Trace *trace = called != NULL ? find_trace(finder, called->strings[0]) : NULL;
  if (trace == NULL || trace->n_bound_inputs > (size_t)call->input_count) return;
  const Value *captured = call->inputs + call->input_count - trace->n_bound_inputs;
  for (size_t i = 0; i < trace->n_bound_inputs; i++) {
    const int32_t id = trace->bound_inputs[i];
    if (is_object(finder, id)) finder->values[id] = captured[i];
  }
}

static Status locate_objects(Finder *finder, const Graph *graph, const Slots *slots) {
  TRY_ALLOC(finder->values = ARENA_NEW(finder->arena, Value, finder->objects->n_nodes));
  for (int64_t i = 0; i < graph->nodes.count; i++) locate_captures(finder, graph->nodes.items[i]);
  for (int64_t i = 0; i < slots->all.count; i++) {
    const Slot *slot = &slots->all.items[i];
    if (slot->object == 0) continue;
    finder->values[slot->object] = graph_find_value(graph, bytes_of(slot->name));
  }
  for (size_t id = 0; id < finder->objects->n_nodes; id++) {
    const Tf__SavedObject__SavedConstant *constant = finder->objects->nodes[id]->constant;
    if (constant != NULL) {
      finder->values[id] = graph_find_value(graph, bytes_of(constant->operation));
    }
  }
  return OK;
}

// The arguments are a pair: a tuple of those given by position, and a dictionary of the others.
static bool has_true_argument(const Tf__StructuredValue *arguments) {
  const Tf__StructuredValue__Sequence *pair = arguments != NULL ? arguments->tuple_value : NULL;
  if (pair == NULL || pair->n_values != 2) return false;
  const Tf__StructuredValue__Sequence *placed = pair->values[0]->tuple_value;
  const Tf__StructuredValue__Dict *named = pair->values[1]->dict_value;
  for (size_t i = 0; placed != NULL && i < placed->n_values; i++) {
    if (placed->values[i]->bool_value) return true;
  }
  for (size_t i = 0; named != NULL && i < named->n_fields; i++) {
    if (named->fields[i]->value != NULL && named->fields[i]->value->bool_value) return true;
  }
  return false;
}

static Status add_trace(Finder *finder, const char *method, const char *name,
                        SavedFunctions *functions) {
  const Trace *trace = find_trace(finder, bytes_of(name));
  const int64_t place = map_get(&finder->definitions, bytes_of(name));
  if (trace == NULL || place == NOT_FOUND) return OK;
  // However often a file lists a trace, it is taken once.
  TRY(map_put(finder->arena, &finder->definitions, bytes_of(name), NOT_FOUND));
  SavedFunction function = {method, finder->library->function[place],
                            trace->output_signature ? trace->output_signature->dict_value : NULL,
                            .capture_count = trace->n_bound_inputs};
  const Tf__OpDef *signature = function.definition->signature;
  if (has_true_argument(trace->canonicalized_input_signature) || signature->n_output_arg == 0 ||
      function.capture_count > signature->n_input_arg) {
    return OK;
  }
  TRY_ALLOC(function.captures = ARENA_NEW(finder->arena, Value, function.capture_count));
  for (size_t i = 0; i < function.capture_count; i++) {
    const int32_t id = trace->bound_inputs[i];
    if (!is_object(finder, id) || finder->values[id].node == NULL) return OK;
    function.captures[i] = finder->values[id];
  }
  return VECTOR_PUSH(finder->arena, functions, function);
}

Status tensorflow_saved_functions(const Container *container, const Graph *graph,
                                  const Slots *slots, SavedFunctions *functions) {
  Finder finder = {.arena = slots->arena,
                   .objects = container->meta->object_graph_def,
                   .library = container->graph->library};
  if (finder.objects == NULL || finder.objects->n_nodes == 0 || finder.library == NULL) return OK;
  TRY(index_functions(&finder));
  TRY(locate_objects(&finder, graph, slots));
  const Tf__SavedObject *root = finder.objects->nodes[0];
  for (size_t i = 0; i < root->n_children; i++) {
    const Tf__SavedObject__Reference *child = root->children[i];
    if (!is_object(&finder, child->node_id)) continue;
    const Tf__SavedObject__SavedFunction *method = finder.objects->nodes[child->node_id]->function;
    for (size_t j = 0; method != NULL && j < method->n_concrete_functions; j++) {
      TRY(add_trace(&finder, child->local_name, method->concrete_functions[j], functions));
    }
  }
  return OK;
}
