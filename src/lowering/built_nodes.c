#include "lowering/built_nodes.h"

#include "lowering/attributes.h"
#include "lowering/mode.h"
#include "ops/core/identity.h"
#include "ops/state/state.h"
#include "ops/state/table.h"

static void translate_slot(Translation *t) {
  const char *slot = t->node->params;
  const Binding *binding = source_find_binding(t->lowering->source, slot);
  if (binding == NULL) {
    builder_fail(t->builder, ERROR_UNAVAILABLE, "The model has no variable `%s`.", slot);
  } else {
    add_output(t, op_handle(t->builder, &(Handle){.variables = {binding->variable}}));
  }
}

static const Translator SLOT = {.op = "VarHandleOp", .translate = translate_slot};

Status node_set_slot(Node *node, const char *slot) {
  TRY_ALLOC(node->params = arena_text(&node->graph->module->arena, bytes_of(slot)));
  node->translator = &SLOT;
  return OK;
}

static void translate_user_function(Translation *t) {
  const UserFunction *function = t->node->params;
  Value *outputs = add_outputs(t, function->output_count);
  if (outputs != NULL) op_user(t->builder, function, t->inputs, outputs);
}

static const Translator USER_FUNCTION = {.op = "UserFunction",
                                         .translate = translate_user_function,
                                         .is_variadic = true,
                                         .flags = TRANSLATES_ANY_RANK};

void node_set_user_function(Node *node, const UserFunction *function) {
  node->params = function;
  node->translator = &USER_FUNCTION;
}

// Shares the inner model's graphs, and takes its variables from the node's inputs, so that those of
// the outer model can be replaced. The inputs keep the variables alive.
static Status bind_inputs(Translation *t, const InnerModel *inner, Source *view) {
  Arena *arena = &t->builder->graph->module->arena;
  view->main = inner->source->main;
  for (int32_t i = 0; i < inner->binding_count; i++) {
    Binding binding = inner->bindings[i];
    const Tensor *handle = constant_input(t, inner->request.feed_count + i);
    if (handle == NULL) return OK;
    TRY(require_variable(handle, &binding.variable));
    TRY(VECTOR_PUSH(arena, &view->bindings, binding));
    TRY(map_put(arena, &view->slots, bytes_of(binding.slot), i));
  }
  return OK;
}

static void translate_inner_model(Translation *t) {
  Builder *b = t->builder;
  const InnerModel *inner = t->node->params;
  Source *view = BUILDER_NEW(b, Source, 1);
  Value *results = add_outputs(t, inner->request.fetch_count);
  if (!builder_ok(b) || !builder_check(b, bind_inputs(t, inner, view))) return;
  Lowering lowering = {.source = view, .depth = t->lowering->depth};
  Request request = inner->request;
  request.mode = t->lowering->mode;
  lower_request(b, &lowering, &request, t->inputs, results);
}

static const Translator INNER_MODEL = {.op = "StatefulPartitionedCall",
                                       .translate = translate_inner_model,
                                       .is_variadic = true,
                                       .flags = PASSES_INPUTS_ON};

Status node_set_inner_model(Node *node, const InnerModel *inner) {
  if (node->input_count != inner->request.feed_count + inner->binding_count) {
    return fail(ERROR_ARGUMENT, "An inner model needs a value for each input and each variable.");
  }
  node->params = inner;
  node->translator = &INNER_MODEL;
  return OK;
}

static void translate_key_indices(Translation *t) {
  add_output(t, op_key_indices(t->builder, t->inputs[0], t->inputs[1]));
}

static const Translator KEY_INDICES = {.op = "KeyIndices",
                                       .translate = translate_key_indices,
                                       .least_inputs = 2,
                                       .outputs = "indices:int64"};

static void translate_require(Translation *t) {
  Builder *b = t->builder;
  const char *message = arena_text(&b->graph->module->arena, attr_string(t, "message", ""));
  if (message == NULL) {
    builder_check(b, fail_memory());
    return;
  }
  add_output(t, op_require(b, t->inputs[0], t->inputs[1], message));
}

static const Translator REQUIRE = {.op = "Require",
                                   .translate = translate_require,
                                   .least_inputs = 2,
                                   .flags = TRANSLATES_ANY_RANK};

const Translator *built_node_translator(const char *op) {
  static const Translator *const NAMED[] = {&IS_TRAINING, &AFTER_ASSIGNING, &KEY_INDICES, &REQUIRE};
  for (size_t i = 0; i < COUNT_OF(NAMED); i++) {
    if (text_equal(op, NAMED[i]->op)) return NAMED[i];
  }
  return NULL;
}
