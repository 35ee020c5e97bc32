// What R asks about a model without running it.
#include "bridge/entry_points.h"
#include "bridge/model/model.h"
#include "bridge/model/requests.h"
#include "bridge/values.h"
#include "lowering/reachable.h"

// Gives whether each name is that of a node or of one of its outputs.
Status entry_model_has_values(Scope *scope, SEXP native, SEXP names) {
  Model *model;
  TRY(model_from_r(native, &model));
  SEXP found = scope_keep(scope, Rf_allocVector(LGLSXP, XLENGTH(names)));
  for (R_xlen_t i = 0; i < XLENGTH(found); i++) {
    const Span name = bytes_of(text_at(names, i));
    LOGICAL(found)[i] = graph_find_value(model->source.main, name).node != NULL;
  }
  return scope_return(scope, found);
}

// Gives the names of the main graph's nodes.
Status entry_model_node_names(Scope *scope, SEXP native) {
  Model *model;
  TRY(model_from_r(native, &model));
  const Graph *graph = model->source.main;
  SEXP names = scope_keep(scope, Rf_allocVector(STRSXP, graph->nodes.count));
  for (int64_t i = 0; i < graph->nodes.count; i++) {
    set_text(names, i, graph->nodes.items[i]->name);
  }
  return scope_return(scope, names);
}

// Gives the `dtype` and `shape` of each fetch.
Status entry_model_infer_shapes(Scope *scope, SEXP native, SEXP ports, SEXP fetches) {
  Inference inference;
  Tensor *outputs;
  TRY(inference_from_r(scope, native, ports, fetches, &inference));
  TRY(inference_shapes(scope, &inference, NULL, &outputs));

  SEXP result = scope_keep(scope, NAMED_LIST("dtype", "shape"));
  SEXP dtypes = list_add_vector(result, 0, STRSXP, inference.request.fetch_count);
  SEXP shapes = list_add_vector(result, 1, VECSXP, inference.request.fetch_count);
  for (int32_t i = 0; i < inference.request.fetch_count; i++) {
    SET_STRING_ELT(dtypes, i, dtype_to_r_char(outputs[i].dtype));
    SET_VECTOR_ELT(shapes, i, shape_to_r(&outputs[i].shape));
  }
  return scope_return(scope, result);
}

// Gives for each node that the run might need, its `name`, `op`, `graph` (empty for the main one),
// `id` there, and whether thaw can run it (`known`).
Status entry_model_reachable(Scope *scope, SEXP native, SEXP feeds, SEXP fetches, SEXP targets) {
  Model *model;
  Request request;
  NodeList nodes = {0};
  TRY(model_from_r(native, &model));
  TRY(request_from_r(scope_arena(scope), model, feeds, fetches, targets, &request));
  TRY(find_reachable(&request, scope_arena(scope), &nodes));

  SEXP result = scope_keep(scope, NAMED_LIST("name", "op", "graph", "id", "known"));
  for (int32_t column = 0; column < 3; column++) {
    list_add_vector(result, column, STRSXP, nodes.count);
  }
  SEXP ids = list_add_vector(result, 3, INTSXP, nodes.count);
  SEXP known = list_add_vector(result, 4, LGLSXP, nodes.count);
  for (int64_t i = 0; i < nodes.count; i++) {
    const Node *node = nodes.items[i];
    const char *const texts[] = {node->name, node->op_name, node->graph->name};
    for (int32_t column = 0; column < 3; column++) {
      set_text(VECTOR_ELT(result, column), i, texts[column]);
    }
    INTEGER(ids)[i] = node->id;
    LOGICAL(known)[i] = node->translator != NULL || node->replacement != NULL;
  }
  return scope_return(scope, result);
}
