#include "tensorflow/training_form.h"

#include "lowering/lower.h"

static bool draws_numbers(const Graph *function) {
  for (int64_t id = 0; id < function->nodes.count; id++) {
    if (strncmp(function->nodes.items[id]->op_name, "Random", strlen("Random")) == 0) return true;
  }
  return false;
}

// Keras 2 names the node "model/layer/Identity", and saves each form of the layer as a function.
static const Graph *find_layer_function(Translation *t) {
  const char *name = t->node->name, *end = strrchr(name, '/'), *layer = end;
  if (end == NULL || !text_equal(end, "/Identity")) return NULL;
  while (layer > name && layer[-1] != '/') layer--;
  const char *prefix =
      arena_format(t->scratch, "__inference_%.*s_layer_call_and_return_conditional_losses_",
                   (int)(end - layer), layer);
  if (!builder_check(t->builder, prefix == NULL ? fail_memory() : OK)) return NULL;
  const size_t length = strlen(prefix);
  const Module *module = t->node->graph->module;
  for (int64_t i = 0; i < module->graphs.count; i++) {
    const Graph *function = module->graphs.items[i];
    if (strncmp(function->name, prefix, length) == 0 && function->parameters.count == 1 &&
        function->results.count == 1 && draws_numbers(function)) {
      return function;
    }
  }
  return NULL;
}

Value training_form(Translation *t) {
  Value result = t->inputs[0];
  const Graph *function = find_layer_function(t);
  if (function != NULL) lower_function(t->builder, t->lowering, function, t->inputs, 1, &result, 1);
  return result;
}
