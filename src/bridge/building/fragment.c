#include "bridge/building/fragment.h"

#include <inttypes.h>

#include "bridge/building/attrs.h"
#include "bridge/building/inner_model.h"
#include "bridge/building/user_function.h"
#include "bridge/entry_points.h"
#include "bridge/model/model.h"
#include "bridge/values.h"
#include "lowering/lower.h"
#include "ops/state/state.h"
#include "tensorflow/training/prepare.h"
#include "tensorflow/translators.h"

enum { FRAGMENT_VERSION = 1 };

Status fail_fragment(void) {
  return fail(ERROR_ARGUMENT, "This is not a graph that thaw built, or it has been changed.");
}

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

// The builder has TensorFlow's operators, and two that no file can name.
static const Translator *builder_translator(const char *op) {
  if (text_equal(op, IS_TRAINING.op)) return &IS_TRAINING;
  return text_equal(op, AFTER_ASSIGNING.op) ? &AFTER_ASSIGNING : tensorflow_translator(op);
}

Status fragment_add_node(Scope *scope, SEXP spec, int32_t input_count, Graph *graph, Node **node) {
  const char *name = text_element(spec, "name"), *op = text_element(spec, "op");
  if (name == NULL || op == NULL) return fail_fragment();
  TRY(graph_add_named_node(graph, name, op, input_count, node));

  SEXP user = list_element(spec, "user"), inner = list_element(spec, "inner");
  const char *slot = text_element(spec, "slot");
  if (user != R_NilValue) return user_function_from_r(user, *node);
  if (inner != R_NilValue) return inner_model_from_r(scope, inner, *node);
  if (slot != NULL) {
    TRY_ALLOC((*node)->params = arena_text(&graph->module->arena, bytes_of(slot)));
    (*node)->translator = &SLOT;
    return OK;
  }
  (*node)->translator = builder_translator(op);
  return attrs_from_r(scope, list_element(spec, "attrs"), list_element(spec, "kinds"), *node);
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
    SEXP spec = VECTOR_ELT(specs, i), inputs = list_element(spec, "inputs");
    Node *node;
    TRY(fragment_add_node(scope, spec, reference_count(inputs), graph, &node));
    for (int32_t k = 0; k < node->input_count; k++) {
      TRY(resolve(graph, i, inputs, k, &node->inputs[k]));
    }
  }
  return OK;
}

// Fills an empty graph.
static Status fragment_to_graph(Scope *scope, SEXP fragment, Graph *graph) {
  R_CheckStack(); // Bodies nest.
  SEXP version = list_element(fragment, "version");
  if (TYPEOF(version) != INTSXP || XLENGTH(version) != 1) return fail_fragment();
  if (INTEGER_ELT(version, 0) > FRAGMENT_VERSION) {
    return fail(ERROR_UNSUPPORTED, "The model was saved by a newer version of thaw.\nUpdate thaw.");
  }
  graph->is_built = true;
  TRY(add_nodes(scope, list_element(fragment, "nodes"), graph));

  Arena *arena = &graph->module->arena;
  SEXP parameters = list_element(fragment, "parameters");
  SEXP results = list_element(fragment, "results");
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
