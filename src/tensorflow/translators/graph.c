// What holds a graph together: inputs, constants, variables, identities and calls.
#include "graph/inner_values.h"
#include "lowering/attributes.h"
#include "lowering/lower.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/state/state.h"
#include "tensorflow/translators.h"

// It is translated only when it is not fed.
static void translate_placeholder(Translation *t) {
  const Shape shape = attr_shape(t, "shape");
  const Tensor type = tensor_description(attr_dtype(t, "dtype", DTYPE_UNKNOWN), &shape);
  Status unfed = fail(ERROR_ARGUMENT, "Input `%s` is needed, but was not given.", t->node->name);
  add_output(t, op_failure(t->builder, status_fact(unfed, "node", t->node->name), &type));
}

static Value read_weight(Builder *b, const Binding *weight) {
  const Value value = op_read_variable(b, weight->variable);
  if (weight->file_axes == NULL) return value;
  Permutation back = {.rank = weight->file_rank};
  memcpy(back.axes, weight->file_axes, (size_t)back.rank * sizeof *back.axes);
  return op_transpose(b, value, &back);
}

// A constant that a few bytes make this large is left for the runs that need it to fill.
enum { MOST_FILLED_BYTES = 1 << 20 };

static Value expanded_constant(Builder *b, const Tensor *first, const Shape *shape) {
  Tensor tensor = {0};
  builder_check(b, tensor_expand(first, shape, &tensor));
  const Value value = op_constant(b, &tensor);
  tensor_release(&tensor);
  return value;
}

static Value literal_value(Builder *b, const Literal *literal) {
  const Tensor *stored = &literal->stored;
  const int64_t given = tensor_count(stored), missing = shape_count(&literal->shape) - given;
  if (missing * (int64_t)dtype_size(stored->dtype) <= MOST_FILLED_BYTES) {
    return expanded_constant(b, stored, &literal->shape);
  }
  const Value first = expanded_constant(b, stored, &SHAPE(given > 0 ? given : 1));
  const Value last = op_pick(b, first, 0, -1);
  if (given <= 1) return op_broadcast_to(b, last, op_shape_constant(b, &literal->shape));
  const Value parts[] = {first, op_broadcast_to(b, last, op_shape_constant(b, &SHAPE(missing)))};
  return op_reshape_to(b, op_concat(b, parts, 2, 0), &literal->shape);
}

static void translate_const(Translation *t) {
  Builder *b = t->builder;
  const Attr *value = attr_require(t, "value") ? attr_items(t, "value", ATTR_TENSOR) : NULL;
  const Binding *weight = node_binding(t, "");
  if (weight != NULL) {
    add_output(t, read_weight(b, weight));
  } else if (value != NULL && value->count == 1) {
    add_output(t, literal_value(b, value->tensors));
  }
}

typedef enum { RESOURCE_VARIABLE, REFERENCE_VARIABLE } VariableForm;

static void translate_variable(Translation *t) {
  const Binding *binding = node_binding(t, "");
  if (binding == NULL) {
    builder_fail(t->builder, ERROR_UNSUPPORTED, "Its dtype or shape is not supported.");
    return;
  }
  const Handle handle = {{binding->variable}, .is_reference = t->variant == REFERENCE_VARIABLE};
  add_output(t, op_handle(t->builder, &handle));
}

static void translate_read(Translation *t) {
  add_output(t, op_read(t->builder, t->inputs[0]));
}

static void translate_identity(Translation *t) {
  for (int32_t i = 0; i < t->input_count; i++) add_output(t, t->inputs[i]);
}

static void translate_cast(Translation *t) {
  if (!attr_require(t, "DstT")) return;
  add_output(t, op_cast(t->builder, t->inputs[0], attr_dtype(t, "DstT", DTYPE_UNKNOWN)));
}

static void translate_call(Translation *t) {
  const Graph *function = attr_function(t, "f", 0);
  Value *results = function == NULL ? NULL : add_outputs(t, call_output_count(function));
  if (results == NULL) return;
  lower_function(t->builder, t->lowering, function, t->inputs, t->input_count, results,
                 call_output_count(function));
}

#define VARIABLE_HINTS .hints = "container shared_name debug_name allowed_devices dtype shape"
#define CALL                                                                                       \
  translate_call, 0, .is_variadic = true, .flags = PASSES_INPUTS_ON, .outputs = "output:Tout",     \
                     .hints = "config config_proto executor_type"
#define BATCHING_HINTS                                                                             \
  "num_batch_threads max_batch_size batch_timeout_micros max_enqueued_batches "                    \
  "allowed_batch_sizes container shared_name batching_queue low_priority_max_batch_size "          \
  "low_priority_batch_timeout_micros low_priority_allowed_batch_sizes "                            \
  "low_priority_max_enqueued_batches mixed_priority_policy batch_padding_policy "                  \
  "enable_large_batch_splitting"

static const Translator TRANSLATORS[] = {
    {"Placeholder", translate_placeholder, .least_inputs = 0},
    {"PlaceholderV2", translate_placeholder, .least_inputs = 0},
    {"PlaceholderWithDefault", translate_identity, 1, ANY_RANK, .hints = "shape"},
    {"Const", translate_const, 0, .hints = "dtype"},
    {"HostConst", translate_const, 0, .hints = "dtype"},
    {"Variable", translate_variable, 0, REFERENCE_VARIABLE, VARIABLE_HINTS},
    {"VariableV2", translate_variable, 0, REFERENCE_VARIABLE, VARIABLE_HINTS},
    {"VarHandleOp", translate_variable, 0, RESOURCE_VARIABLE, VARIABLE_HINTS},
    {"ReadVariableOp", translate_read, 1, ANY_RANK, .outputs = "value:dtype"},
    {"NoOp", translate_identity, 0, .outputs = ""},
    {"Identity", translate_identity, 1, ANY_RANK},
    {"RefIdentity", translate_identity, 1, .flags = TRANSLATES_ANY_RANK | TAKES_REFERENCE},
    {"IdentityN", translate_identity, 0, .is_variadic = true, ANY_RANK, .outputs = "output:T"},
    {"Snapshot", translate_identity, 1, ANY_RANK},
    {"GuaranteeConst", translate_identity, 1, ANY_RANK},
    {"DeepCopy", translate_identity, 1, ANY_RANK},
    {"Cast", translate_cast, 1, ANY_RANK, .outputs = "y:DstT"},
    {"PartitionedCall", CALL},
    {"StatefulPartitionedCall", CALL},
    // A server pools the requests of many clients in it. Here each is its own batch.
    {"BatchFunction", translate_call, 0, .is_variadic = true, .flags = PASSES_INPUTS_ON,
     .outputs = "out_tensors:Tout", .hints = BATCHING_HINTS},
};

DEFINE_FAMILY(graph, TRANSLATORS);
