// Runs converters on a TensorFlow model, and shows their matches to R.
#include "bridge/building/sites.h"
#include "bridge/building/types.h"
#include "bridge/entry_points.h"
#include "bridge/fields.h"
#include "bridge/model/model.h"
#include "bridge/model/requests.h"
#include "bridge/values.h"
#include "tensorflow/conversion.h"
#include "tensorflow/weights.h"

typedef struct {
  Conversion conversion;
  SEXP hook;
} HostedConversion;

typedef struct {
  const HostedConversion *hosted;
  int32_t converter;
  const Match *match;
} Offer;

// The node that an op's term matched, and the Identity nodes on the way to it.
static SEXP path_to_r(const Capture *capture) {
  R_xlen_t length = 1;
  for (Node *at = capture->inputs->node; at != capture->value.node; at = at->inputs[0].node) {
    length++;
  }
  SEXP names = PROTECT(Rf_allocVector(STRSXP, length));
  const Node *at = capture->inputs->node;
  for (R_xlen_t i = 0; i < length; i++) {
    if (i > 0) at = at->inputs[0].node;
    set_text(names, i, at->name);
  }
  UNPROTECT(1);
  return names;
}

// A list of the node's `site`, and the `inner` matches at the indices of its inputs. Each of those
// adds its `path`. The limit on a pattern's terms bounds the recursion.
static Status match_to_r(Scope *scope, const Offer *offer, int32_t index, SEXP *result) {
  const Conversion *conversion = &offer->hosted->conversion;
  const Term *terms = conversion->converters[offer->converter].pattern.terms;
  const Capture *captures = offer->match->captures;
  const Node *node = captures[index].value.node;
  SEXP site;
  TRY(site_to_r(scope, node, conversion_types(conversion, node)->inputs, &site));
  *result = scope_keep(scope, NAMED_LIST("site", "inner", "path", "outputs"));
  SET_VECTOR_ELT(*result, 0, site);
  SEXP inner = list_add_vector(*result, 1, VECSXP, node->input_count);
  for (int32_t i = index + 1; i < terms[index].end; i = terms[i].end) {
    if (terms[i].kind != TERM_OP) continue;
    SEXP nested;
    TRY(match_to_r(scope, offer, i, &nested));
    SET_VECTOR_ELT(nested, 2, path_to_r(&captures[i]));
    SET_VECTOR_ELT(inner, captures[i].inputs - node->inputs, nested);
  }
  return OK;
}

// The root's match adds the types of its `outputs`.
static Status call_converter(Scope *scope, void *data) {
  const Offer *offer = data;
  const NodeTypes *types =
      conversion_types(&offer->hosted->conversion, offer->match->captures[0].value.node);
  SEXP match;
  TRY(match_to_r(scope, offer, 0, &match));
  SEXP outputs = list_add_vector(match, 3, VECSXP, types->output_count);
  for (int64_t i = 0; i < types->output_count; i++) {
    SEXP type;
    TRY(type_to_r(scope, &types->outputs[i], &type));
    SET_VECTOR_ELT(outputs, i, type);
  }
  call_hook(scope, offer->hosted->hook, match,
            scope_keep(scope, Rf_ScalarInteger(offer->converter + 1)));
  return OK;
}

static Status offer_match(Conversion *conversion, int32_t converter, const Match *match) {
  Offer offer = {(const HostedConversion *)conversion, converter, match};
  return scope_protect_jumps(call_converter, &offer);
}

static Status converters_from_r(Scope *scope, SEXP list, Conversion *conversion) {
  Converter *converters;
  TRY_ALLOC(converters = ARENA_NEW(scope_arena(scope), Converter, XLENGTH(list)));
  for (R_xlen_t i = 0; i < XLENGTH(list); i++) {
    const char *topology;
    SEXP use;
    TRY(PICK_FIELDS(VECTOR_ELT(list, i), "converter", FIELD(topology), FIELD(use)));
    TRY(pattern_parse(topology, &converters[i].pattern));
    converters[i].is_built_in = TYPEOF(use) == STRSXP;
    converters[i].use = converters[i].is_built_in ? weight_use_from_name(text_at(use, 0)) : 0;
  }
  conversion->converters = converters;
  conversion->converter_count = LENGTH(list);
  return OK;
}

static Status add_sites(Scope *scope, const NodeList *nodes, SEXP list, R_xlen_t index) {
  SEXP sites = list_add_vector(list, index, VECSXP, nodes->count);
  for (int64_t i = 0; i < nodes->count; i++) {
    SEXP site;
    TRY(site_to_r(scope, nodes->items[i], NULL, &site));
    SET_VECTOR_ELT(sites, i, site);
  }
  return OK;
}

static void free_conversion(void *conversion) {
  conversion_free(conversion);
}

// Calls `hook(match, converter)` for each match of a user's converter. Gives the sites of the
// `weights` and `statistics` that the built-in converters claimed.
Status entry_model_convert(Scope *scope, SEXP native, SEXP ports, SEXP fetches, SEXP converters,
                           SEXP hook) {
  Inference inference;
  HostedConversion *hosted;
  TRY(inference_from_r(scope, native, ports, fetches, &inference));
  TRY_ALLOC(hosted = ARENA_NEW(scope_arena(scope), HostedConversion, 1));
  Conversion *conversion = &hosted->conversion;
  *conversion = (Conversion){.source = inference.source,
                             .request = &inference.request,
                             .inputs = inference.inputs,
                             .offer = offer_match};
  hosted->hook = hook;
  TRY(scope_defer(scope, free_conversion, conversion));
  TRY(converters_from_r(scope, converters, conversion));
  TRY(conversion_run(conversion));

  SEXP claimed = scope_keep(scope, NAMED_LIST("weights", "statistics"));
  TRY(add_sites(scope, &conversion->weights, claimed, 0));
  TRY(add_sites(scope, &conversion->statistics, claimed, 1));
  return scope_return(scope, claimed);
}

// Gives the number of ops in a pattern.
Status entry_pattern_size(Scope *scope, SEXP text) {
  Pattern pattern;
  TRY(pattern_parse(text_at(text, 0), &pattern));
  return scope_return(scope, Rf_ScalarInteger(pattern.op_count));
}

static bool is_update(const Node *node) {
  const char *op = node->op_name;
  if (strncmp(op, "Resource", strlen("Resource")) == 0) op += strlen("Resource");
  return strncmp(op, "Apply", strlen("Apply")) == 0;
}

// Gives the sites of the main graph's Apply* and ResourceApply* nodes.
Status entry_model_updates(Scope *scope, SEXP native) {
  Model *model;
  NodeList updates = {0};
  TRY(model_from_r(native, &model));
  const Graph *graph = model->source.main;
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    Node *node = graph->nodes.items[id];
    if (is_update(node)) TRY(VECTOR_PUSH(scope_arena(scope), &updates, node));
  }
  SEXP holder = scope_keep(scope, Rf_allocVector(VECSXP, 1));
  TRY(add_sites(scope, &updates, holder, 0));
  return scope_return(scope, VECTOR_ELT(holder, 0));
}
