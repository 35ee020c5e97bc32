#include "bridge/building/fragment.h"

#include <inttypes.h>

#include "bridge/building/attrs.h"
#include "bridge/building/fragment_error.h"
#include "bridge/building/inner_model.h"
#include "bridge/building/user_function.h"
#include "bridge/entry_points.h"
#include "bridge/fields.h"
#include "bridge/model/model.h"
#include "lowering/built_nodes.h"
#include "tensorflow/training/prepare.h"
#include "tensorflow/translators.h"

enum { FRAGMENT_VERSION = 1 };

// The builder has TensorFlow's operators, and a few that no file can name.
static const Translator *builder_translator(const char *op) {
  const Translator *own = built_node_translator(op);
  return own != NULL ? own : tensorflow_translator(op);
}

Status node_fields_from_r(SEXP list, NodeFields *spec) {
  *spec = (NodeFields){0};
  return READ_FIELDS(list, "node", MEMBER(spec, name), MEMBER(spec, op),
                     OPTIONAL_MEMBER(spec, inputs), OPTIONAL_MEMBER(spec, attrs),
                     OPTIONAL_MEMBER(spec, kinds), OPTIONAL_MEMBER(spec, slot),
                     OPTIONAL_MEMBER(spec, user), OPTIONAL_MEMBER(spec, inner), R_FIELD(types));
}

Status fragment_add_node(Scope *scope, const NodeFields *spec, int32_t input_count, Graph *graph,
                         Node **node) {
  TRY(graph_add_named_node(graph, spec->name, spec->op, input_count, node));
  if (spec->user != R_NilValue) return user_function_from_r(spec->user, *node);
  if (spec->inner != R_NilValue) return inner_model_from_r(scope, spec->inner, *node);
  if (spec->slot != NULL) return node_set_slot(*node, spec->slot);
  (*node)->translator = builder_translator(spec->op);
  return attrs_from_r(scope, spec->attrs, spec->kinds, fragment_to_function, *node);
}

// References are pairs of integers: the index of an earlier node and of its output, both from 1.
static int32_t reference_count(SEXP references) {
  return TYPEOF(references) == INTSXP ? LENGTH(references) / 2 : 0;
}

static Status resolve(const Graph *graph, int64_t earlier, SEXP references, R_xlen_t index,
                      Value *value) {
  const int position = INTEGER_ELT(references, 2 * index);
  const int output = INTEGER_ELT(references, 2 * index + 1);
  if (position < 1 || position > earlier || output < 1) return fail_fragment();
  *value = (Value){graph->nodes.items[position - 1], output - 1};
  return OK;
}

static Status add_nodes(Scope *scope, SEXP specs, Graph *graph) {
  if (TYPEOF(specs) != VECSXP) return fail_fragment();
  for (R_xlen_t i = 0; i < XLENGTH(specs); i++) {
    NodeFields spec;
    Node *node;
    TRY(node_fields_from_r(VECTOR_ELT(specs, i), &spec));
    TRY(fragment_add_node(scope, &spec, reference_count(spec.inputs), graph, &node));
    for (int32_t k = 0; k < node->input_count; k++) {
      TRY(resolve(graph, i, spec.inputs, k, &node->inputs[k]));
    }
  }
  return OK;
}

// Fills an empty graph.
static Status fragment_to_graph(Scope *scope, SEXP fragment, Graph *graph) {
  R_CheckStack(); // Bodies nest.
  int32_t version;
  SEXP nodes, parameters, results;
  TRY(PICK_FIELDS(fragment, "graph", FIELD(version)));
  if (version > FRAGMENT_VERSION) {
    return fail(ERROR_UNSUPPORTED, "The model was saved by a newer version of thaw.\nUpdate thaw.");
  }
  TRY(READ_FIELDS(fragment, "graph", FIELD(version), FIELD(nodes), FIELD(parameters),
                  FIELD(results)));
  graph->is_built = true;
  TRY(add_nodes(scope, nodes, graph));

  Arena *arena = &graph->module->arena;
  Value value = {0};
  for (int32_t i = 0; i < reference_count(parameters); i++) {
    TRY(resolve(graph, graph->nodes.count, parameters, i, &value));
    TRY(VECTOR_PUSH(arena, &graph->parameters, value.node));
  }
  for (int32_t i = 0; i < reference_count(results); i++) {
    TRY(resolve(graph, graph->nodes.count, results, i, &value));
    TRY(VECTOR_PUSH(arena, &graph->results, value));
  }
  return OK;
}

Status fragment_to_function(Scope *scope, SEXP fragment, Module *module, Graph **function) {
  const char *name;
  TRY_ALLOC(name =
                arena_format(scope_arena(scope), "<fragment %" PRId64 ">", module->graphs.count));
  TRY(module_add_graph(module, name, function));
  return fragment_to_graph(scope, fragment, *function);
}

// Gives a native model that has the fragment as its main graph.
Status entry_fragment_open(Scope *scope, SEXP fragment) {
  Model *model;
  SEXP pointer;
  TRY(model_to_new_pointer(scope, &model, &pointer));
  TRY(fragment_to_graph(scope, fragment, model->source.main));
  TRY(prepare_built_graph(scope_arena(scope), &model->source));
  return scope_return(scope, pointer);
}
