#include "bridge/building/inner_model.h"

#include "bridge/building/fragment_error.h"
#include "bridge/conditions.h"
#include "bridge/fields.h"
#include "bridge/model/model.h"
#include "bridge/values.h"
#include "lowering/built_nodes.h"

static Status find_bindings(SEXP slots, Arena *arena, InnerModel *inner) {
  Binding *bindings;
  if (TYPEOF(slots) != STRSXP) return fail_fragment();
  inner->binding_count = LENGTH(slots);
  TRY_ALLOC(inner->bindings = bindings = ARENA_NEW(arena, Binding, inner->binding_count));
  for (int32_t i = 0; i < inner->binding_count; i++) {
    const Binding *binding = source_find_binding(inner->source, text_at(slots, i));
    if (binding == NULL) return fail_fragment();
    bindings[i] = *binding;
  }
  return OK;
}

Status inner_model_from_r(Scope *scope, SEXP spec, Node *node) {
  Arena *arena = &node->graph->module->arena;
  SEXP model, feeds, fetches, slots;
  Model *opened;
  InnerModel *inner;
  TRY(READ_FIELDS(spec, "inner model", FIELD(model), FIELD(feeds), FIELD(fetches), FIELD(slots)));
  TRY(model_from_r(scope_keep(scope, call_package_function("model_native", &model, 1)), &opened));
  TRY_ALLOC(inner = ARENA_NEW(arena, InnerModel, 1));
  inner->source = &opened->source;
  TRY(request_from_r(arena, opened, feeds, fetches, R_NilValue, &inner->request));
  TRY(find_bindings(slots, arena, inner));
  return node_set_inner_model(node, inner);
}
