#include "bridge/building/inner_model.h"

#include "bridge/building/fragment.h"
#include "bridge/conditions.h"
#include "bridge/model/model.h"
#include "bridge/model/requests.h"
#include "bridge/values.h"
#include "ops/state/state.h"

typedef struct {
  const Source *source;
  Request request;
  Binding *bindings; // The inner model's, for the slots that the node's inputs fill.
  int32_t binding_count;
} InnerModel;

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

static Status find_bindings(SEXP slots, Arena *arena, InnerModel *inner) {
  if (TYPEOF(slots) != STRSXP) return fail_fragment();
  inner->binding_count = LENGTH(slots);
  TRY_ALLOC(inner->bindings = ARENA_NEW(arena, Binding, inner->binding_count));
  for (int32_t i = 0; i < inner->binding_count; i++) {
    const Binding *binding = source_find_binding(inner->source, text_at(slots, i));
    if (binding == NULL) return fail_fragment();
    inner->bindings[i] = *binding;
  }
  return OK;
}

Status inner_model_from_r(Scope *scope, SEXP spec, Node *node) {
  Arena *arena = &node->graph->module->arena;
  Model *model;
  InnerModel *inner;
  SEXP pointer = call_package_function("model_native", (SEXP[]){list_element(spec, "model")}, 1);
  TRY(model_from_r(scope_keep(scope, pointer), &model));
  TRY_ALLOC(inner = ARENA_NEW(arena, InnerModel, 1));
  inner->source = &model->source;

  Request *request = &inner->request;
  TRY(lasting_request_from_r(scope, model, spec, arena, request));
  TRY(find_bindings(list_element(spec, "slots"), arena, inner));
  if (node->input_count != request->feed_count + inner->binding_count) return fail_fragment();
  node->params = inner;
  node->translator = &INNER_MODEL;
  return OK;
}
