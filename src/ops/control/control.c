#include "ops/control/control.h"

#include "ops/control/list_items.h"
#include "ops/core/basic.h"
#include "tensor/cast.h"

const Op OP_IF = {.name = "if", OBJECT_OP};
const Op OP_LOOP = {.name = "loop", OBJECT_OP};
const Op OP_DEFERRED = {.name = "deferred", OBJECT_OP, .varies = true};

bool status_is_fatal(const Error *error) {
  return error->kind == ERROR_UNWINDING || error->kind == ERROR_LIMIT;
}

Status status_if_fatal(Status status) {
  if (status == OK || status_is_fatal(status)) return status;
  status_free(status);
  return OK;
}

int32_t first_capture(const Node *node, int32_t body) {
  int64_t index = node->input_count;
  for (int32_t i = body; i < node->body_count; i++) index -= node->bodies[i]->captures.count;
  return (int32_t)index;
}

// Makes a new body the builder's graph. The caller goes back with leave_body().
static bool enter_body(Builder *b) {
  Graph *body;
  if (!builder_ok(b) || !builder_check(b, module_add_graph(b->graph->module, NULL, &body))) {
    return false;
  }
  body->parent = b->graph;
  b->graph = body;
  return true;
}

static Graph *leave_body(Builder *b) {
  Graph *body = b->graph;
  b->graph = body->parent;
  return body;
}

static void add_result(Builder *b, Value value) {
  const Value own = builder_capture(b, value);
  builder_check(b, VECTOR_PUSH(&b->graph->module->arena, &b->graph->results, own));
}

// Widens `type` to cover `other` as well, and tells whether that changed it.
static bool widen(Builder *b, Tensor *type, const Tensor *other) {
  if (type->dtype != other->dtype) {
    builder_fail(b, ERROR_DTYPE, "A value is %s on one path and %s on another.",
                 dtype_name(type->dtype), dtype_name(other->dtype));
  }
  const Tensor before = *type;
  type->shape = type->dtype == DTYPE_LIST ? list_shape_join(&before, other)
                                          : shape_join(&before.shape, &other->shape);
  if (before.is_blank) type->item_dtype = other->item_dtype;
  type->is_blank = before.is_blank && other->is_blank;
  return !shape_equal(&before.shape, &type->shape) || before.is_blank != type->is_blank;
}

// Emits the node, adding its bodies' captures to the inputs in `spec`.
static void emit_with_bodies(Builder *b, NodeSpec spec, Value *results, int32_t result_count) {
  int64_t count = spec.input_count;
  for (int32_t i = 0; builder_ok(b) && i < spec.body_count; i++) {
    count += spec.bodies[i]->captures.count;
  }
  Value *inputs = BUILDER_NEW(b, Value, count);
  if (builder_ok(b)) {
    for (int32_t i = 0; i < spec.input_count; i++) inputs[i] = spec.inputs[i];
    for (int32_t i = 0; i < spec.body_count; i++) {
      const Graph *body = spec.bodies[i];
      for (int64_t k = 0; k < body->captures.count; k++) {
        inputs[spec.input_count++] = body->captures.items[k];
      }
    }
    spec.inputs = inputs;
  }
  emit_many(b, &spec, results, result_count);
}

// Gives NULL, with the reason in `error`, for a branch that cannot be built.
static Graph *build_branch(Builder *b, Body branch, Value *results, int32_t count, Status *error) {
  if (!enter_body(b)) return NULL;
  branch.build(b, NULL, results, branch.context);
  for (int32_t i = 0; i < count && builder_ok(b); i++) add_result(b, results[i]);
  Graph *body = leave_body(b);
  if (builder_ok(b)) return body;
  if (!status_is_fatal(b->status) && !b->lacks_facts) *error = builder_take_status(b);
  return NULL;
}

static Graph *build_failing_branch(Builder *b, const Error *error, const Tensor *types,
                                   int32_t count) {
  if (!enter_body(b)) return NULL;
  const Value failure = op_failure(b, status_copy(error), NULL);
  if (builder_ok(b)) failure.node->has_effects = true;
  for (int32_t i = 0; i < count; i++) add_result(b, op_failure(b, status_copy(error), &types[i]));
  return leave_body(b);
}

static void build_branches(Builder *b, const Body *branches, int32_t branch_count, Graph **bodies,
                           Tensor *types, Value *results, int32_t count) {
  Status *errors = BUILDER_NEW(b, Status, branch_count);
  if (errors == NULL) return;
  bool described = false;
  for (int32_t k = 0; k < branch_count; k++) {
    bodies[k] = build_branch(b, branches[k], results, count, &errors[k]);
    for (int32_t i = 0; i < count && bodies[k] != NULL; i++) {
      const Tensor *type = value_type(bodies[k]->results.items[i]);
      if (!described) types[i] = tensor_describe(type);
      widen(b, &types[i], type);
    }
    described = described || bodies[k] != NULL;
  }
  if (!described) builder_check(b, status_copy(errors[0]));
  for (int32_t k = 0; k < branch_count; k++) {
    if (errors[k] != OK) bodies[k] = build_failing_branch(b, errors[k], types, count);
    status_free(errors[k]);
  }
}

void op_if(Builder *b, Value selector, const Body *branches, int32_t branch_count, Value *results,
           int32_t result_count) {
  selector = op_cast(b, builder_capture(b, selector), DTYPE_INT64);
  builder_check(b, require_rank(value_type(selector), 0, "The condition"));
  if (branch_count < 1) builder_fail(b, ERROR_ARGUMENT, "There must be a branch to take.");
  if (builder_ok(b) && value_constant(selector) != NULL) {
    const int64_t taken = tensor_integer(value_constant(selector), 0);
    const Body branch = branches[taken >= 0 && taken < branch_count ? taken : branch_count - 1];
    branch.build(b, NULL, results, branch.context);
    return;
  }
  Graph **bodies = BUILDER_NEW(b, Graph *, branch_count);
  Tensor *types = BUILDER_NEW(b, Tensor, result_count);
  if (builder_ok(b)) {
    build_branches(b, branches, branch_count, bodies, types, results, result_count);
  }
  const NodeSpec spec = {.op = &OP_IF,
                         INPUTS(selector),
                         .outputs = types,
                         .bodies = bodies,
                         .body_count = branch_count};
  emit_with_bodies(b, spec, results, result_count);
}

static Status run_skipped(const Call *call) {
  Tensor *output = &call->outputs[0];
  if (output->dtype == DTYPE_LIST) return list_make_writable(output, 0);
  Shape shape = output->shape.rank == UNKNOWN ? SCALAR_SHAPE : output->shape;
  for (int32_t i = 0; i < shape.rank; i++) {
    if (shape.dims[i] == UNKNOWN) shape.dims[i] = 0;
  }
  return tensor_zeros(output->dtype, &shape, output);
}

const Op OP_SKIPPED = {.name = "skipped", .run = run_skipped, .allocates = true};

bool op_when_begin(Builder *b) {
  return enter_body(b);
}

static bool is_made_in(const Graph *body, Value value) {
  return value.node->graph == body && value_constant(value) == NULL && !value_is_failure(value);
}

void op_when_end(Builder *b, Value condition, Value *values, int32_t count) {
  Graph *body = b->graph;
  for (int32_t i = 0; i < count; i++) {
    if (is_made_in(body, values[i])) add_result(b, values[i]);
  }
  leave_body(b);
  const int32_t made = (int32_t)body->results.count;
  bool is_needed = made > 0;
  for (int64_t i = 0; i < body->nodes.count; i++) is_needed |= body->nodes.items[i]->has_effects;
  Tensor *types = BUILDER_NEW(b, Tensor, made);
  Value *results = BUILDER_NEW(b, Value, made);
  if (!is_needed || !enter_body(b)) return;
  for (int32_t i = 0; i < made; i++) {
    types[i] = tensor_describe(value_type(body->results.items[i]));
    add_result(b, emit(b, &(NodeSpec){.op = &OP_SKIPPED, .outputs = &types[i]}));
  }
  Graph *const bodies[] = {leave_body(b), body};
  const NodeSpec spec = {.op = &OP_IF,
                         INPUTS(op_cast(b, condition, DTYPE_INT64)),
                         .outputs = types,
                         .bodies = bodies,
                         .body_count = 2};
  emit_with_bodies(b, spec, results, made);
  for (int32_t i = 0; i < count; i++) {
    if (is_made_in(body, values[i])) values[i] = *results++;
  }
}

typedef struct {
  int32_t count;
  Value *initial;
  bool *fixed; // The loop does not carry it: the step returns it unchanged, or it is a failure.
  Tensor *types;
  Value *arguments, *next;
} LoopState;

static void add_loop_parameters(Builder *b, const LoopState *loop) {
  for (int32_t i = 0; i < loop->count; i++) {
    loop->arguments[i] = loop->fixed[i] ? loop->initial[i] : op_parameter(b, &loop->types[i]);
  }
}

static void reset_types(const LoopState *loop) {
  for (int32_t i = 0; i < loop->count; i++) {
    loop->types[i] = tensor_describe(value_type(loop->initial[i]));
  }
}

// Learns from one build of the step, and tells whether another is needed.
static bool revise(Builder *b, const LoopState *loop) {
  bool more_fixed = false, wider = false;
  for (int32_t i = 0; i < loop->count; i++) {
    if (loop->fixed[i]) continue;
    const bool fails = value_is_failure(loop->next[i]);
    if (fails) loop->initial[i] = loop->next[i];
    loop->fixed[i] = fails || value_equal(loop->next[i], loop->arguments[i]);
    more_fixed = more_fixed || loop->fixed[i];
    if (!fails) wider = widen(b, &loop->types[i], value_type(loop->next[i])) || wider;
  }
  // Knowing more constants may restore shapes that the last build lost, so they start again.
  if (more_fixed) reset_types(loop);
  return more_fixed || wider;
}

static Graph *build_step(Builder *b, Body step, const LoopState *loop) {
  while (enter_body(b)) {
    add_loop_parameters(b, loop);
    if (builder_ok(b)) step.build(b, loop->arguments, loop->next, step.context);
    const bool again = builder_ok(b) && revise(b, loop);
    for (int32_t i = 0; i < loop->count && !again && builder_ok(b); i++) {
      if (!loop->fixed[i]) add_result(b, loop->next[i]);
    }
    Graph *body = leave_body(b);
    if (!again) return body;
  }
  return NULL;
}

static Graph *build_condition(Builder *b, Body condition, const LoopState *loop) {
  if (!enter_body(b)) return NULL;
  add_loop_parameters(b, loop);
  Value more = harmless_value();
  if (builder_ok(b)) condition.build(b, loop->arguments, &more, condition.context);
  more = op_cast(b, builder_capture(b, more), DTYPE_BOOL);
  builder_check(b, require_rank(value_type(more), 0, "The condition"));
  add_result(b, more);
  return leave_body(b);
}

void op_loop(Builder *b, Body condition, Body step, const Value *initial, Value *results,
             int32_t count) {
  Value *own = BUILDER_NEW(b, Value, count);
  const LoopState loop = {.count = count,
                          .initial = own,
                          .fixed = BUILDER_NEW(b, bool, count),
                          .types = BUILDER_NEW(b, Tensor, count),
                          .arguments = BUILDER_NEW(b, Value, count),
                          .next = BUILDER_NEW(b, Value, count)};
  for (int32_t i = 0; i < count && builder_ok(b); i++) {
    own[i] = value_is_failure(initial[i]) ? initial[i] : builder_capture(b, initial[i]);
    // As in TensorFlow, a loop cannot change which variable a handle stands for.
    loop.fixed[i] = value_dtype(own[i]) == DTYPE_RESOURCE || value_is_failure(own[i]);
  }
  if (builder_ok(b)) reset_types(&loop);
  Graph *bodies[2];
  bodies[1] = build_step(b, step, &loop);
  bodies[0] = build_condition(b, condition, &loop);

  int32_t carried = 0;
  for (int32_t i = 0; i < count && builder_ok(b); i++) {
    if (loop.fixed[i]) continue;
    loop.arguments[carried] = own[i];
    loop.types[carried++] = loop.types[i];
  }
  const NodeSpec spec = {.op = &OP_LOOP,
                         .inputs = loop.arguments,
                         .input_count = carried,
                         .outputs = loop.types,
                         .bodies = bodies,
                         .body_count = 2};
  emit_with_bodies(b, spec, loop.next, carried);
  for (int32_t i = 0, k = 0; i < count; i++) {
    results[i] = !builder_ok(b) ? harmless_value() : loop.fixed[i] ? own[i] : loop.next[k++];
  }
}

void op_deferred(Builder *b, Body body, const Value *arguments, int32_t argument_count,
                 const Tensor *descriptions, Value *results, int32_t result_count) {
  const NodeSpec spec = {.op = &OP_DEFERRED,
                         PARAMS(body),
                         .inputs = arguments,
                         .input_count = argument_count,
                         .outputs = descriptions};
  emit_many(b, &spec, results, result_count);
  if (!builder_ok(b)) return;

  // Whatever is given a variable may write it.
  Node *node = b->graph->nodes.items[b->graph->nodes.count - 1];
  node->has_effects = result_count == 0;
  for (int32_t i = 0; i < argument_count; i++) {
    if (value_dtype(arguments[i]) == DTYPE_RESOURCE) node->has_effects = true;
  }
}
