// Shape inference for the graph builder, one node at a time.
#include "bridge/arrays/arrays.h"
#include "bridge/building/fragment.h"
#include "bridge/building/fragment_error.h"
#include "bridge/building/types.h"
#include "bridge/entry_points.h"
#include "bridge/values.h"
#include "bridge/variables/variable.h"
#include "lowering/node.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/known_sizes.h"
#include "ops/state/state.h"
#include "tensorflow/translators.h"

static bool holds_sizes(const Tensor *type) {
  return (type->dtype == DTYPE_INT32 || type->dtype == DTYPE_INT64) && type->shape.rank == 1;
}

// Stands for a shape that is partly known, such as (NA, 3), so that a reshape can learn from it.
static Value partly_known(Builder *b, const Shape *sizes, DType dtype) {
  Value pieces[MAX_RANK];
  for (int32_t i = 0; i < sizes->rank; i++) {
    pieces[i] = sizes->dims[i] == UNKNOWN ? op_parameter(b, &(Tensor){.dtype = DTYPE_INT64})
                                          : op_integer(b, DTYPE_INT64, sizes->dims[i]);
  }
  return op_cast(b, op_join_sizes(b, pieces, sizes->rank), dtype);
}

// A core value that has all that is known of an input.
static Status stand_in(Scope *scope, Builder *b, SEXP list, Value *value) {
  ValueType type;
  Shape sizes;
  TRY(value_type_from_r(list, &type));
  TRY(shape_from_r(type.sizes, &sizes));
  if (type.variable != R_NilValue) {
    Handle held = {0};
    TRY(variable_from_r(type.variable, &held.variables[0]));
    *value = op_handle(b, &held);
  } else if (type.constant != R_NilValue) {
    Tensor *tensor;
    TRY(scope_tensors(scope, 1, &tensor));
    TRY(tensor_from_r(scope, type.constant, &type.description, tensor));
    *value = op_constant(b, tensor);
  } else if (sizes.rank > 0) {
    *value = partly_known(b, &sizes, type.description.dtype);
  } else {
    *value = op_parameter(b, &type.description);
  }
  return builder_take_status(b);
}

// The error that every run of these values would meet, if there is one.
static Status find_failure(Scope *scope, const Graph *graph, const Lowered *lowered) {
  if (lowered->failure.node != NULL) return status_copy(failure_error(lowered->failure.node));
  bool *needed;
  TRY_ALLOC(needed = ARENA_NEW(scope_arena(scope), bool, graph->nodes.count));
  for (int64_t i = 0; i < lowered->output_count; i++) needed[lowered->outputs[i].node->id] = true;
  for (int64_t id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph->nodes.items[id];
    if (!needed[id] || node->body_count > 0) continue;
    if (node->op == &OP_FAILURE) return status_copy(failure_error(node));
    for (int32_t i = 0; i < node->input_count; i++) needed[node->inputs[i].node->id] = true;
  }
  return OK;
}

static Status outputs_to_r(Scope *scope, const Lowered *lowered) {
  SEXP types = scope_keep(scope, Rf_allocVector(VECSXP, lowered->output_count));
  for (int64_t i = 0; i < lowered->output_count; i++) {
    const Value output = lowered->outputs[i];
    SEXP type;
    TRY(type_to_r(scope, value_type(output), &type));
    SET_VECTOR_ELT(types, i, type);
    if (holds_sizes(value_type(output)) && value_constant(output) == NULL) {
      const Shape sizes = known_sizes(output);
      type_set_sizes(type, &sizes);
    }
  }
  return scope_return(scope, types);
}

typedef struct {
  Source source;
  Module core;
} Trial;

static void free_trial(void *resource) {
  Trial *trial = resource;
  module_free(&trial->core);
  source_free(&trial->source);
}

// Infers the types of the outputs of one node of a fragment.
Status entry_graph_infer(Scope *scope, SEXP spec, SEXP input_types) {
  Trial *trial;
  Builder builder = {0};
  NodeFields fields;
  Node *node;
  Value *inputs;
  if (TYPEOF(input_types) != VECSXP) return fail_fragment();
  TRY_ALLOC(trial = ARENA_NEW(scope_arena(scope), Trial, 1));
  TRY(scope_defer(scope, free_trial, trial));
  TRY(module_add_graph(&trial->source.module, NULL, &trial->source.main));
  TRY(module_add_graph(&trial->core, NULL, &builder.graph));
  TRY(node_fields_from_r(spec, &fields));
  TRY(fragment_add_node(scope, &fields, LENGTH(input_types), trial->source.main, &node));
  TRY_ALLOC(inputs = ARENA_NEW(scope_arena(scope), Value, node->input_count));
  for (int32_t i = 0; i < node->input_count; i++) {
    TRY(stand_in(scope, &builder, VECTOR_ELT(input_types, i), &inputs[i]));
  }
  Lowering lowering = {.source = &trial->source};
  const Lowered lowered = lower_node(&builder, &lowering, node, inputs, scope_arena(scope));
  TRY(builder_take_status(&builder));
  TRY(find_failure(scope, builder.graph, &lowered));
  return outputs_to_r(scope, &lowered);
}

// Gives whether the op has a translator.
Status entry_op_is_known(Scope *scope, SEXP op) {
  return scope_return(scope, Rf_ScalarLogical(tensorflow_translator(text_at(op, 0)) != NULL));
}

// Checks a type, and gives it in its usual form.
Status entry_graph_type(Scope *scope, SEXP declared) {
  Tensor description;
  SEXP type;
  TRY(type_from_r(declared, &description));
  TRY(type_to_r(scope, &description, &type));
  return scope_return(scope, type);
}
