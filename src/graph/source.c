#include "graph/source.h"

void source_free(Source *source) {
  for (int64_t i = 0; i < source->bindings.count; i++) {
    variable_release(source->bindings.items[i].variable);
  }
  module_free(&source->module);
  *source = (Source){0};
}

const char *slot_name(Arena *arena, const Node *node, const char *suffix) {
  const char *function = node->graph->name;
  if (*function == '\0' && *suffix == '\0') return node->name;
  return arena_format(arena, "%s%s%s%s", function, *function != '\0' ? "/" : "", node->name,
                      suffix);
}

Status source_bind(Source *source, const char *slot, Variable *variable) {
  Arena *arena = &source->module.arena;
  const Binding *earlier = source_find_binding(source, slot);
  Binding binding = earlier != NULL ? *earlier : (Binding){0};
  binding.variable = variable;
  TRY_ALLOC(binding.slot = arena_text(arena, bytes_of(slot)));
  // A binding that is replaced stays in the vector, so its variable outlives any plan that uses it.
  TRY(VECTOR_PUSH(arena, &source->bindings, binding));
  variable_retain(variable);
  return map_put(arena, &source->slots, bytes_of(binding.slot), source->bindings.count - 1);
}

const Binding *source_find_binding(const Source *source, const char *slot) {
  const int64_t position = map_get(&source->slots, bytes_of(slot));
  return position == NOT_FOUND ? NULL : &source->bindings.items[position];
}
