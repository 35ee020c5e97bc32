#include "bridge/building/graph_value.h"

#include "bridge/arrays/arrays.h"
#include "bridge/building/fragment.h"
#include "bridge/entry_points.h"
#include "bridge/values.h"
#include "bridge/variables/variable.h"
#include "lowering/node.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/known_sizes.h"
#include "ops/state/state.h"
#include "tensorflow/translators.h"

// Enough for the shapes, axes and paddings that decide the shapes of other values.
enum { MOST_KNOWN_ELEMENTS = 4 * MAX_RANK };

enum { FIELD_DTYPE, FIELD_SHAPE, FIELD_ITEM_DTYPE, FIELD_CONSTANT, FIELD_SIZES };

// Whether a type would hold the tensor's elements.
static bool is_small_constant(const Tensor *tensor) {
  return tensor_has_data(tensor) && tensor_count(tensor) <= MOST_KNOWN_ELEMENTS &&
         (dtype_is_number(tensor->dtype) || tensor->dtype == DTYPE_BOOL);
}

Status type_to_r(Scope *scope, const Tensor *tensor, SEXP *type) {
  const bool is_list = tensor->dtype == DTYPE_LIST;
  *type = scope_keep(scope, NAMED_LIST("dtype", "shape", "item_dtype", "constant", "sizes"));
  SET_VECTOR_ELT(*type, FIELD_DTYPE,
                 Rf_ScalarString(dtype_to_r_char(is_list ? DTYPE_VARIANT : tensor->dtype)));
  SET_VECTOR_ELT(*type, FIELD_SHAPE, shape_to_r(&tensor->shape));
  if (is_list) {
    SET_VECTOR_ELT(*type, FIELD_ITEM_DTYPE, Rf_ScalarString(dtype_to_r_char(tensor->item_dtype)));
  }
  if (!is_small_constant(tensor)) return OK;
  SEXP constant;
  TRY(tensor_to_r(scope, tensor, INT64_AS_CHARACTER, &constant));
  SET_VECTOR_ELT(*type, FIELD_CONSTANT, constant);
  return OK;
}

Status type_from_r(SEXP type, Tensor *description) {
  const char *item_dtype = text_element(type, "item_dtype");
  *description = (Tensor){.dtype = DTYPE_LIST};
  if (item_dtype != NULL) {
    description->item_dtype = dtype_from_name(item_dtype);
  } else {
    TRY(dtype_from_r(list_element(type, "dtype"), &description->dtype));
  }
  return shape_from_r(list_element(type, "shape"), &description->shape);
}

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

static Status stand_in(Scope *scope, Builder *b, SEXP type, Value *value) {
  SEXP constant = list_element(type, "constant"), handle = list_element(type, "variable");
  Tensor description, *tensor;
  Shape sizes;
  TRY(type_from_r(type, &description));
  TRY(shape_from_r(list_element(type, "sizes"), &sizes));
  if (handle != R_NilValue) {
    Handle held = {0};
    TRY(variable_from_r(handle, &held.variables[0]));
    *value = op_handle(b, &held);
  } else if (constant != R_NilValue) {
    TRY(scope_tensors(scope, 1, &tensor));
    TRY(tensor_from_r(scope, constant, &description, tensor));
    *value = op_constant(b, tensor);
  } else {
    *value =
        sizes.rank > 0 ? partly_known(b, &sizes, description.dtype) : op_parameter(b, &description);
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
      SET_VECTOR_ELT(type, FIELD_SIZES, shape_to_r(&sizes));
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
  Node *node;
  Value *inputs;
  if (TYPEOF(input_types) != VECSXP) return fail_fragment();
  TRY_ALLOC(trial = ARENA_NEW(scope_arena(scope), Trial, 1));
  TRY(scope_defer(scope, free_trial, trial));
  TRY(module_add_graph(&trial->source.module, NULL, &trial->source.main));
  TRY(module_add_graph(&trial->core, NULL, &builder.graph));
  TRY(fragment_add_node(scope, spec, LENGTH(input_types), trial->source.main, &node));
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
