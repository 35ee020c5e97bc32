#include "ops/core/builder.h"

#include "base/subnormals.h"
#include "ops/core/basic.h"

// Larger constants are left to the plan, which computes only those that a run needs.
enum { MOST_FOLDED_BYTES = 1 << 14 };

Value harmless_value(void) {
  static Tensor scalar = {.dtype = DTYPE_FLOAT32};
  static Node node = {
      .name = "", .op_name = "", .op = &OP_PARAMETER, .outputs = &scalar, .output_count = 1};
  return (Value){&node, 0};
}

bool builder_check(Builder *b, Status status) {
  if (builder_ok(b)) {
    b->status = status;
  } else {
    status_free(status);
  }
  return builder_ok(b);
}

Value builder_fail(Builder *b, ErrorKind kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (builder_ok(b)) b->status = fail_with_list(kind, format, arguments);
  va_end(arguments);
  return harmless_value();
}

Value builder_lack(Builder *b, const char *fact) {
  if (builder_ok(b)) b->lacks_facts = true;
  return builder_fail(b, ERROR_UNSUPPORTED, "%s must be known before the run.", fact);
}

Status builder_take_status(Builder *b) {
  Status status = b->status;
  b->status = OK;
  b->lacks_facts = false;
  return status;
}

void *builder_allocate(Builder *b, int64_t count, size_t size) {
  void *items = arena_zeroed(&b->graph->module->arena, (size_t)count, size);
  if (items == NULL) builder_check(b, fail_memory());
  return items;
}

static Value add_capture(Builder *b, Value value) {
  Graph *graph = b->graph;
  Arena *arena = &graph->module->arena;
  b->graph = graph->parent;
  const Value outer = builder_capture(b, value);
  b->graph = graph;
  const Value inner = op_parameter(b, value_type(value));
  const Tensor **key = BUILDER_NEW(b, const Tensor *, 1);
  if (!builder_ok(b) || !builder_check(b, VECTOR_PUSH(arena, &graph->captures, outer))) {
    return harmless_value();
  }
  *key = value_type(value);
  builder_check(b, map_put(arena, &graph->captured, (Span){(const uint8_t *)key, sizeof *key},
                           inner.node->id));
  return inner;
}

Value builder_capture(Builder *b, Value value) {
  if (!builder_ok(b)) return harmless_value();
  if (value_is_failure(value)) {
    builder_check(b, status_copy(failure_error(value.node)));
    return harmless_value();
  }
  Graph *graph = b->graph;
  if (value.node->graph == graph) return value;
  if (value_constant(value) != NULL) return op_constant(b, value_constant(value));
  if (graph->parent == NULL) {
    return builder_fail(b, ERROR_ARGUMENT, "A value is used outside its branch or loop.");
  }
  const Tensor *key = value_type(value);
  const int64_t known = map_get(&graph->captured, BYTES_OF(key));
  return known == NOT_FOUND ? add_capture(b, value) : (Value){graph->nodes.items[known], 0};
}

static void check_input(Builder *b, const Op *op, Value input) {
  const DType dtype = value_dtype(input);
  if (dtype == DTYPE_LIST || dtype == DTYPE_RESOURCE) {
    if (!op->takes_objects) builder_check(b, fail_dtype(dtype));
  } else if (value_rank(input) == UNKNOWN && !op->any_rank) {
    builder_lack(b, "The rank of an operand");
  }
}

static Status infer_outputs(const NodeSpec *spec, const Call *call) {
  if (spec->op->infer != NULL) TRY(spec->op->infer(call));
  for (int32_t i = 0; i < call->output_count; i++) {
    if (spec->op->infer == NULL) call->outputs[i] = tensor_describe(&spec->outputs[i]);
    TRY(tensor_check_size(call->outputs[i].dtype, &call->outputs[i].shape));
  }
  return OK;
}

static bool is_small(const Tensor *tensor) {
  return size_multiply(tensor_count(tensor), (int64_t)dtype_size(tensor->dtype)) <=
         MOST_FOLDED_BYTES;
}

static bool can_fold(const Op *op, const Call *call) {
  if (op->run == NULL || op->varies || op->has_effects || call->input_count == 0) return false;
  for (int32_t i = 0; i < call->input_count; i++) {
    if (!tensor_has_data(&call->inputs[i]) || !is_small(&call->inputs[i])) return false;
  }
  for (int32_t i = 0; i < call->output_count; i++) {
    if (call->outputs[i].dtype == DTYPE_LIST || !is_small(&call->outputs[i])) return false;
  }
  return true;
}

// A computation that fails is left in the graph: it may lie in a branch that is never taken.
static bool fold(Builder *b, const Op *op, const Call *described, Value *results) {
  Call call = *described;
  call.outputs = ARENA_COPY(call.scratch, described->outputs, call.output_count);
  if (call.outputs == NULL) return !builder_check(b, fail_memory());
  for (int32_t i = 0; i < call.input_count; i++) tensor_share(&call.inputs[i]);
  const SubnormalMode before = subnormals_flush(); // As a run would.
  Status status = op_execute(op, &call);
  subnormals_set_mode(before);
  tensors_release(call.inputs, call.input_count);
  if (status != OK && status->kind != ERROR_UNWINDING) {
    status_free(status);
    return false;
  }
  builder_check(b, status);
  for (int32_t i = 0; i < call.output_count; i++) results[i] = op_constant(b, &call.outputs[i]);
  tensors_release(call.outputs, call.output_count);
  return true;
}

static void inherit_flags(Node *node, const Graph *body) {
  for (int64_t i = 0; i < body->nodes.count; i++) {
    node->has_effects = node->has_effects || body->nodes.items[i]->has_effects;
    node->varies = node->varies || body->nodes.items[i]->varies;
  }
}

static Status add_node(Builder *b, const NodeSpec *spec, const Call *call, Value *results) {
  Arena *arena = &b->graph->module->arena;
  const void *params;
  Tensor *outputs;
  Graph **bodies;
  Node *node;
  TRY_ALLOC(params = arena_copy(arena, spec->params, 1, spec->params_size));
  TRY_ALLOC(outputs = ARENA_COPY(arena, call->outputs, call->output_count));
  TRY_ALLOC(bodies = ARENA_COPY(arena, spec->bodies, spec->body_count));
  TRY(graph_add_node(b->graph, spec->input_count, &node));
  node->op = spec->op;
  node->params = params;
  node->params_size = spec->params_size;
  node->outputs = outputs;
  node->output_count = call->output_count;
  node->bodies = bodies;
  node->body_count = spec->body_count;
  node->has_effects = spec->op->has_effects;
  node->varies = spec->op->varies;
  node->name = b->origin != NULL ? b->origin->name : "";
  node->op_name = b->origin != NULL ? b->origin->op_name : spec->op->name;
  for (int32_t i = 0; i < spec->input_count; i++) node->inputs[i] = spec->inputs[i];
  for (int32_t i = 0; i < spec->body_count; i++) inherit_flags(node, bodies[i]);
  for (int32_t i = 0; i < call->output_count; i++) results[i] = (Value){node, i};
  return OK;
}

static Status try_emit(Builder *b, NodeSpec spec, Call call, Value *results) {
  Value *inputs;
  TRY_ALLOC(inputs = ARENA_NEW(call.scratch, Value, spec.input_count));
  TRY_ALLOC(call.inputs = ARENA_NEW(call.scratch, Tensor, call.input_count));
  TRY_ALLOC(call.outputs = ARENA_NEW(call.scratch, Tensor, call.output_count));
  for (int32_t i = 0; i < spec.input_count; i++) {
    inputs[i] = builder_capture(b, spec.inputs[i]);
    check_input(b, spec.op, inputs[i]);
    call.inputs[i] = *value_type(inputs[i]);
  }
  if (!builder_ok(b)) return OK;
  spec.inputs = inputs;
  TRY(infer_outputs(&spec, &call));
  if (can_fold(spec.op, &call) && fold(b, spec.op, &call, results)) return OK;
  return add_node(b, &spec, &call, results);
}

void emit_many(Builder *b, const NodeSpec *spec, Value *results, int32_t result_count) {
  Arena scratch = {0};
  const Call call = {.params = spec->params,
                     .input_count = spec->input_count,
                     .output_count = result_count,
                     .scratch = &scratch};
  if (builder_ok(b)) builder_check(b, try_emit(b, *spec, call, results));
  for (int32_t i = 0; i < result_count && !builder_ok(b); i++) results[i] = harmless_value();
  arena_free(&scratch);
}

Value emit(Builder *b, const NodeSpec *spec) {
  Value result;
  emit_many(b, spec, &result, 1);
  return result;
}

int64_t value_size(Value value, int32_t axis) {
  const Shape *shape = value_shape(value);
  if (axis < 0) axis += shape->rank;
  return axis >= 0 && axis < shape->rank ? shape->dims[axis] : UNKNOWN;
}

Value value_refine(Value value, const Shape *shape) {
  Shape *known = &value.node->outputs[value.index].shape;
  if (shape_compatible(known, shape)) *known = shape_merge(known, shape);
  return value;
}
