#include "tensorflow/saved_functions.h"

typedef struct {
  const SavedObjects *objects;
  const Tf__FunctionDefLibrary *library;
  Map definitions; // Their indices, by name.
} Finder;

static Status add_trace(Finder *finder, const char *method,
                        const Tf__SavedObject__FunctionSpec *spec, const char *name,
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
  if (signature->n_output_arg == 0 || function.capture_count > signature->n_input_arg) {
    return OK;
  }
  TRY_ALLOC(function.captures = ARENA_NEW(arena, Value, function.capture_count));
  if (!objects_find_captures(finder->objects, trace, function.captures)) return OK;
  TRY(trace_options(trace, spec, arena, &function.options));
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
      TRY(add_trace(&finder, root->children[i]->local_name, method->function_spec,
                    method->concrete_functions[j], functions));
    }
  }
  return OK;
}
