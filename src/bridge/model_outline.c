// The steps between a model's inputs and outputs, for summaries and plots.
#include "bridge/entry_points.h"
#include "bridge/requests.h"
#include "bridge/values.h"
#include "bridge/variable.h"
#include "lowering/survey.h"
#include "ops/state.h"

typedef VECTOR(int32_t) Places;

// A call in progress, and the first core node that it adds.
typedef struct {
  const Node *node;
  const Graph *graph;
  int64_t first;
} OpenCall;

typedef struct {
  Observer observer;
  Arena *arena;
  Map variables; // Their places in the list from R, by address.
  VECTOR(OpenCall) calls;
  const Tensor **shown; // By node: the first of its outputs that is used. A loop's counter is not.
} Outline;

static Status begin_call(Observer *observer, Node *node, const Value *inputs) {
  Outline *outline = (Outline *)observer;
  if (node_function(node, "f") == NULL || node->input_count == 0) return OK;
  const Graph *graph = inputs[0].node->graph;
  if (graph == NULL) return OK;
  return VECTOR_PUSH(outline->arena, &outline->calls, (OpenCall){node, graph, graph->nodes.count});
}

// The names in a function do not say which layer called it, so they take the call's scope.
static Status end_call(Observer *observer, Node *node, const Value *outputs, int64_t count) {
  (void)outputs;
  (void)count;
  Outline *outline = (Outline *)observer;
  if (outline->calls.count == 0 || outline->calls.items[outline->calls.count - 1].node != node) {
    return OK;
  }
  const OpenCall call = outline->calls.items[--outline->calls.count];
  const char *slash = strrchr(node->name, '/');
  for (int64_t i = call.first; slash != NULL && i < call.graph->nodes.count; i++) {
    Node *inner = call.graph->nodes.items[i];
    TRY_ALLOC(inner->name = arena_format(outline->arena, "%.*s/%s", (int)(slash - node->name),
                                         node->name, inner->name));
  }
  return OK;
}

static Status index_variables(Scope *scope, SEXP handles, Outline *outline) {
  Variable **variables;
  TRY(variables_from_r(scope, handles, &variables));
  for (R_xlen_t i = 0; i < XLENGTH(handles); i++) {
    const Span address = BYTES_OF(variables[i]);
    TRY(map_put(outline->arena, &outline->variables, address, i));
  }
  return OK;
}

// The variables that a node reads, in its bodies too.
static Status find_reads(const Outline *outline, Node *node, Places *reads) {
  const Variable *variable = value_variable((Value){node, 0});
  const int64_t place = map_get(&outline->variables, BYTES_OF(variable));
  if (place != NOT_FOUND) TRY(VECTOR_PUSH(outline->arena, reads, (int32_t)place + 1));
  for (int32_t b = 0; b < node->body_count; b++) {
    for (int64_t i = 0; i < node->bodies[b]->nodes.count; i++) {
      TRY(find_reads(outline, node->bodies[b]->nodes.items[i], reads));
    }
  }
  return OK;
}

static void note_uses(const Outline *outline, const Value *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    const Tensor **shown = &outline->shown[values[i].node->id], *used = value_type(values[i]);
    if (*shown == NULL || used < *shown) *shown = used;
  }
}

static Status choose_outputs(const Graph *graph, Outline *outline) {
  TRY_ALLOC(outline->shown = ARENA_NEW(outline->arena, const Tensor *, graph->nodes.count));
  for (int64_t i = 0; i < graph->nodes.count; i++) {
    note_uses(outline, graph->nodes.items[i]->inputs, graph->nodes.items[i]->input_count);
  }
  note_uses(outline, graph->results.items, graph->results.count);
  return OK;
}

static Status node_to_r(const Outline *outline, Node *node, SEXP columns) {
  set_text(VECTOR_ELT(columns, 0), node->id, node->name);
  set_text(VECTOR_ELT(columns, 1), node->id, node->op_name);
  const Tensor *shown = outline->shown[node->id] != NULL ? outline->shown[node->id] : node->outputs;
  if (node->output_count > 0 && shown->dtype != DTYPE_LIST) {
    SET_VECTOR_ELT(VECTOR_ELT(columns, 2), node->id, shape_to_r(&shown->shape));
  }
  SEXP inputs = list_add_vector(VECTOR_ELT(columns, 3), node->id, INTSXP, node->input_count);
  for (int32_t i = 0; i < node->input_count; i++) INTEGER(inputs)[i] = node->inputs[i].node->id + 1;
  Places reads = {0};
  TRY(find_reads(outline, node, &reads));
  SEXP places = list_add_vector(VECTOR_ELT(columns, 4), node->id, INTSXP, reads.count);
  for (int64_t i = 0; i < reads.count; i++) INTEGER(places)[i] = reads.items[i];
  return OK;
}

// (pointer, ports that are fed, fetches, a list of variables) -> for each core node, the feeds
// first: its `name`, `op` and `shape`, the places of its `inputs` and of the variables that it
// `reads`; and the places of the `results`
Status entry_model_outline(Scope *scope, const SEXP args[]) {
  Survey survey;
  Module *module;
  Graph *graph;
  Outline outline = {.observer = {.before = begin_call, .after = end_call},
                     .arena = scope_arena(scope)};
  TRY(survey_from_r(scope, args, &survey));
  TRY(index_variables(scope, args[3], &outline));
  TRY(scope_module(scope, &module));
  TRY(survey_build(survey.source, &survey.request, survey.inputs, &outline.observer, module,
                   &graph));
  TRY(choose_outputs(graph, &outline));

  SEXP columns = scope_keep(scope, NAMED_LIST("name", "op", "shape", "inputs", "reads", "results"));
  for (int32_t i = 0; i < 5; i++) {
    list_add_vector(columns, i, i < 2 ? STRSXP : VECSXP, graph->nodes.count);
  }
  for (int64_t i = 0; i < graph->nodes.count; i++) {
    TRY(node_to_r(&outline, graph->nodes.items[i], columns));
  }
  SEXP results = list_add_vector(columns, 5, INTSXP, survey.request.fetch_count);
  for (int32_t i = 0; i < survey.request.fetch_count; i++) {
    INTEGER(results)[i] = graph->results.items[i].node->id + 1;
  }
  return scope_return(scope, columns);
}
