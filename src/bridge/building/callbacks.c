// Offers R the nodes that a user may supply: each once, with what is known of its inputs.
#include "bridge/building/sites.h"
#include "bridge/entry_points.h"
#include "bridge/model/model.h"
#include "bridge/model/requests.h"
#include "bridge/values.h"
#include "lowering/node.h"
#include "lowering/reachable.h"

typedef struct {
  Observer observer;
  Arena *arena;
  SEXP hook;
  Map ops;     // Those that are offered although they have a translator.
  Map offered; // By the node's address.
} Offering;

typedef struct {
  const Offering *offering;
  const Node *node;
  const Value *inputs; // NULL if the node was never lowered.
} Offer;

static Status call_back(Scope *scope, void *data) {
  const Offer *offer = data;
  Tensor *types = NULL;
  SEXP site;
  if (offer->inputs != NULL) {
    TRY_ALLOC(types = ARENA_NEW(scope_arena(scope), Tensor, offer->node->input_count));
    for (int32_t i = 0; i < offer->node->input_count; i++) {
      types[i] = dereferenced_type(offer->inputs[i]);
    }
  }
  TRY(site_to_r(scope, offer->node, types, &site));
  call_hook(scope, offer->offering->hook, site, NULL);
  return OK;
}

static Status offer_once(Observer *observer, Node *node, const Value *inputs) {
  Offering *offering = (Offering *)observer;
  const bool is_wanted =
      node->translator == NULL || map_get(&offering->ops, bytes_of(node->op_name)) != NOT_FOUND;
  if (!is_wanted || node->graph->is_built) return OK;
  const Span address = {(const uint8_t *)&node->graph->nodes.items[node->id], sizeof(Node *)};
  if (map_get(&offering->offered, address) != NOT_FOUND) return OK;
  TRY(map_put(offering->arena, &offering->offered, address, 0));
  return scope_protect_jumps(call_back, &(Offer){offering, node, inputs});
}

// Calls `hook(site)` for each node that has no translator, or has one of `op_names`.
Status entry_model_call_back(Scope *scope, SEXP native, SEXP ports, SEXP fetches, SEXP op_names,
                             SEXP hook) {
  Inference inference;
  Tensor *outputs;
  TRY(inference_from_r(scope, native, ports, fetches, &inference));
  Offering offering = {.observer = {.before = offer_once, .sees_all = true},
                       .arena = scope_arena(scope),
                       .hook = hook};
  for (R_xlen_t i = 0; i < Rf_xlength(op_names); i++) {
    TRY(map_put(offering.arena, &offering.ops, bytes_of(text_at(op_names, i)), 0));
  }
  TRY(inference_shapes(scope, &inference, &offering.observer, &outputs));

  const Module *module = &inference.source->module;
  for (int64_t g = 0; g < module->graphs.count; g++) {
    const Graph *graph = module->graphs.items[g];
    for (int64_t id = 0; id < graph->nodes.count; id++) {
      TRY(offer_once(&offering.observer, graph->nodes.items[id], NULL));
    }
  }
  return OK;
}

// Gives whether each op in the file has a translator, named by op.
Status entry_model_op_names(Scope *scope, SEXP native) {
  Arena *arena = scope_arena(scope);
  Model *model;
  Map seen = {0};
  NodeList firsts = {0};
  TRY(model_from_r(native, &model));
  for (int64_t g = 0; g < model->source.module.graphs.count; g++) {
    const Graph *graph = model->source.module.graphs.items[g];
    for (int64_t id = 0; id < graph->nodes.count && !graph->is_built; id++) {
      Node *node = graph->nodes.items[id];
      if (map_get(&seen, bytes_of(node->op_name)) != NOT_FOUND) continue;
      TRY(map_put(arena, &seen, bytes_of(node->op_name), 0));
      TRY(VECTOR_PUSH(arena, &firsts, node));
    }
  }
  SEXP known = scope_keep(scope, Rf_allocVector(LGLSXP, firsts.count));
  SEXP names = scope_keep(scope, Rf_allocVector(STRSXP, firsts.count));
  for (int64_t i = 0; i < firsts.count; i++) {
    LOGICAL(known)[i] = firsts.items[i]->translator != NULL;
    set_text(names, i, firsts.items[i]->op_name);
  }
  Rf_setAttrib(known, R_NamesSymbol, names);
  return scope_return(scope, known);
}
