#include "runtime/rewrite/rewriter.h"

#include "base/host.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/state/state.h"

enum { MOST_SPLIT_PARTS = 64 };

struct NodeFacts {
  int64_t uses;
  bool is_folded;
  Value replacement; // It has no node until there is one.
};

static NodeFacts *facts_of(const Rewriter *r, const Node *node) {
  return &r->facts.items[node->id];
}

bool has_known_inputs(const Node *node) {
  bool known = true;
  for (int32_t i = 0; known && i < node->input_count; i++) {
    const Tensor *input = value_type(node->inputs[i]);
    known =
        shape_is_known(&input->shape) && (!op_reads_value(node->op, i) || tensor_has_data(input));
  }
  return known;
}

static bool is_plain(const Node *node) {
  return node->output_count == 1 && node->body_count == 0 && !node->has_effects && !node->varies &&
         node->outputs->dtype == DTYPE_FLOAT32 && tensor_count(node->outputs) > 0 &&
         has_known_inputs(node);
}

bool made_by(Value value, const Op *op) {
  return value.node->op == op && is_plain(value.node);
}

bool is_folded(const Rewriter *r, Value value) {
  return facts_of(r, value.node)->is_folded;
}

int64_t use_count(const Rewriter *r, Value value) {
  return facts_of(r, value.node)->uses;
}

bool can_absorb(const Rewriter *r, Value user, Value value) {
  return use_count(r, value) == 1 && is_folded(r, value) == is_folded(r, user);
}

bool is_unary(Value value, UnaryKind kind) {
  return made_by(value, &OP_UNARY) && *(const UnaryKind *)value.node->params == kind &&
         value_dtype(operand(value, 0)) == DTYPE_FLOAT32;
}

bool is_binary(Value value, BinaryKind kind) {
  return made_by(value, &OP_BINARY) && *(const BinaryKind *)value.node->params == kind;
}

bool is_reshape(Value value) {
  return made_by(value, &OP_RESHAPE) || made_by(value, &OP_REGROUP);
}

Value before_reshapes(Value value) {
  while (is_reshape(value)) value = operand(value, 0);
  return value;
}

bool is_number(Value value, float *number) {
  while (is_reshape(value) || made_by(value, &OP_BROADCAST)) value = operand(value, 0);
  const Tensor *constant = value_constant(value);
  if (constant == NULL || constant->dtype != DTYPE_FLOAT32) return false;
  const int64_t count = tensor_count(constant);
  for (int64_t i = 0; i < count; i++) {
    if (constant->f32[i] != constant->f32[0]) return false;
  }
  if (count > 0) *number = constant->f32[0];
  return count > 0;
}

bool spans_last_axes(const Shape *part, const Shape *whole) {
  const int64_t count = shape_count(part);
  for (int64_t back = 1, covered = 1; covered < count; back++) {
    if (part->dims[part->rank - back] != whole->dims[whole->rank - back]) return false;
    covered *= part->dims[part->rank - back];
  }
  return true;
}

int64_t first_column(Value value) {
  const Node *node = value.node;
  if (made_by(value, &OP_SLICE)) return slice_first_column(node);
  if (node->op != &OP_SPLIT || node->output_count > MOST_SPLIT_PARTS ||
      *(const int32_t *)node->params != value_rank(value) - 1 ||
      !shape_is_known(value_shape(operand(value, 0)))) {
    return UNKNOWN;
  }
  int64_t first = 0;
  for (int32_t i = 0; i < value.index; i++) {
    first = size_add(first, value_size((Value){value.node, i}, -1));
  }
  return first;
}

Value unstacked_tensor(Value list) {
  const Shape *shape = value_shape(list);
  while (list.node->op == &OP_LIST_DECLARE) list = operand(list, 0);
  const bool is_whole = list.node->op == &OP_LIST_UNSTACK && shape_equal(value_shape(list), shape);
  return is_whole ? operand(list, 0) : (Value){0};
}

Value emit_variant(Builder *b, Value value, const void *params, const Value *inputs,
                   int32_t count) {
  const Node *origin = b->origin;
  b->origin = value.node;
  const Value variant = emit(b, &(NodeSpec){.op = value.node->op,
                                            .params = params,
                                            .params_size = value.node->params_size,
                                            .inputs = inputs,
                                            .input_count = count});
  b->origin = origin;
  return variant;
}

// Takes note of the nodes that the graph has gained.
static Status adopt_new_nodes(Rewriter *r) {
  const Graph *graph = r->builder->graph;
  while (r->facts.count < graph->nodes.count) {
    const Node *node = graph->nodes.items[r->facts.count];
    bool folded = node->op != &OP_PARAMETER && !node->has_effects && !node->varies;
    for (int32_t i = 0; i < node->input_count; i++) {
      facts_of(r, node->inputs[i].node)->uses++;
      folded = folded && is_folded(r, node->inputs[i]);
    }
    TRY(VECTOR_PUSH(r->scratch, &r->facts,
                    (NodeFacts){.is_folded = folded || node->op == &OP_READ}));
  }
  return OK;
}

static bool is_needed(const Rewriter *r, const Node *node) {
  return facts_of(r, node)->uses > 0 || node->has_effects || node->op == &OP_PARAMETER;
}

typedef VECTOR(Node *) Nodes;

// Takes back the uses of a node that is not needed, and of those that only it needed.
static Status forget_node(Rewriter *r, Node *node, Nodes *stack) {
  TRY(VECTOR_PUSH(r->scratch, stack, node));
  while (stack->count > 0) {
    Node *dead = stack->items[--stack->count];
    for (; dead->input_count > 0; dead->input_count--) {
      Node *input = dead->inputs[dead->input_count - 1].node;
      facts_of(r, input)->uses--;
      if (!is_needed(r, input)) TRY(VECTOR_PUSH(r->scratch, stack, input));
    }
  }
  return OK;
}

static void follow_replacements(const Rewriter *r, Value *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    const Value replacement = facts_of(r, values[i].node)->replacement;
    if (replacement.node != NULL) values[i] = replacement;
  }
}

// Appends to `order` the node, and after it what the rule builds.
static Status offer_node(Rewriter *r, Node *node, RewriteRule *rule, Nodes *order, Nodes *stack) {
  const Graph *graph = node->graph;
  const int64_t first_new = graph->nodes.count;
  follow_replacements(r, node->inputs, node->input_count);
  TRY(VECTOR_PUSH(r->scratch, order, node));
  if (!is_needed(r, node) || !is_plain(node)) return OK;
  r->builder->origin = node;
  const Value replacement = rule(r, (Value){node, 0});
  TRY(builder_take_status(r->builder));
  TRY(adopt_new_nodes(r));
  if (replacement.node != node) {
    facts_of(r, replacement.node)->uses += facts_of(r, node)->uses;
    *facts_of(r, node) = (NodeFacts){.replacement = replacement};
    TRY(forget_node(r, node, stack));
  }
  for (int64_t id = first_new; id < graph->nodes.count; id++) {
    Node *made = graph->nodes.items[id];
    TRY(VECTOR_PUSH(r->scratch, order, made));
    if (!is_needed(r, made)) TRY(forget_node(r, made, stack));
  }
  return host_check_interrupt(64);
}

static Status run_pass(Rewriter *r, RewriteRule *rule) {
  Graph *graph = r->builder->graph;
  const int64_t count = r->original_count;
  Nodes order = {0}, stack = {0};
  TRY(adopt_new_nodes(r));
  for (int64_t i = 0; i < graph->results.count; i++) {
    facts_of(r, graph->results.items[i].node)->uses++;
  }
  for (int64_t id = 0; id < count; id++) {
    if (!is_needed(r, graph->nodes.items[id])) TRY(forget_node(r, graph->nodes.items[id], &stack));
  }
  for (int64_t id = 0; id < count; id++) {
    TRY(offer_node(r, graph->nodes.items[id], rule, &order, &stack));
  }
  follow_replacements(r, graph->results.items, graph->results.count);
  graph->nodes.count = 0;
  for (int64_t i = 0; i < order.count; i++) {
    if (!is_needed(r, order.items[i])) continue;
    order.items[i]->id = (int32_t)graph->nodes.count;
    graph->nodes.items[graph->nodes.count++] = order.items[i];
  }
  return OK;
}

Status rewrite_graph(Graph *graph, RewriteRule *rule, void *state) {
  Arena scratch = {0};
  Builder builder = {.graph = graph};
  Rewriter r = {.builder = &builder,
                .scratch = &scratch,
                .original_count = graph->nodes.count,
                .state = state};
  Status status = run_pass(&r, rule);
  arena_free(&scratch);
  return status;
}
