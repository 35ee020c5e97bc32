// Gradients that only a run can work out: those of deferred nodes, and of users' functions. And
// those that a file supplies.
#include "ops/array/shapes.h"
#include "ops/control/control.h"
#include "ops/core/custom_gradient.h"
#include "ops/core/inline.h"
#include "ops/core/user.h"
#include "training/reverse.h"
#include "training/rule.h"

static Status run_hidden(const Call *call) {
  call->outputs[0] = tensor_move(&call->inputs[0]);
  return OK;
}

// A deferred body's arguments are constants. This keeps what follows from being folded away.
static const Op OP_HIDDEN = {.name = "hidden", .run = run_hidden, OBJECT_OP, .varies = true};

// The body's arguments are the node's inputs, and then the gradients of `outputs`. Its results are
// the gradients of `inputs`, and then of `variables`.
typedef struct {
  const Node *node;
  VECTOR(int32_t) inputs;
  VECTOR(int32_t) outputs;
  VECTOR(Variable *) variables;
} Rebuild;

static void build_node(Builder *b, const Node *node, const Value *inputs, Value *outputs) {
  if (node->op == &OP_DEFERRED) {
    const Body *body = node->params;
    body->build(b, inputs, outputs, body->context);
  } else {
    inline_node(b, node, inputs, outputs);
  }
}

static void build_gradients(Builder *b, const Value *arguments, Value *results,
                            const void *context) {
  const Rebuild *rebuild = context;
  const Node *node = rebuild->node;
  Value *inputs = BUILDER_NEW(b, Value, node->input_count);
  Value *outputs = BUILDER_NEW(b, Value, node->output_count);
  Value *hidden = BUILDER_NEW(b, Value, rebuild->inputs.count);
  Value *roots = BUILDER_NEW(b, Value, rebuild->outputs.count);
  if (!builder_ok(b)) return;
  for (int32_t i = 0; i < node->input_count; i++) inputs[i] = arguments[i];
  for (int64_t i = 0; i < rebuild->inputs.count; i++) {
    Value *input = &inputs[rebuild->inputs.items[i]];
    const NodeSpec spec = {.op = &OP_HIDDEN, INPUTS(*input), .outputs = value_type(*input)};
    *input = hidden[i] = emit(b, &spec);
  }
  build_node(b, node, inputs, outputs);
  for (int64_t i = 0; i < rebuild->outputs.count && builder_ok(b); i++) {
    roots[i] = builder_capture(b, outputs[rebuild->outputs.items[i]]);
  }
  const Varied varied = {hidden, (int32_t)rebuild->inputs.count, rebuild->variables.items,
                         (int32_t)rebuild->variables.count};
  Gradient *sums = gradients_create(b, &varied);
  differentiate(b, roots, arguments + node->input_count, (int32_t)rebuild->outputs.count, &varied,
                sums);
  for (int32_t i = 0; i < varied.value_count + varied.variable_count && builder_ok(b); i++) {
    results[i] = gradient_dense(b, &sums[i]);
  }
}

// The deferred node that a Rebuild is for.
typedef struct {
  VECTOR(Value) arguments;
  VECTOR(Tensor) types;
  VECTOR(Gradient *) sums;
} DeferredPorts;

static Status add_node_ports(const Backward *r, Arena *arena, Rebuild *rebuild,
                             DeferredPorts *ports) {
  for (int32_t i = 0; i < r->node->input_count; i++) {
    TRY(VECTOR_PUSH(arena, &ports->arguments, r->inputs[i]));
    if (!wants(r, i)) continue;
    TRY(VECTOR_PUSH(arena, &rebuild->inputs, i));
    TRY(VECTOR_PUSH(arena, &ports->types, gradient_description(r->inputs[i])));
    TRY(VECTOR_PUSH(arena, &ports->sums, r->sums[i]));
  }
  for (int32_t i = 0; i < r->node->output_count; i++) {
    if (r->gradients[i].node == NULL) continue;
    TRY(VECTOR_PUSH(arena, &rebuild->outputs, i));
    TRY(VECTOR_PUSH(arena, &ports->arguments, r->gradients[i]));
  }
  return OK;
}

static Status add_variable_ports(const Backward *r, Arena *arena, Rebuild *rebuild,
                                 DeferredPorts *ports) {
  const Varied *varied = relevance_varied(r->sweep->relevance);
  bool *is_read;
  TRY_ALLOC(is_read = ARENA_NEW(arena, bool, varied->variable_count));
  relevance_flag_variables(r->sweep->relevance, r->node, is_read);
  for (int32_t i = 0; i < varied->variable_count; i++) {
    if (!is_read[i]) continue;
    TRY(VECTOR_PUSH(arena, &rebuild->variables, varied->variables[i]));
    TRY(VECTOR_PUSH(arena, &ports->types, variable_description(varied->variables[i])));
    TRY(VECTOR_PUSH(arena, &ports->sums, r->sweep->variable_sums[i]));
  }
  return OK;
}

void defer_rule(const Backward *r) {
  Builder *b = r->builder;
  Arena *arena = &b->graph->module->arena;
  Rebuild *rebuild = BUILDER_NEW(b, Rebuild, 1);
  DeferredPorts ports = {0};
  if (rebuild == NULL || !builder_check(b, add_node_ports(r, arena, rebuild, &ports)) ||
      !builder_check(b, add_variable_ports(r, arena, rebuild, &ports))) {
    return;
  }
  rebuild->node = r->node;
  const int32_t count = (int32_t)ports.sums.count;
  Value *terms = BUILDER_NEW(b, Value, count);
  if (terms == NULL) return;
  op_deferred(b, (Body){build_gradients, rebuild}, ports.arguments.items,
              (int32_t)ports.arguments.count, ports.types.items, terms, count);
  for (int32_t i = 0; i < count; i++) gradient_add(b, ports.sums.items[i], terms[i]);
}

static void user_rule(const Backward *r) {
  Builder *b = r->builder;
  const Node *node = r->node;
  Value *gradients = BUILDER_NEW(b, Value, node->output_count);
  Value *terms = BUILDER_NEW(b, Value, node->input_count);
  if (!builder_ok(b)) return;
  for (int32_t i = 0; i < node->output_count; i++) gradients[i] = gradient_or_zeros(r, i);
  op_user_backward(b, *(const UserFunction *const *)node->params, r->inputs, gradients, terms);
  for (int32_t i = 0; i < node->input_count; i++) GIVE(r, i, terms[i]);
}

static void custom_gradient_rule(const Backward *r) {
  Builder *b = r->builder;
  const Node *node = r->node;
  Value *arguments = BUILDER_NEW(b, Value, node->input_count);
  Value *terms = BUILDER_NEW(b, Value, node->input_count);
  if (!builder_ok(b)) return;
  for (int32_t i = 0; i < node->input_count; i++) {
    arguments[i] = i < node->output_count ? gradient_or_zeros(r, i) : r->inputs[i];
  }
  const Body *backward = node->params;
  backward->build(b, arguments, terms, backward->context);
  for (int32_t i = 0; i < node->input_count; i++) {
    if (terms[i].node != NULL) GIVE(r, i, op_ensure_shape(b, terms[i], value_shape(r->inputs[i])));
  }
}

const GradientRuleEntry DEFERRED_RULES[] = {{&OP_DEFERRED, defer_rule},
                                            {&OP_HIDDEN, identity_rule},
                                            {&OP_USER, user_rule},
                                            {&OP_CUSTOM_GRADIENT, custom_gradient_rule},
                                            {0}};
