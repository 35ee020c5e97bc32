#include "bridge/building/sites.h"

#include "bridge/building/attrs.h"
#include "bridge/building/fragment_error.h"
#include "bridge/building/types.h"
#include "bridge/entry_points.h"
#include "bridge/fields.h"
#include "bridge/model/model.h"
#include "bridge/values.h"
#include "bridge/variables/variable.h"
#include "proto/tensor_proto.h"
#include "tensorflow/flat_graph.h"

const char *tensor_name(Arena *arena, Value value) {
  return arena_format(arena, "%s:%d", value.node->name, value.index);
}

SEXP call_hook(Scope *scope, SEXP hook, SEXP first, SEXP second) {
  SEXP call = second == NULL ? Rf_lang2(hook, first) : Rf_lang3(hook, first, second);
  return scope_keep(scope, Rf_eval(scope_keep(scope, call), R_BaseEnv));
}

Status site_to_r(Scope *scope, const Node *node, const Tensor *input_types, SEXP *site) {
  const char *key;
  TRY_ALLOC(key = slot_name(scope_arena(scope), node, ""));
  *site = scope_keep(scope, NAMED_LIST("graph", "name", "op", "key", "inputs"));
  SET_VECTOR_ELT(*site, 0, text_to_r(node->graph->name));
  SET_VECTOR_ELT(*site, 1, text_to_r(node->name));
  SET_VECTOR_ELT(*site, 2, text_to_r(node->op_name));
  SET_VECTOR_ELT(*site, 3, text_to_r(key));
  SEXP inputs = list_add_vector(*site, 4, VECSXP, node->input_count);
  for (int32_t i = 0; i < node->input_count; i++) {
    const Tensor unknown = {.shape = UNKNOWN_SHAPE};
    const char *tensor;
    SEXP type, input = SET_VECTOR_ELT(inputs, i, NAMED_LIST("tensor", "type"));
    TRY_ALLOC(tensor = tensor_name(scope_arena(scope), node->inputs[i]));
    SET_VECTOR_ELT(input, 0, text_to_r(tensor));
    TRY(type_to_r(scope, input_types != NULL ? &input_types[i] : &unknown, &type));
    SET_VECTOR_ELT(input, 1, type);
  }
  return OK;
}

Status site_from_r(const Source *source, SEXP site, Node **node) {
  const char *graph, *name;
  TRY(PICK_FIELDS(site, "site", FIELD(graph), FIELD(name)));
  const Graph *owner = *graph == '\0' ? source->main : module_find_function(&source->module, graph);
  *node = owner != NULL ? graph_find_node(owner, bytes_of(name)) : NULL;
  return *node != NULL ? OK : fail_fragment();
}

static Status node_at(SEXP pointer, SEXP site, Node **node) {
  Model *model;
  TRY(model_from_r(pointer, &model));
  return site_from_r(&model->source, site, node);
}

// Gives the node's attributes.
Status entry_site_attrs(Scope *scope, SEXP native, SEXP site) {
  Node *node;
  SEXP attrs;
  TRY(node_at(native, site, &node));
  TRY(attrs_to_r(scope, node, &attrs));
  return scope_return(scope, attrs);
}

// Gives a new variable that holds the constant at `site`. With `swaps_bytes`, raw elements are read
// in the other byte order.
Status entry_site_constant(Scope *scope, SEXP native, SEXP site, SEXP swaps_bytes) {
  Node *node;
  Tensor *tensor;
  SEXP handle;
  const char *key;
  TRY(node_at(native, site, &node));
  const Literal *literal = constant_literal(node);
  if (literal == NULL) return fail(ERROR_FORMAT, "Constant `%s` can't be read.", node->name);
  TRY(scope_tensors(scope, 1, &tensor));
  TRY(literal_expand(literal, tensor));
  if (literal->is_raw && !dtype_holds_bytes(tensor->dtype) && Rf_asLogical(swaps_bytes) == TRUE) {
    TRY(tensor_make_writable(tensor));
    elements_reorder_bytes(tensor->dtype, BYTE_ORDER_BIG, tensor->bytes, tensor_count(tensor));
  }
  TRY_ALLOC(key = slot_name(scope_arena(scope), node, ""));
  TRY(tensor_to_variable(scope, key, tensor, &handle));
  return scope_return(scope, handle);
}

// Gives, for each key, the type of the file's constant that has it, or NULL.
Status entry_model_constants(Scope *scope, SEXP native, SEXP keys) {
  Arena *arena = scope_arena(scope);
  Model *model;
  Map indices = {0};
  TRY(model_from_r(native, &model));
  for (R_xlen_t i = 0; i < XLENGTH(keys); i++) {
    TRY(map_put(arena, &indices, bytes_of(text_at(keys, i)), i));
  }
  SEXP types = scope_keep(scope, Rf_allocVector(VECSXP, XLENGTH(keys)));
  for (int64_t g = 0; g < model->source.module.graphs.count; g++) {
    const Graph *graph = model->source.module.graphs.items[g];
    for (int64_t id = 0; id < graph->nodes.count && !graph->is_built; id++) {
      const Literal *literal = constant_literal(graph->nodes.items[id]);
      if (literal == NULL) continue;
      const char *key;
      TRY_ALLOC(key = slot_name(arena, graph->nodes.items[id], ""));
      const int64_t index = map_get(&indices, bytes_of(key));
      if (index == NOT_FOUND) continue;
      const Tensor description = tensor_description(literal->stored.dtype, &literal->shape);
      SEXP type;
      TRY(type_to_r(scope, &description, &type));
      SET_VECTOR_ELT(types, (R_xlen_t)index, type);
    }
  }
  return scope_return(scope, types);
}
