#include "tensorflow/saved_functions.h"

typedef struct {
  const SavedObjects *objects;
  const Tf__FunctionDefLibrary *library;
  Map definitions; // Their indices, by name.
} Finder;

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
  Arena *arena = finder->objects->arena;
  const Trace *trace = objects_trace(finder->objects, name);
  const int64_t index = map_get(&finder->definitions, bytes_of(name));
  if (trace == NULL || index == NOT_FOUND) return OK;
  // However often a file lists a trace, it is taken once.
  TRY(map_put(arena, &finder->definitions, bytes_of(name), NOT_FOUND));
  SavedFunction function = {method, finder->library->function[index],
                            trace->output_signature ? trace->output_signature->dict_value : NULL,
                            .capture_count = trace->n_bound_inputs};
  const Tf__OpDef *signature = function.definition->signature;
  if (has_true_argument(trace->canonicalized_input_signature) || signature->n_output_arg == 0 ||
      function.capture_count > signature->n_input_arg) {
    return OK;
  }
  TRY_ALLOC(function.captures = ARENA_NEW(arena, Value, function.capture_count));
  if (!objects_find_captures(finder->objects, trace, function.captures)) return OK;
  return VECTOR_PUSH(arena, functions, function);
}

Status tensorflow_saved_functions(const Container *container, const SavedObjects *objects,
                                  SavedFunctions *functions) {
  Finder finder = {objects, .library = container->graph->library};
  const Tf__SavedObject *root = objects_root(objects);
  if (root == NULL || finder.library == NULL) return OK;
  for (size_t i = 0; i < finder.library->n_function; i++) {
    const char *name = finder.library->function[i]->signature->name;
    TRY(map_put(objects->arena, &finder.definitions, bytes_of(name), (int64_t)i));
  }
  for (size_t i = 0; i < root->n_children; i++) {
    const Tf__SavedObject *child = objects_at(objects, root->children[i]->node_id);
    const Tf__SavedObject__SavedFunction *method = child != NULL ? child->function : NULL;
    for (size_t j = 0; method != NULL && j < method->n_concrete_functions; j++) {
      TRY(add_trace(&finder, root->children[i]->local_name, method->concrete_functions[j],
                    functions));
    }
  }
  return OK;
}
