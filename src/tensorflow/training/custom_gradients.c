#include "tensorflow/training/custom_gradients.h"

#include "lowering/node.h"
#include "ops/core/custom_gradient.h"
#include "proto/unpack.h"

// Params for a node whose inputs are those of `forward`, and then the values of its own graph that
// the gradient captures.
typedef struct {
  const Node *forward;
  const char *name; // Of the gradient.
  // It takes a gradient for each input of an IdentityN, and then its captures. NULL if unknown.
  const Graph *function;
  const Value *captures;  // Those of the main graph. The others have no node.
  const int32_t *results; // For each input, the function's result for it, or NOT_FOUND.
} CustomGradient;

typedef struct {
  Lowering lowering;
  const CustomGradient *custom;
} Backward;

// Its arguments are the gradients of the first few inputs, and then the other inputs.
static void call_gradient(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Backward *backward = context;
  const CustomGradient *custom = backward->custom;
  const Graph *function = custom->function;
  const int32_t count = custom->forward->input_count;
  Lowering lowering = backward->lowering;
  Value *given = BUILDER_NEW(b, Value, function->parameters.count);
  Value *terms = BUILDER_NEW(b, Value, function->results.count);
  for (int32_t i = 0; i < function->parameters.count && builder_ok(b); i++) {
    const Node *outer = i < count ? NULL : custom->captures[i - count].node;
    if (outer == NULL) {
      given[i] = *arguments++;
    } else {
      const Lowered lowered = lower_node(b, &lowering, outer, NULL, &b->graph->module->arena);
      given[i] = lowered.output_count > 0
                     ? lowered.outputs[0]
                     : builder_fail(b, ERROR_FORMAT,
                                    "Its gradient captures `%s`, which has no value.", outer->name);
    }
  }
  if (!builder_ok(b)) return;
  lower_function(b, &lowering, function, given, function->parameters.count, terms,
                 function->results.count);
  for (int32_t i = 0; i < count; i++) {
    if (custom->results[i] != NOT_FOUND) results[i] = builder_capture(b, terms[custom->results[i]]);
  }
}

static void pass_gradient(Builder *b, const Value *arguments, Value *results, const void *context) {
  (void)b, (void)context;
  results[1] = arguments[0];
}

static void refuse(Builder *b, const Value *arguments, Value *results, const void *context) {
  (void)arguments, (void)results;
  const Backward *backward = context;
  builder_fail(b, ERROR_UNSUPPORTED,
               "It has the custom gradient `%s`, which can't be rebuilt from the file.",
               backward->custom->name);
}

static void translate_custom(Translation *t) {
  Builder *b = t->builder;
  const CustomGradient *custom = t->node->params;
  Value *inputs = BUILDER_NEW(b, Value, t->input_count);
  if (inputs == NULL) return;
  memcpy(inputs, t->inputs, (size_t)t->input_count * sizeof *inputs);
  translate_as(t, custom->forward, inputs);
  if (t->outputs.count == 0) return;

  Backward *backward = BUILDER_NEW(b, Backward, 1);
  const int32_t count = (int32_t)t->outputs.count;
  Value *operands = BUILDER_NEW(b, Value, count + t->input_count);
  if (!builder_ok(b)) return;
  *backward = (Backward){
      {t->lowering->source, .depth = t->lowering->depth, .mode = t->lowering->mode}, custom};
  memcpy(operands, t->outputs.items, (size_t)count * sizeof *operands);
  // An IdentityN's outputs are its inputs.
  const int32_t skipped = custom->function != NULL ? count : 0;
  const int32_t other_count = t->input_count - skipped;
  memcpy(operands + count, inputs + skipped, (size_t)other_count * sizeof *operands);
  const bool passes = text_equal(custom->name, "Identity") && count == 1 && t->input_count == 1;
  const Body body = {custom->function != NULL ? call_gradient
                     : passes                 ? pass_gradient
                                              : refuse,
                     backward};
  op_custom_gradient(b, body, operands, count + other_count, t->outputs.items, count);
}

static const Translator CUSTOM = {"CustomGradient", translate_custom, .is_variadic = true,
                                  .flags = PASSES_INPUTS_ON | KEEPS_REFERENCES};

typedef struct {
  const SavedObjects *objects;
  const Tf__FunctionDefLibrary *library;
  Map gradients; // Their indices in the library, by name.
} Finder;

typedef VECTOR(Value) Values;

// The function returns a list, in which some are None.
static bool find_results(const Trace *trace, const Graph *function, int32_t count,
                         int32_t *results) {
  const Tf__StructuredValue *all = trace->output_signature;
  const Tf__StructuredValue__Sequence *list = all == NULL               ? NULL
                                              : all->list_value != NULL ? all->list_value
                                                                        : all->tuple_value;
  if (list == NULL || list->n_values != (size_t)count) return false;
  int32_t next = 0;
  for (int32_t i = 0; i < count; i++) {
    results[i] = list->values[i]->tensor_spec_value != NULL ? next++ : NOT_FOUND;
  }
  return next == function->results.count;
}

// Fills in the function, unless something that it needs is missing.
static Status find_function(const Finder *finder, CustomGradient *custom, Values *inputs) {
  const Graph *graph = custom->forward->graph;
  Arena *arena = &graph->module->arena;
  const int64_t index = map_get(&finder->gradients, bytes_of(custom->name));
  if (index == NOT_FOUND || !node_has_op(custom->forward, "IdentityN")) return OK;
  const char *name = finder->library->registered_gradients[index]->gradient_func;
  const Graph *function = module_find_function(graph->module, name);
  const Trace *trace = objects_trace(finder->objects, name);
  const int32_t count = custom->forward->input_count;
  if (function == NULL || trace == NULL) return OK;
  if ((size_t)function->parameters.count != (size_t)count + trace->n_bound_inputs) return OK;
  Value *captures;
  int32_t *results;
  TRY_ALLOC(custom->captures = captures = ARENA_NEW(arena, Value, trace->n_bound_inputs));
  TRY_ALLOC(custom->results = results = ARENA_NEW(arena, int32_t, count));
  for (size_t i = 0; i < trace->n_bound_inputs; i++) {
    const Tf__SavedObject *object = objects_at(finder->objects, trace->bound_inputs[i]);
    if (object == NULL) return OK;
    const Tf__SavedObject__CapturedTensor *tensor = object->captured_tensor;
    if (tensor == NULL) {
      captures[i] = finder->objects->values[trace->bound_inputs[i]];
      if (captures[i].node == NULL || captures[i].node->input_count > 0) return OK;
      continue;
    }
    const Value own = graph_find_value(graph, bytes_of(tensor->name));
    if (own.node == NULL || !text_equal(tensor->concrete_function, graph->name)) return OK;
    TRY(VECTOR_PUSH(arena, inputs, own));
  }
  if (find_results(trace, function, count, results)) custom->function = function;
  return OK;
}

// TensorFlow gives x * sigmoid(x) a custom gradient only to save memory.
static bool is_swish(const Node *node) {
  if (!node_has_op(node, "IdentityN") || node->input_count < 2) return false;
  const Node *product = node->inputs[0].node;
  return node_has_op(product, "Mul") && product->input_count == 2 &&
         value_equal(product->inputs[0], node->inputs[1]) &&
         node_has_op(product->inputs[1].node, "Sigmoid");
}

static Status prepare_node(const Finder *finder, Node *node, Span name) {
  // A call names a gradient too, which is that of its function.
  if (node->translator == NULL || node->replacement != NULL || is_swish(node) ||
      node_has_op(node, "PartitionedCall StatefulPartitionedCall") || node->body_count > 0 ||
      (node->translator->flags & (SPLITS_PATHS | JOINS_PATHS))) {
    return OK;
  }
  Arena *arena = &node->graph->module->arena;
  CustomGradient custom = {.forward = node};
  Values inputs = {0};
  TRY_ALLOC(custom.name = arena_text(arena, name));
  for (int32_t i = 0; i < node->input_count; i++) TRY(VECTOR_PUSH(arena, &inputs, node->inputs[i]));
  TRY(find_function(finder, &custom, &inputs));
  const int32_t count = custom.function != NULL ? (int32_t)inputs.count : node->input_count;
  TRY(node_new_form(node, &CUSTOM, count, &node->in_gradients));
  node->in_gradients->inputs = inputs.items;
  TRY_ALLOC(node->in_gradients->params = ARENA_COPY(arena, &custom, 1));
  return OK;
}

static Status prepare_graph(const Finder *finder, const Graph *graph, Tf__NodeDef *const messages[],
                            size_t count) {
  for (size_t i = 0; graph != NULL && i < count; i++) {
    for (size_t k = 0; k < messages[i]->n_attr; k++) {
      const Tf__AttrEntry *entry = messages[i]->attr[k];
      if (!text_equal(entry->key, "_gradient_op_type") || entry->value == NULL ||
          entry->value->value_case != TF__ATTR_VALUE__VALUE_S) {
        continue;
      }
      Node *node = graph_find_node(graph, bytes_of(messages[i]->name));
      if (node != NULL) TRY(prepare_node(finder, node, proto_bytes(entry->value->s)));
    }
  }
  return OK;
}

Status prepare_custom_gradients(const Container *container, const SavedObjects *objects,
                                Source *source) {
  const Tf__FunctionDefLibrary *library = container->graph->library;
  Finder finder = {objects, .library = library};
  for (size_t i = 0; library != NULL && i < library->n_registered_gradients; i++) {
    const char *name = library->registered_gradients[i]->registered_op_type;
    TRY(map_put(objects->arena, &finder.gradients, bytes_of(name), (int64_t)i));
  }
  for (size_t i = 0; library != NULL && i < library->n_function; i++) {
    const Tf__FunctionDef *function = library->function[i];
    TRY(prepare_graph(&finder, module_find_function(&source->module, function->signature->name),
                      function->node_def, function->n_node_def));
  }
  return prepare_graph(&finder, source->main, container->graph->node, container->graph->n_node);
}
