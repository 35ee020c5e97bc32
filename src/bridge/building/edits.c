// Applies what callbacks and converters returned to a model's source. R/edit.R has the form.
#include "bridge/building/fragment.h"
#include "bridge/building/fragment_error.h"
#include "bridge/building/sites.h"
#include "bridge/entry_points.h"
#include "bridge/fields.h"
#include "bridge/model/model.h"
#include "bridge/values.h"

static Status find_values(Graph *graph, SEXP names, Value **values, int32_t *count) {
  if (TYPEOF(names) != STRSXP) return fail_fragment();
  *count = LENGTH(names);
  TRY_ALLOC(*values = ARENA_NEW(&graph->module->arena, Value, *count));
  for (int32_t i = 0; i < *count; i++) {
    (*values)[i] = graph_find_value(graph, bytes_of(text_at(names, i)));
    if ((*values)[i].node == NULL) return fail_fragment();
  }
  return OK;
}

// The replacement inherits the control dependencies of each node that it bypasses.
static Status bypass(Node *node, Node *replacement, SEXP names) {
  Arena *arena = &node->graph->module->arena;
  Value *bypassed = NULL;
  VECTOR(Node *) controls = {0};
  TRY(find_values(node->graph, names, &bypassed, &replacement->control_count));
  TRY_ALLOC(replacement->controls = ARENA_NEW(arena, Node *, replacement->control_count));
  for (int32_t i = -1; i < replacement->control_count; i++) {
    Node *waiting = i < 0 ? node : bypassed[i].node;
    if (i >= 0) replacement->controls[i] = waiting;
    for (int32_t k = 0; k < waiting->control_count; k++) {
      TRY(VECTOR_PUSH(arena, &controls, waiting->controls[k]));
    }
  }
  node->controls = controls.items;
  node->control_count = (int32_t)controls.count;
  return OK;
}

Status entry_model_edit(Scope *scope, SEXP native, SEXP edit) {
  Model *model;
  Node *node, *replacement;
  TRY(model_from_r(native, &model));
  SEXP fragment, inputs, bypassed;
  TRY(READ_FIELDS(edit, "edit", R_FIELD(graph), R_FIELD(name), FIELD(fragment), FIELD(inputs),
                  FIELD(bypassed)));
  TRY(site_from_r(&model->source, edit, &node));
  Module *module = &model->source.module;
  TRY(node_new_replacement(node, &CALL_BODY, 0, &replacement));
  replacement->body_count = 1;
  TRY_ALLOC(replacement->bodies = ARENA_NEW(&module->arena, Graph *, 1));
  TRY(fragment_to_function(scope, fragment, module, replacement->bodies));
  TRY(find_values(node->graph, inputs, &replacement->inputs, &replacement->input_count));
  TRY(bypass(node, replacement, bypassed));
  model_forget_plans(model);
  node->replacement = replacement;
  return OK;
}

// Sets the `file_axes` of bindings, from integer vectors named by slot.
Status entry_model_swap_back(Scope *scope, SEXP native, SEXP file_axes) {
  (void)scope;
  Model *model;
  TRY(model_from_r(native, &model));
  model_forget_plans(model);
  Source *source = &model->source;
  SEXP slots = Rf_getAttrib(file_axes, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(slots); i++) {
    SEXP axes = VECTOR_ELT(file_axes, i);
    const int64_t index = map_get(&source->slots, bytes_of(text_at(slots, i)));
    if (index == NOT_FOUND || TYPEOF(axes) != INTSXP || XLENGTH(axes) > MAX_RANK) {
      return fail_fragment();
    }
    Binding *binding = &source->bindings.items[index];
    binding->file_rank = LENGTH(axes);
    TRY_ALLOC(binding->file_axes = ARENA_COPY(&source->module.arena, INTEGER(axes), LENGTH(axes)));
  }
  return OK;
}
